/* What a tool does for the run time, which finds kernels, loads twins, launches them and carries
 * their reports. Several tools may serve one launch, in one twin, and none knows another. All of it
 * is called with the lock. */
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
    bool is_transient; /* a graph's node is to be planned again at its next replay */
    const void *state; /* its own, in `mem`, from `plan` to `before_launch` */
} tool_launch;

/* A launch, or one replay of a graph's node, that is about to be queued. */
typedef struct {
    context *context; /* it need not be current, if it is that of a node */
    CUstream stream;
    const launch_request *request;
    kernel *kernel; /* NULL if the handle is unknown */
    route route;
    const struct host_stack *stack; /* or NULL */
    bool is_followed;               /* the tool has proved the launch, or its checks will run */
    const void *state;              /* as `plan` left it; NULL if that was not called */
} tool_run;

/* A report from the device, at a place of the tool's. */
typedef struct {
    const device_report *sent;
    const place_record *place;
    const launch_plan *plan; /* the tool's, for that launch; or NULL */
    arena *mem;              /* lasts until the finding is sent */
} tool_report;

/* A twin in the making. */
typedef struct {
    module_code *code;
    context *context;
    twin *twin;
    arena *mem;
    program *program;
    const cubin_kernel *machine; /* that the program is lifted from, and for a patch; or NULL */
    const stand_in *stand_in;    /* if the kernel has PTX too; or NULL */
    twin_layout layout;
    VEC(CUdeviceptr) addresses; /* of the borrowed variables */
    const char *missing_variable;
    uint64_t used_plain_slots;
    intmap excuses; /* see excuses.h */
    compile_job job;
    patched_kernel *patched; /* instead of that */
} twin_draft;

typedef struct tool_operations {
    /* NULL, after a note, if the tool cannot follow the launch. So it is with an added tool's plan
     * that needs a twin of machine code. */
    launch_plan *(*plan)(tool_launch *launch);

    /* Makes the context ready, and a pass in the draft's arena. An added tool's is for just that
     * plan; with none it is for a joint twin, and may be left NULL, which makes launches partial.
     * The context of the instrument_options will be the draft. */
    status (*make_pass)(twin_draft *draft, const launch_plan *plan, twin_pass **out, diag *d);

    /* The memory tool's way with a kernel that has no PTX, through machine_code_patch; or NULL. */
    status (*patch)(twin_draft *draft, patch_options options, diag *d);

    /* Fills in its data, which starts zeroed, for a twin that has its pass: for the memory tool,
     * the bounds that the entry takes. The lock may have been given up since the plan. Or NULL. */
    void (*pass_arguments)(tool_launch *launch, const twin *t, const twin_entry *entry, void *data);

    /* An added tool hears of every launch, on every route, in the order of its stream. Or NULL. */
    void (*before_launch)(const tool_run *run);

    /* Has the last word on the finding made of a report, and returns whether to send it. */
    bool (*explain)(const tool_report *report, finding *f);

    void (*forget_kernel)(kernel *k); /* whose tool_data it has set; or NULL */

    /* Its device functions wait for other threads. Linked with such, CUB's radix sort loses keys on
     * sm_90, so its twins are compiled whole. */
    bool polls;

    /* Of the memory tool. */
    bool keeps_occupancy;     /* its twins may use no more registers than that allows */
    bool has_unnamed_objects; /* on the chip, which its reports give only the bounds of */
} tool_operations;

/* For added tools only: this thread is about to plan a launch, or a graph's replay; and the driver
 * has answered. The stream's context is current. */
EVENT(launch_begun, void);
EVENT(launch_queued, CUstream stream, bool has_started);

static inline const char *draft_kernel_name(const twin_draft *draft)
{
    return draft->twin->kernel ? draft->twin->kernel->name : NULL;
}

#endif
