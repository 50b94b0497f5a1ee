/* When an executable graph is launched and one of its objects has changed, its nodes are judged
 * again, and twins are put in or taken out. */
#include "runtime/graphs/graphs.h"

#include "runtime/code/twin.h"
#include "runtime/guarded/canaries.h"
#include "runtime/host/order.h"
#include "runtime/objects/writes.h"
#include "runtime/pools/captured_regions.h"

static bool install(CUgraphExec exec, node *n)
{
    const launch_state *l = &n->launch;
    CUDA_KERNEL_NODE_PARAMS_v2 p = n->original;
    strbuf wanted = {0};
    if (l->twin) {
        p.func = l->twin;
        p.kern = NULL;
        p.kernelParams = l->parameters;
        p.sharedMemBytes = l->shared_bytes;
        strbuf_add(&wanted, (str){(const char *)&p.func, sizeof p.func});
        strbuf_add(&wanted, (str){(const char *)l->extra, l->extra_bytes});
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
static void allow_for_updates(launch_state *l)
{
    if (!l->twin || !l->kernel->uses_function_pointers) {
        channel_send_note("graph nodes that the device may update run unchecked");
        l->twin = NULL;
        l->route = ROUTE_GUARDED;
        return;
    }
    memset(l->extra + 1, 0, l->extra_bytes - sizeof *l->extra);
    l->needs_ranges = true;
    l->route = ROUTE_PARTIAL;
}

static context *live_context(const node *n)
{
    return n->context && !n->context->has_ended ? n->context : NULL;
}

static void judge_kernel(CUgraphExec exec, const executable *e, node *n, const host_stack *stack)
{
    /* To set such a node again would undo what the device has done to it. */
    if (n->is_device_updatable && n->installed.length)
        return;
    launch_state *l = &n->launch;
    launch_free_parameters(l);
    *l = (launch_state){
        .request = request_of_node(&n->original), .context = live_context(n), .stack = stack};
    IN_CONTEXT(l->context ? l->context->handle : NULL);
    l->request.is_cooperative = n->is_cooperative;
    l->request.has_clusters = n->has_clusters;
    l->request.graph_memory = e->memory.at;
    l->request.graph_memory_count = e->memory.count;
    l->request.is_in_graph = true;
    l->request.may_repeat = n->is_in_body || e->is_for_device;
    l->request.captured = captured_regions_of(l->context, &l->request);
    l->request.inputs = n->inputs;
    launch_decide(l);
    if (n->is_device_updatable)
        allow_for_updates(l);
    if (!install(exec, n) && l->twin) {
        channel_send_note("the kernel %s runs unchecked in a graph whose node cannot be changed",
                          l->kernel->name);
        l->route = ROUTE_GUARDED;
    }
    if (!l->added)
        launch_free_parameters(l);
}

void executable_prepare(CUgraphExec exec, executable *e, const host_stack *stack)
{
    VEC_EACH (n, e->nodes)
        if (n->is_device_updatable)
            judge_kernel(exec, e, n, stack);
}

static bool is_current(const executable *e)
{
    return e->is_judged && objects_watch_is_current(&e->judged_objects) &&
           e->judged_modules == modules_generation();
}

static void judge_nodes(CUgraphExec exec, executable *e, const host_stack *stack)
{
    bool is_transient = false;
    e->has_faulty_copy = false;
    VEC_EACH (n, e->nodes) {
        object *o;
        finding_kind kind;
        if (n->type == CU_GRAPH_NODE_TYPE_KERNEL && !n->is_disabled)
            judge_kernel(exec, e, n, stack);
        is_transient |= n->launch.is_transient;
        for (int i = 0; i < COPY_SIDES && !n->is_disabled && !n->is_in_body; i++) {
            bool is_faulty = host_access_is_faulty(n->sides[i], &o, &kind);
            e->has_faulty_copy |= is_faulty;
            if (is_faulty)
                host_access_report("cuGraphLaunch", n->sides[i], stack);
            else
                graph_input_report(n->inputs, "cuGraphLaunch", n->sides[i], stack);
        }
    }
    e->is_judged = !e->has_faulty_copy && !is_transient;
    e->judged_modules = modules_generation();
}

static bool runs_kernel(const node *n)
{
    return n->type == CU_GRAPH_NODE_TYPE_KERNEL && !n->is_disabled;
}

/* `c` is the current context. */
static void prepare_nodes(executable *e, const context *c, CUstream stream, const host_stack *stack,
                          bool has_changed)
{
    VEC_EACH (n, e->nodes) {
        if (n->sides[SIDE_TO].size_bytes && !n->is_disabled)
            copy_note_order(n->sides, stream);
        if (!runs_kernel(n))
            continue;
        launch_state *l = &n->launch;
        l->context = live_context(n);
        l->stream = stream;
        l->stack = stack;
        l->is_repeat = !has_changed;
        IN_CONTEXT(l->needs_ranges && l->context && l->context != c ? l->context->handle : NULL);
        launch_count(l->context, l->kernel, launch_prepare(l));
    }
}

/* Nothing of ours runs between nodes, so all copies and memsets count as coming first. */
static void note_writes(const executable *e, CUstream stream)
{
    bool is_unplaced = !e;
    for (size_t i = 0; e && i < e->nodes.count; i++) {
        const node *n = &e->nodes.at[i];
        bool is_copy = n->type == CU_GRAPH_NODE_TYPE_MEMCPY || n->type == CU_GRAPH_NODE_TYPE_MEMSET;
        if (n->is_disabled)
            continue;
        if (n->sides[SIDE_TO].size_bytes)
            writes_note_range(n->sides[SIDE_TO], stream);
        else
            is_unplaced |= n->type == CU_GRAPH_NODE_TYPE_BATCH_MEM_OP || (is_copy && !n->source);
    }
    if (is_unplaced)
        RAISE(anything_written, stream);
}

/* A loan lasts for the whole graph, so it would undo what a twin in the same graph writes. */
static const kernel *find_borrower(const executable *e, const context *c)
{
    const kernel *borrower = NULL;
    VEC_EACH (n, e->nodes) {
        if (!runs_kernel(n) || !kernel_needs_loan(n->launch.kernel) || n->context != c)
            continue;
        if (n->installed.length)
            return NULL;
        borrower = n->launch.kernel;
    }
    return borrower;
}

/* A copy that is at fault cannot be dropped alone, so the whole launch is refused. */
STREAM_HOOK(cuGraphLaunch, _ptsz, (CUgraphExec exec, CUstream stream), exec, stream)
{
    IN_CONTEXT_OF(stream);
    const host_stack *stack = stack_capture();
    shim_lock();
    HELD context *c = context_hold(context_current());
    executable *e = c ? executable_of(exec) : NULL;
    bool has_changed = e && !is_current(e);
    stream = explicit_stream(stream, per_thread);
    added_tools_begin();
    if (c && has_added_tools())
        note_writes(e, stream);
    if (has_changed) {
        objects_watch_start(&e->judged_objects);
        judge_nodes(exec, e, stack);
        e->borrower = find_borrower(e, c);
    }
    if (e && e->has_faulty_copy) {
        objects_watch_stop();
        shim_unlock();
        added_tools_end(stream, CUDA_ERROR_INVALID_VALUE);
        return CUDA_ERROR_INVALID_VALUE;
    }
    const kernel *borrower = e ? e->borrower : NULL;
    order_note_work(stream);
    if (e)
        prepare_nodes(e, c, stream, stack, has_changed);
    objects_watch_stop();
    if (borrower)
        variables_lend(borrower, c, stream);
    if (e && !stream_is_capturing(stream))
        canaries_fill(c, stream);
    shim_unlock();
    CUresult result = real(exec, stream);
    added_tools_end(stream, result);
    return launch_finish(c, stream, borrower, result);
}
