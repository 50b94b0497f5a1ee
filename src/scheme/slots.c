/* Counts through a region's runs and through each run's slots, in order or shuffled. */
#include "scheme/slots.h"

_Static_assert(1 << GRANULE_BITS == SCHEME_GRANULE_BYTES, "a run of small slots is one granule");

/* A permutation of the numbers of `bits` bits, since each step can be undone. It is the same in
 * every run, so that a finding can be reproduced. */
static uint64_t shuffle(uint64_t n, unsigned bits, uint64_t key)
{
    uint64_t mask = (UINT64_C(1) << bits) - 1;
    for (int round = 0; round < 3; round++) {
        n = (n + key) * UINT64_C(0x9E3779B97F4A7C15) & mask;
        n ^= n >> (bits / 2 + 1);
    }
    return n;
}

static uint64_t nth(const slot_class *c, uint64_t n, unsigned bits, uint64_t key)
{
    return c->is_randomised ? shuffle(n, bits, key) : n % (UINT64_C(1) << bits);
}

static uint64_t find_run(slot_class *c, const backing *memory, unsigned run_bits)
{
    unsigned choice_bits = SLOT_REGION_BITS - run_bits;
    for (uint64_t tries = 0; !(tries >> choice_bits); tries++) {
        uint64_t run = c->region + (nth(c, c->runs_taken++, choice_bits, c->slot_bits) << run_bits);
        if (!backing_maps(memory, run))
            return run;
    }
    return 0;
}

/* The class holds its granule until that has no slots left. */
static uint64_t take_small_slot(slot_class *c, backing *memory, uint64_t held_bytes)
{
    unsigned choice_bits = GRANULE_BITS - c->slot_bits;
    if (!c->slots_left) {
        c->run = find_run(c, memory, GRANULE_BITS);
        if (!c->run || !backing_hold(memory, c->run, c->run + 1))
            return 0;
        memory->device->clear(c->run, SCHEME_GRANULE_BYTES);
        c->slots_left = UINT64_C(1) << choice_bits;
    }
    uint64_t taken = (UINT64_C(1) << choice_bits) - c->slots_left--;
    uint64_t slot = c->run + (nth(c, taken, choice_bits, c->runs_taken) << c->slot_bits);
    backing_hold(memory, slot, slot + held_bytes);
    if (!c->slots_left)
        backing_drop(memory, c->run, c->run + 1);
    return slot;
}

uint64_t slots_take(slot_class *c, backing *memory, uint64_t held_bytes)
{
    if (c->slot_bits < GRANULE_BITS)
        return take_small_slot(c, memory, held_bytes);
    uint64_t slot = find_run(c, memory, c->slot_bits);
    return slot && backing_hold(memory, slot, slot + held_bytes) ? slot : 0;
}
