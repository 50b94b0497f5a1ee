/* A kernel of a cubin with a test before each of its accesses. */
#ifndef WARPSAN_TESTS_PATCH_PATCHED_H
#define WARPSAN_TESTS_PATCH_PATCHED_H

#include "lift/lifted.h"
#include "sass/patch/patch.h"

/* Where each of their sections is said to lie. */
#define ORIGINAL_VARIABLES (UINT64_C(0x7123) << 32)

typedef struct {
    lifted original;
    patched_kernel result;
    cubin file; /* the result, read back */
    cubin_kernel twin;
} patched;

/* With a limit of 0 it gets no more registers than it has. */
status patched_make(arena *mem, const cubin *file, const char *name, unsigned register_limit,
                    patched *out, diag *d);

#endif
