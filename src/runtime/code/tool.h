/* What a tool does for the run time, which finds kernels, loads twins, launches them and carries
 * their reports. All of it is called with the lock. */
#ifndef WARPSAN_RUNTIME_TOOL_H
#define WARPSAN_RUNTIME_TOOL_H

#include "runtime/code/compile.h"
#include "runtime/code/twin.h"
#include "runtime/code/twin_records.h"
#include "runtime/core/tool_choice.h"
#include "sass/patch/patch.h"

/* A launch of a kernel that has been analysed. */
typedef struct {
    context *context;
    const launch_request *request;
    kernel *kernel;
    void *const *parameters;
    arena **mem; /* see arena_of */

    /* The tool sets these. */
    bool is_partial;      /* some accesses will go unchecked */
    bool needs_use_check; /* it uses stream-ordered memory */
    bool needs_ranges;
    uint64_t plain_slots; /* this and the next: see block_shape */
    cubin_span picked;
    const void *state; /* its own, from `plan` to `pass_arguments` */
} tool_launch;

/* A twin in the making. */
typedef struct {
    module_code *code;
    context *context;
    twin *twin;
    arena *mem;
    program *program;
    twin_layout layout;
    VEC(CUdeviceptr) addresses; /* of the borrowed variables */
    const char *missing_variable;
    uint64_t used_plain_slots;
    intmap excuses; /* see excuses.h */
    compile_job job;
    patched_kernel *patched; /* instead of that, if the kernel has no PTX */
} twin_draft;

typedef struct tool_operations {
    /* NULL, after a note, if the kernel must run unchecked. */
    launch_plan *(*plan)(tool_launch *launch);

    /* Makes the context ready, and rewrites the draft's program. The options' context is the draft.
     */
    status (*instrument)(twin_draft *draft, instrument_options options, strbuf *text, diag *d);

    /* The same for a kernel that has no PTX, by way of machine_code_patch. NULL if it cannot. */
    status (*patch)(twin_draft *draft, patch_options options, diag *d);

    /* Fills in the bounds that the entry takes. The lock may have been given up since the plan. */
    void (*pass_arguments)(tool_launch *launch, const twin *t, const twin_entry *entry,
                           bounds *passed);

    /* Has the last word on the finding made of a report, and returns whether to send it. `plan` is
     * that of the launch; or NULL. */
    bool (*explain)(const device_report *r, const place_record *place, const launch_plan *plan,
                    finding *f);

    bool keeps_occupancy;     /* its twins may use no more registers than that allows */
    bool has_unnamed_objects; /* on the chip, which its reports give only the bounds of */
} tool_operations;

static inline const char *draft_kernel_name(const twin_draft *draft)
{
    return draft->twin->kernel ? draft->twin->kernel->name : NULL;
}

#endif
