/* Bounds for the variables of a loop that have no closed form. */
#ifndef WARPSAN_CHECK_QUERY_INVARIANT_H
#define WARPSAN_CHECK_QUERY_INVARIANT_H

#include "check/state/recurrence.h"

/* Attaches what it proves to the arbitrary values. */
void invariants_find(const recurrence *r, const path *entry, uint64_t time);

#endif
