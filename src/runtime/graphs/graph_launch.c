/* When an executable graph is launched and anything has changed, its nodes are judged again, and
 * twins are put in or taken out. */
#include "runtime/graphs/graphs.h"

#include "runtime/code/loans.h"
#include "runtime/guarded/canaries.h"
#include "runtime/guarded/guarded.h"
#include "runtime/memory/allocate.h"
#include "runtime/objects/range_table.h"
#include "runtime/pools/captured_regions.h"
#include "runtime/core/unknown.h"
#include "runtime/host/order.h"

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
        (node_handle(n) &&
         DRIVER(cuGraphExecKernelNodeSetParams_v2)(exec, node_handle(n), &p) == CUDA_SUCCESS);
    strbuf_free(is_set ? &n->installed : &wanted);
    n->installed = is_set ? wanted : n->installed;
    return is_set;
}

/* The device may change the arguments, so no proof or bounds of ours would hold. But a joint twin,
 * which alone can call its module's function pointers, needs neither: it looks its pointers up. */
static void allow_for_updates(launch_decision *decision)
{
    if (!decision->twin || !decision->kernel->uses_function_pointers) {
        channel_send_note("graph nodes that the device may update run unchecked");
        decision->twin = NULL;
        decision->route = ROUTE_GUARDED;
        return;
    }
    char *extra = decision->parameters[decision->kernel->entry->params.count];
    memset(extra + sizeof(call_origin), 0, decision->extra_bytes - sizeof(call_origin));
    decision->needs_ranges = true;
    decision->route = ROUTE_PARTIAL;
}

static void judge_kernel(CUgraphExec exec, const executable *e, node *n, const host_stack *stack)
{
    /* To set such a node again would undo what the device has done to it. */
    if (n->is_device_updatable && n->installed.length)
        return;
    context *c = n->context && !n->context->has_ended ? n->context : NULL;
    IN_CONTEXT(c ? c->handle : NULL);
    launch_request request = request_of_node(&n->original);
    request.is_cooperative = n->is_cooperative;
    request.graph_memory = e->memory.at;
    request.graph_memory_count = e->memory.count;
    request.is_in_graph = true;
    request.captured = captured_regions_of(c, &request);
    launch_decision decision;
    launch_decide(c, &request, &decision);
    if (n->is_device_updatable)
        allow_for_updates(&decision);
    if (driver_use_is_unknown())
        decision.route = route_without_proof(decision.route);
    if (decision.twin)
        launch_set_origin(&decision, stack);
    if (decision.needs_use_check && !n->is_device_updatable)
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

void executable_prepare(CUgraphExec exec, executable *e, const host_stack *stack)
{
    VEC_EACH (n, e->nodes)
        if (n->is_device_updatable)
            judge_kernel(exec, e, n, stack);
}

static bool is_current(const executable *e)
{
    return e->is_judged && e->judged_objects == objects_generation() &&
           e->judged_modules == modules_generation();
}

static void judge_nodes(CUgraphExec exec, executable *e, const host_stack *stack)
{
    e->has_faulty_copy = false;
    VEC_EACH (n, e->nodes) {
        object *o;
        finding_kind kind;
        if (n->type == CU_GRAPH_NODE_TYPE_KERNEL && !n->is_disabled)
            judge_kernel(exec, e, n, stack);
        for (int i = 0; i < COPY_SIDES && !n->is_disabled && !n->is_in_body; i++) {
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
static void note_unchecked(const node *n, CUstream stream, const host_stack *stack,
                           bool has_changed)
{
    context *c = n->context;
    launch_request request = request_of_node(&n->original);
    bool is_searched = has_changed || guarded_wants_stack(c, n->kernel);
    guarded_note_launch(
        c, &(unchecked_launch){n->kernel, n->route, is_searched ? &request : NULL, stream, stack});
}

/* Each context's table is sent once. With a stale one, a twin lets pass what it cannot find. */
static bool send_ranges(const node *n, const context **sent_to)
{
    if (!n->needs_ranges || n->context == *sent_to)
        return true;
    IN_CONTEXT(n->context->handle);
    *sent_to = range_table_send(n->context) == CUDA_SUCCESS ? n->context : NULL;
    if (!*sent_to)
        channel_send_note("the table of buffers could not be sent to the device, so some accesses "
                          "in a graph were not checked");
    return *sent_to;
}

static void note_nodes(const executable *e, CUstream stream, const host_stack *stack,
                       bool has_changed)
{
    const context *sent_to = NULL;
    VEC_EACH (n, e->nodes) {
        if (n->sides[SIDE_TO].size_bytes && !n->is_disabled)
            copy_note_order(n->sides, stream);
        if (!runs_kernel(n))
            continue;
        bool has_context = n->context && !n->context->has_ended;
        bool lacks_ranges = has_context && !send_ranges(n, &sent_to);
        launch_count(n->context, n->kernel,
                     lacks_ranges ? route_without_proof(n->route) : n->route);
        if (has_context && is_unchecked(n->route))
            note_unchecked(n, stream, stack, has_changed);
        if (order_is_followed()) {
            launch_request request = request_of_node(&n->original);
            order_note_launch(stream, n->kernel, &request);
        }
    }
}

/* A loan lasts for the whole graph, so it would undo what a twin in the same graph writes. */
static const kernel *find_borrower(const executable *e, const context *c)
{
    const kernel *borrower = NULL;
    VEC_EACH (n, e->nodes) {
        if (!runs_kernel(n) || !kernel_needs_loan(n->kernel) || n->context != c)
            continue;
        if (n->installed.length)
            return NULL;
        borrower = n->kernel;
    }
    return borrower;
}

/* A copy that is at fault cannot be dropped alone, so the whole launch is refused. */
STREAM_HOOK(cuGraphLaunch, _ptsz, (CUgraphExec exec, CUstream stream), exec, stream)
{
    IN_CONTEXT_OF(stream);
    const host_stack *stack = stack_capture();
    shim_lock();
    context *c = context_current();
    executable *e = c ? executable_of(exec) : NULL;
    bool has_changed = e && !is_current(e);
    stream = explicit_stream(stream, per_thread);
    if (has_changed) {
        judge_nodes(exec, e, stack);
        e->borrower = find_borrower(e, c);
    }
    if (e && e->has_faulty_copy) {
        shim_unlock();
        return CUDA_ERROR_INVALID_VALUE;
    }
    const kernel *borrower = e ? e->borrower : NULL;
    order_note_work(stream);
    if (e)
        note_nodes(e, stream, stack, has_changed);
    if (borrower)
        variables_lend(borrower, c, stream);
    if (e && !stream_is_capturing(stream))
        canaries_fill(c, stream);
    shim_unlock();
    CUresult result = real(exec, stream);
    if (borrower) {
        shim_lock();
        variables_take_back(borrower, c, stream);
        shim_unlock();
    }
    return launch_finish(c, stream, result);
}
