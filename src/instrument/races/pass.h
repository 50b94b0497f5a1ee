/* racecheck's checks: accesses stamp shadow memory, and whatever orders threads moves their clocks.
 */
#ifndef WARPSAN_INSTRUMENT_RACES_PASS_H
#define WARPSAN_INSTRUMENT_RACES_PASS_H

#include "analysis/memory_model.h"
#include "instrument/instrument.h"
#include "instrument/races/abi.h"

/* The pass lives in the module's arena. Its launch data is a race_launch. `needs` is by site. */
twin_pass *races_pass_create(const program *p, const site_needs *needs);

/* The log2 of the bytes that one cell stands for, in global and in shared memory. */
void races_choose_granules(const program *p, const site_needs *needs, uint8_t shifts[2]);

#endif
