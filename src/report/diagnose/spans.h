/* Ranges of addresses that are apart or nested, as those of functions and of their inlined calls.
 */
#ifndef WARPSAN_REPORT_DIAGNOSE_SPANS_H
#define WARPSAN_REPORT_DIAGNOSE_SPANS_H

#include "base/vec.h"

#include <stdint.h>

typedef struct span {
    uint64_t start, end;
    uint64_t depth; /* of two equal spans, the deeper lies within the other */
    const void *owner;
    const struct span *outer;
} span;

typedef VEC(span) spans;

/* Once all are added, and before any is searched for. */
void spans_nest(spans *all);

/* The innermost that holds the address; or NULL. */
const span *spans_find(const spans *all, uint64_t address);

/* The first that holds the address, from `inner` outwards; or NULL. */
const span *span_around(const span *inner, uint64_t address);

#endif
