/* Kernels of any size, in the shapes that tempt a pass to be quadratic or to recurse. */
#ifndef WARPSAN_TESTS_SCALING_SHAPES_H
#define WARPSAN_TESTS_SCALING_SHAPES_H

#include "base/str.h"

/* In the texts, `#` stands for the number of a repeat, `<` for the one before, and `>` for the one
 * after. The kernel has %base, %other, %n and %i, and `#` numbers registers %r, %p, %a and %v. */
typedef struct {
    const char *name;
    const char *opening; /* for each repeat in turn */
    const char *closing; /* for each again, the last first; or NULL */
    const char *outside; /* for each at module scope, the last first; or NULL */
} shape;

extern const shape shapes[];
extern const size_t shape_count;

/* A module of about that many instructions, with one kernel. */
void shape_write(const shape *s, unsigned instructions, strbuf *out);

#endif
