/* Random launches, with objects that end right where the accesses do. */
#ifndef WARPSAN_TESTS_SOUNDNESS_SCENARIOS_H
#define WARPSAN_TESTS_SOUNDNESS_SCENARIOS_H

#include "soundness/bench.h"

/* How a program's launches change from one to the next. */
typedef struct {
    unsigned input; /* a number, or after those the wide number, the end or the grid */
    int step;
} drift;

scenario scenario_create(dice *d);
drift drift_create(dice *d);
void scenario_advance(scenario *s, drift by);

/* Gives the first `count` objects more room than any sensible access needs. */
void scenario_open(scenario *s, unsigned count);

/* Fits them to the accesses that were seen: exactly, a little short, or with room to grow. */
void scenario_fit(scenario *s, unsigned count, const account *seen, unsigned access_count, dice *d);

void scenario_print(const scenario *s);

#endif
