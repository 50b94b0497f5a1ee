/* Seeded random numbers, for every generator of kernels. */
#include "soundness/kernel.h"

/* SplitMix64. */
uint64_t roll(dice *d, uint64_t sides)
{
    uint64_t x = d->state += 0x9E3779B97F4A7C15;
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9;
    x = (x ^ x >> 27) * 0x94D049BB133111EB;
    return (x ^ x >> 31) % sides;
}

bool one_in(dice *d, unsigned n)
{
    return !roll(d, n);
}
