/* Makes a twin from machine code: a copy of the kernel with tests before the accesses that are not
 * proved. The original's instructions keep their order, their registers and their timing. */
#ifndef WARPSAN_SASS_PATCH_PATCH_H
#define WARPSAN_SASS_PATCH_PATCH_H

#include "instrument/instrument.h"
#include "sass/flow.h"
#include "sass/patch/parameter.h"
#include "sass/patch/stand_in.h"

typedef struct {
    const site_needs *needs; /* by site; NULL to check them all */
    unsigned register_limit; /* past which the twin could not be launched */
    cubin_span picked; /* the arguments from which it may load a pointer at a computed offset */
    const stand_in *stand_in; /* that `needs` are from; NULL if the kernel has no PTX */
    bool has_clusters;        /* its launches do, whether or not its code knows of them */

    /* Where the original's copy of a variable lies. */
    bool (*find_variable)(const cubin_symbol *variable, uint64_t *address, void *context);
    /* A bit for each fault_kind that the user may have suppressed at a place. May be NULL. */
    uint32_t (*excuses)(const ptx_function *f, const ptx_loc *loc, void *context);
    void *context;
} patch_options;

typedef struct {
    str cubin;
    twin_layout layout; /* its places and objects, and the one kernel */
    patch_parameter parameter;
    const char *unchecked; /* an instruction that needed a test and got none; or NULL */
} patched_kernel;

enum { PATCH_TESTED_SM = 90 }; /* the architecture that patches have run on */

bool patch_can_test(const site *s);

/* `lifted` is the analysis of what sass_lift made of `code`. The result lives in `mem`. */
status patch_kernel(arena *mem, const sass_code *code, const program *lifted,
                    const patch_options *options, patched_kernel *out, diag *d);

#endif
