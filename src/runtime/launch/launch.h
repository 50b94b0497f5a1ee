/* The one sequence of a launch, for the hooks and for a graph's nodes: decide, prepare, submit and
 * finish. A node is decided when anything has changed, and prepared at each replay. */
#ifndef WARPSAN_RUNTIME_LAUNCH_H
#define WARPSAN_RUNTIME_LAUNCH_H

#include "runtime/code/tool.h"
#include "runtime/objects/objects.h"

typedef struct {
    /* The caller sets these, and zeroes the rest. */
    launch_request request;
    context *context; /* or NULL */
    CUstream stream;
    const host_stack *stack; /* or NULL, to take one only if it is needed */
    bool has_unknown_attribute;
    bool is_of_library; /* it is made inside a library call whose operands were checked */
    bool is_repeat;     /* of a node whose arguments have been searched as they are */

    kernel *kernel; /* NULL if the handle is unknown */
    route route;
    const launch_plan *plan;
    struct added_tools *added; /* in `mem`; NULL unless they have planned it */
    bool is_transient;         /* see tool_launch */
    bool needs_use_check;      /* it uses stream-ordered memory */
    bool needs_ranges, loads_pointers;
    uint64_t unchecked_number; /* 0 unless it was noted as unchecked */

    CUfunction twin;       /* NULL to run the original */
    void **parameters;     /* of the twin */
    uint32_t shared_bytes; /* likewise */
    call_origin *extra;    /* the last of them: the tools' data follows the origin */
    size_t extra_bytes;
    arena *mem; /* that they live in; or NULL */
} launch_state;

/* routes.c. Sets the kernel, the route and the twin. It may give the lock up, which it needs. */
void launch_choose_route(launch_state *l);

/* added_tools.c. The tools that serve a launch beside the memory tool. These need the lock. */

/* Asks each for its plan, and returns those that need a twin; or NULL. */
const added_plans *added_tools_plan(launch_state *l, tool_launch *asked);
void added_tools_pass_arguments(launch_state *l, tool_launch *asked, const twin *t,
                                const twin_entry *entry);
/* The route, given the tools that do not follow the launch. */
route added_tools_route(const launch_state *l);
void added_tools_prepare(const launch_state *l, route taken);
/* Around each launch and each replay of a graph. They do nothing if no tool is added. */
void added_tools_begin(void);
void added_tools_end(CUstream stream, CUresult result); /* it takes the lock */

/* launch.c. These need the lock, and the first may give it up. */
void launch_decide(launch_state *l);
/* All that must happen before the work is queued, but for canaries_fill, which must follow before
 * the lock is given up. Returns the route that is to be counted. */
route launch_prepare(launch_state *l);
void launch_note_if_unchecked(launch_state *l, route taken); /* a part of that */
void launch_count(context *c, kernel *k, route taken);

/* Takes the driver's answer, and returns the program's. `borrower` is the kernel that variables
 * were lent to; or NULL. Under --force-blocking-launches it waits, and scans every canary. Call it
 * without the lock. */
CUresult launch_finish(context *c, CUstream stream, const kernel *borrower, CUresult result);

void launch_free_parameters(launch_state *l);

/* What the high half of a call_origin stands for. */
typedef struct {
    const char *kernel;
    const host_stack *stack;
    const launch_plan *plan;
} launch_record;

const launch_record *launch_record_of(call_origin origin); /* or NULL */

/* filter.c. The launches that --kernel-name, --kernel-name-exclude, --launch-skip and
 * --launch-count leave out. These need the lock. */

/* Ask once for each launch. A graph's nodes are not judged at each replay, so they are not counted,
 * and only their names can leave them out. */
bool filter_leaves_out(kernel *k, bool is_counted);

/* Whether other launches stay valid if this kernel's original runs in place of its twin. */
bool filter_may_skip(const kernel *k);

#endif
