/* A kernel that has PTX may get a patch for its twin, if that is as exact. A patch leaves the
 * original's registers and schedule alone, where the calls in a twin of PTX cause spills. */
#ifndef WARPSAN_SASS_PATCH_STAND_IN_H
#define WARPSAN_SASS_PATCH_STAND_IN_H

#include "analysis/program.h"

/* A kernel's PTX, and what its proof has left to check: by site, or NULL for everything. */
typedef struct {
    const program *program;
    const site_needs *needs;
} unproved_ptx;

typedef struct {
    const site_needs *needs; /* by the sites of the machine code */
    const root *shared;      /* the PTX's one shared variable, if that is tested; or NULL */
    /* The patch is exact if its size is a multiple of this, since a test of a load from shared
     * memory covers only the first byte. */
    uint32_t shared_unit_bytes;
} stand_in;

static inline uint32_t dynamic_shared_unit(const stand_in *plan)
{
    return plan && plan->shared && !plan->shared->size_bytes ? plan->shared_unit_bytes : 1;
}

/* Told without a look at the machine code. */
bool patch_may_stand_in(unproved_ptx ptx);

/* What to test in the same kernel's machine code; NULL if that would miss something. */
const stand_in *stand_in_plan(arena *mem, unproved_ptx ptx, const program *lifted);

#endif
