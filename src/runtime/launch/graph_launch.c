/* When an executable graph is launched and anything has changed, its nodes are judged again, and
 * twins are put in or taken out. */
#include "runtime/launch/graphs.h"

#include "runtime/guarded/canaries.h"
#include "runtime/guarded/guarded.h"
#include "runtime/memory/allocate.h"
#include "runtime/memory/range_table.h"
#include "runtime/pools/captured_regions.h"
#include "runtime/uses/order.h"

static bool install(CUgraphExec exec, node *n, const launch_decision *decision)
{
    CUDA_KERNEL_NODE_PARAMS_v2 p = n->original;
    strbuf wanted = {0};
    if (decision->twin) {
        p.func = decision->twin;
        p.kern = NULL;
        p.kernelParams = decision->parameters;
        strbuf_add(&wanted, (str){(const char *)&p.func, sizeof p.func});
        strbuf_add(&wanted, (str){p.kernelParams[decision->kernel->entry->params.count],
                                  decision->extra_bytes});
    }
    bool is_set =
        str_equal((str){wanted.at, wanted.length}, (str){n->installed.at, n->installed.length}) ||
        (n->handle &&
         DRIVER(cuGraphExecKernelNodeSetParams_v2)(exec, n->handle, &p) == CUDA_SUCCESS);
    strbuf_free(is_set ? &n->installed : &wanted);
    n->installed = is_set ? wanted : n->installed;
    return is_set;
}

static void judge_kernel(context *c, CUgraphExec exec, const executable *e, node *n,
                         const host_stack *stack)
{
    launch_request request = request_of_node(&n->original);
    request.is_cooperative = n->is_cooperative;
    request.graph_memory = e->memory.at;
    request.graph_memory_count = e->memory.count;
    request.is_in_graph = true;
    request.captured = captured_regions_of(c, &request);
    launch_decision decision;
    launch_decide(c, &request, &decision);
    if (decision.twin)
        launch_set_origin(&decision, stack);
    if (decision.needs_use_check)
        launch_check_uses(&decision, &request, NULL, stack);
    if (!install(exec, n, &decision) && decision.twin) {
        channel_send_note("the kernel %s runs unchecked in a graph whose node cannot be changed",
                          decision.kernel->name);
        decision.route = ROUTE_GUARDED;
    }
    n->kernel = decision.kernel;
    n->route = decision.route;
    n->needs_ranges = decision.needs_ranges;
    launch_decision_free(&decision);
}

static bool is_current(const executable *e)
{
    return e->is_judged && e->judged_objects == objects_generation() &&
           e->judged_modules == modules_generation();
}

static void judge_nodes(context *c, CUgraphExec exec, executable *e, const host_stack *stack)
{
    e->has_faulty_copy = false;
    VEC_EACH (n, e->nodes) {
        object *o;
        finding_kind kind;
        if (n->type == CU_GRAPH_NODE_TYPE_KERNEL && !n->is_disabled)
            judge_kernel(c, exec, e, n, stack);
        for (int i = 0; i < COPY_SIDES && !n->is_disabled; i++) {
            e->has_faulty_copy |= host_access_is_faulty(n->sides[i], &o, &kind);
            host_access_report("cuGraphLaunch", n->sides[i], stack);
        }
    }
    e->is_judged = !e->has_faulty_copy;
    e->judged_objects = objects_generation();
    e->judged_modules = modules_generation();
}

static bool runs_kernel(const node *n)
{
    return n->type == CU_GRAPH_NODE_TYPE_KERNEL && !n->is_disabled;
}

/* A replay costs the host far less than its launches would, so most leave the arguments alone. */
static void note_unchecked(context *c, const node *n, CUstream stream, const host_stack *stack,
                           bool has_changed)
{
    launch_request request = request_of_node(&n->original);
    bool is_searched = has_changed || guarded_wants_stack(c, n->kernel);
    guarded_note_launch(
        c, &(unchecked_launch){n->kernel, n->route, is_searched ? &request : NULL, stream, stack});
}

/* A copy that is at fault cannot be dropped alone, so the whole launch is refused. */
STREAM_HOOK(cuGraphLaunch, _ptsz, (CUgraphExec exec, CUstream stream), exec, stream)
{
    const host_stack *stack = stack_capture();
    shim_lock();
    context *c = context_current();
    executable *e = c ? executable_of(exec) : NULL;
    bool needs_ranges = false;
    bool has_changed = e && !is_current(e);
    stream = explicit_stream(stream, per_thread);
    if (has_changed)
        judge_nodes(c, exec, e, stack);
    bool is_refused = e && e->has_faulty_copy;
    for (size_t i = 0; e && !is_refused && i < e->nodes.count; i++) {
        const node *n = &e->nodes.at[i];
        if (runs_kernel(n))
            launch_count(c, n->kernel, n->route);
        if (runs_kernel(n) && is_unchecked(n->route))
            note_unchecked(c, n, stream, stack, has_changed);
        needs_ranges |= runs_kernel(n) && n->needs_ranges;
    }
    if (needs_ranges)
        range_table_send(c);
    order_note_work(stream);
    if (e && !stream_is_capturing(stream))
        canaries_fill(c, stream);
    shim_unlock();
    return is_refused ? CUDA_ERROR_INVALID_VALUE : launch_finish(c, stream, real(exec, stream));
}
