/* Guesses which launches will follow those that needed a proof, so that one proof can serve many.
 * A wrong guess costs time, but nothing else: each is proved before it is used. */
#ifndef WARPSAN_PROVE_VERDICTS_FORECAST_H
#define WARPSAN_PROVE_VERDICTS_FORECAST_H

#include "prove/prove.h"

typedef enum {
    GUESS_STEADY, /* inputs go on changing by the same amounts */
    GUESS_SCALED, /* numbers change in proportion to the sizes of buffers */
    GUESS_WIDER,  /* numbers vary freely, in and near the ranges seen so far */
    GUESS_MOVED,  /* as before, but for new values of the numbers that left their ranges */
    GUESS_ROUGH,  /* the numbers that ever changed can be anything */
} guess_kind;

typedef struct forecast forecast;

forecast *forecast_create(const prover *p);
void forecast_destroy(forecast *f);

/* Notes a launch that no verdict covered. */
void forecast_observe(forecast *f, const proof_launch *launch);

/* Widens a copy of the launch last observed, in the inputs that an earlier proof read. False if
 * this kind of guess has nothing to offer. */
bool forecast_guess(forecast *f, guess_kind kind, const input_use *uses, proof_launch *launches);

/* Tells how a guess fared. `kept` are the launches that were proved; or NULL. */
void forecast_learn(forecast *f, guess_kind kind, const proof_launch *kept);

static inline bool set_holds(number_set set, int64_t value)
{
    return value == set.lo ||
           (value > set.lo && value <= set.hi &&
            (set.stride == 1 || ((uint64_t)value - set.lo) % (uint64_t)set.stride == 0));
}

#endif
