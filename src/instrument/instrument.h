/* Makes a twin: PTX that does what the original does, and the checks of some passes. */
#ifndef WARPSAN_INSTRUMENT_INSTRUMENT_H
#define WARPSAN_INSTRUMENT_INSTRUMENT_H

#include "analysis/program.h"
#include "base/diag.h"
#include "channel/tools.h"

#define TWIN_LINK_NAME "__warpsan_link"           /* a twin_link */
#define TWIN_VARIABLES_NAME "__warpsan_variables" /* the address of each of `borrowed` */

typedef struct twin_pass twin_pass; /* see rewriter.h */

typedef struct {
    /* Whether the twin reaches a .global or .const variable at the original's address. It has its
     * own copy of any other, and of all if this is NULL. */
    bool (*borrows)(const ptx_symbol *variable, void *context);
    unsigned (*register_limit)(const ptx_function *kernel, void *context); /* may be NULL */
    /* What a function takes of the stack in the original. If NULL, no overflow is looked for. */
    uint32_t (*frame_bytes)(const ptx_function *f, void *context);
    /* A bit for each fault_kind that the user may have suppressed at a place. May be NULL. */
    uint32_t (*excuses)(const ptx_function *f, const ptx_loc *loc, void *context);
    void *context;

    unsigned newest_version; /* of PTX, that the assembler takes; or 0 for any */
} instrument_options;

/* What a report can name: an access, or a call. */
typedef struct {
    const ptx_function *function;
    const ptx_loc *loc;
    const site *site; /* NULL for a call */
    const mark *mark; /* if the call is one */
    tool_id tool;     /* whose pass made it */
} twin_place;

typedef struct {
    const root *root; /* NULL for all of the space */
    ptx_space space;  /* as declared */
} twin_object;

/* Where the data of each tool lies in the one parameter that a kernel gains, after a call_origin.
 * The memory tool's comes last. */
typedef struct {
    uint32_t offset_bytes[TOOL_COUNT];
} launch_data_layout;

/* The memory tool's data is the `bounds` of these arguments. */
typedef struct {
    const ptx_function *function;
    VEC(uint32_t) argument_offsets;
} twin_kernel;

/* An address of a borrowed variable that belongs in the initial value of an owned one. */
typedef struct {
    const ptx_symbol *holder;
    ptx_relocation relocation;
} twin_patch;

/* Lives in the module's arena. Places and named objects are numbered from 1. */
typedef struct {
    launch_data_layout data;
    uint32_t spare_shared_bytes; /* a pass's plan may set it; see grown_shared_bytes */
    VEC(twin_kernel) kernels;
    VEC(twin_place) places;
    VEC(twin_object) objects;
    ptx_symbols borrowed, owned;
    VEC(twin_patch) patches;
    bool looks_up_ranges, looks_up_textures;
    bool loads_pointers, has_rootless_accesses; /* the reasons to look ranges up */
    bool may_round_differently;                 /* once it is assembled; see ROUNDING_DOUBT */
} twin_layout;

#define ROUNDING_DOUBT                                                                          \
    "checks could change its rounding, which depends on whether the assembler unrolls a loop; " \
    "'#pragma unroll 1' or fma() settles that"

/* A twin with spare bytes keeps data after the dynamic shared memory: that many, and a quarter of
 * what the launch asks for. Its code still sees the size that was asked for. */
static inline uint32_t grown_shared_bytes(uint32_t spare_bytes, uint32_t asked_bytes)
{
    return spare_bytes ? spare_bytes + asked_bytes + (asked_bytes + 3) / 4 : asked_bytes;
}

/* Rewrites the program's module, whose analyses are stale afterwards, and prints it to `text`.
 * The list of passes ends with the memory tool's, and then NULL. It releases them. */
status instrument(program *p, twin_pass *const *passes, const instrument_options *options,
                  twin_layout *layout, strbuf *text, diag *d);
/* For passes that are not given to it after all. */
void passes_release(twin_pass *const *passes);

#endif
