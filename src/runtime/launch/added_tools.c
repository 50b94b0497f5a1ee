/* Takes the tools that are added to the memory tool through a launch. */
#include "runtime/launch/launch.h"

struct added_tools {
    const void *states[TOOL_COUNT];
    tool_mask proved, checking; /* the latter once they have passed their arguments to a twin */
};

#define EACH_ADDED_TOOL(id)                                        \
    for (tool_id id = FIRST_ADDED_TOOL; (id) < TOOL_COUNT; (id)++) \
        if (active_tools()->operations[id])

static const launch_plan *plan_of(tool_id id, tool_launch *asked)
{
    const launch_plan *plan = active_tools()->operations[id]->plan(asked);
    if (!plan || !plan->needs_twin || !asked->kernel->machine)
        return plan;
    channel_send_note("%s cannot follow some launches of kernels that have no PTX", tool_name(id));
    return NULL;
}

const added_plans *added_tools_plan(launch_state *l, tool_launch *asked)
{
    const void *memory_state = asked->state;
    added_plans wanted = {0};
    bool needs_twin = false;
    l->added = ARENA_NEW(arena_of(&l->mem), struct added_tools);
    EACH_ADDED_TOOL (id) {
        asked->state = NULL;
        const launch_plan *plan = plan_of(id, asked);
        l->added->states[id] = asked->state;
        if (!plan)
            continue;
        asked->is_partial |= plan->is_partial;
        needs_twin |= plan->needs_twin;
        if (plan->needs_twin)
            wanted.of[id] = plan;
        else
            l->added->proved |= 1U << id;
    }
    asked->state = memory_state;
    l->is_transient = asked->is_transient;
    return needs_twin ? kernel_added_plans(l->kernel, &wanted) : NULL;
}

void added_tools_pass_arguments(launch_state *l, tool_launch *asked, const twin *t,
                                const twin_entry *entry)
{
    EACH_ADDED_TOOL (id) {
        const tool_operations *tool = active_tools()->operations[id];
        asked->state = l->added->states[id];
        if ((t->passes >> id & 1) && tool->pass_arguments)
            tool->pass_arguments(asked, t, entry, (char *)l->extra + t->data.offset_bytes[id]);
    }
    l->added->checking = t->passes;
    l->is_transient = asked->is_transient;
}

static tool_mask following_tools(const launch_state *l)
{
    return l->added ? l->added->proved | (l->twin ? l->added->checking : 0) : 0;
}

route added_tools_route(const launch_state *l)
{
    tool_mask following = following_tools(l) | 1U << TOOL_MEMCHECK;
    if (!(settings()->tools & ~following) || l->route == ROUTE_GUARDED || l->route == ROUTE_SKIPPED)
        return l->route;
    return settings()->tools & following ? ROUTE_PARTIAL : ROUTE_GUARDED;
}

void added_tools_prepare(const launch_state *l, route taken)
{
    tool_run run = {l->context, l->stream, &l->request, l->kernel, taken, l->stack};
    EACH_ADDED_TOOL (id) {
        const tool_operations *tool = active_tools()->operations[id];
        run.is_followed = taken != ROUTE_GUARDED && (following_tools(l) >> id & 1);
        run.state = l->added ? l->added->states[id] : NULL;
        if (tool->before_launch && l->context)
            tool->before_launch(&run);
    }
}

void added_tools_begin(void)
{
    if (has_added_tools())
        RAISE(launch_begun);
}

void added_tools_end(CUstream stream, CUresult result)
{
    if (!has_added_tools())
        return;
    LOCKED;
    RAISE(launch_queued, stream, result == CUDA_SUCCESS);
}
