/* Streams, capture and graphs. All are objects in symbolic memory, so branches and loops carry
 * them.
 *
 * A graph is an array with a cell for each node of the whole program: null, or the address of an
 * object that stands for the node's work. A node's handle is the address of its cell. The first
 * cell is no node's, and is null as long as the graph is understood. An executable graph is a copy.
 * Nodes run in the order in which they were added, which their dependencies can only repeat.
 *
 * A stream or an event holds the graph that it was last drawn into. It is being captured if that is
 * the graph in `capture`. */
#include "check/run/models/models.h"

#include <driver_types.h>

enum { CELL_BYTES = sizeof(void *), GRAPH_BYTES = 1 << 30, NESTING_MAX = 64 };

static const char not_understood[] = "a graph whose nodes are not all known";

static term *load_cell(machine *m, term *cell)
{
    return memory_load(m, cell, CELL_BYTES);
}

static void spoil(machine *m, term *graph)
{
    memory_fill(m, graph, NULL, content_opaque(not_understood));
}

/* The default streams are small numbers, and only one of them can be captured. */
static term *cell_of_target(void *context, const target *t)
{
    const machine *m = context;
    if (t->object)
        return t->object->address;
    return term_is_const(t->offset) ? m->default_stream : t->offset;
}

static term *stream_cell(machine *m, term *stream)
{
    return pointer_over_targets(stream, m->now.path, cell_of_target, m);
}

static term *is_captured(machine *m, term *cell)
{
    term *graph = load_cell(m, m->capture);
    term *is_open = path_settle(m->now.path, term_nonzero(graph));
    return term_is(is_open, 0) ? is_open : term_and(is_open, term_eq(load_cell(m, cell), graph));
}

/* Its address is as old as its values, so that a loop can add the same node again and again. */
static term *keep_work(machine *m, work w)
{
    w.value = arena_copy(m->mem, (void *)w.value, w.count * sizeof *w.value);
    w.frame = (activation){m->frame->routine, .caller = m->frame->caller};
    w.instruction = m->instruction;
    w.is_repeated = m->probing;
    term *address = handle_create(m);
    address->object->work = arena_copy(m->mem, &w, sizeof w);
    address->newest = 0;
    for (size_t i = 0; i < w.count; i++)
        address->newest = MAX(address->newest, w.value[i]->newest);
    return address;
}

static term *new_node(machine *m, term *graph)
{
    return term_plus(graph, m->graph_nodes++ * CELL_BYTES);
}

void work_add(machine *m, term *graph, work w)
{
    memory_store(m, new_node(m, graph), CELL_BYTES, keep_work(m, w));
}

void work_add_if_capturing(machine *m, work w)
{
    term *graph = load_cell(m, m->capture);
    if (!term_is(graph, 0))
        work_add(m, graph, w);
}

static void enqueue(machine *m, term *stream, work w)
{
    term *captured = is_captured(m, stream_cell(m, stream));
    branch b;
    if (branch_enter(m, captured, &b)) {
        work_add_if_capturing(m, w);
        branch_leave(m, &b);
    }
    if (branch_enter(m, term_not(captured), &b)) {
        w.run(m, &w);
        branch_leave(m, &b);
    }
}

static term *offset_of_target(void *context, const target *t)
{
    (void)context;
    return t->offset;
}

static void replace_work(machine *m, term *executable, term *node, work w)
{
    term *offset = pointer_over_targets(node, m->now.path, offset_of_target, NULL);
    term *cell = executable ? term_add(executable, offset) : node;
    if (!(node->flags & HAS_POINTER) && !executable)
        give_up(m, "a change to a graph that is not known");
    /* After an update from another graph, the node's work is in another cell. */
    else if (!(node->flags & HAS_POINTER) || term_is(load_cell(m, cell), 0))
        spoil(m, executable ? executable : node);
    else
        memory_store(m, cell, CELL_BYTES, keep_work(m, w));
}

void work_submit(machine *m, const call *c, work w)
{
    term *stream = c->stream ? c->stream : call_role(c, 'q');
    term *graph = call_role(c, 'g'), *node = call_role(c, 'k');
    w.name = api_name(m, c);
    if (graph) {
        term *cell = new_node(m, graph);
        memory_store(m, cell, CELL_BYTES, keep_work(m, w));
        memory_store(m, node, CELL_BYTES, cell);
    } else if (node) {
        replace_work(m, call_role(c, 'x'), node, w);
    } else if (stream) {
        enqueue(m, stream, w);
    } else {
        w.run(m, &w);
    }
}

static void forget_changes(machine *m, const slots *changed)
{
    VEC_EACH (s, *changed)
        memory_forget(m, s->object, "memory that a repeated node of a graph writes");
}

/* As any one of its runs: what it writes is unknown before and after. */
static void run_repeated(machine *m, const work *w)
{
    state before = m->now;
    uint32_t first_object = m->next_dynamic_id;
    slots changed = {0};
    m->probing++;
    w->run(m, w);
    m->probing--;
    memory_changes(m->now.memory, before.memory, first_object, &changed);
    m->now = before;
    m->alive = true;
    forget_changes(m, &changed);
    w->run(m, w);
    forget_changes(m, &changed);
    VEC_FREE(changed);
}

/* At the place where it was recorded, which is what a report should name. */
static void replay(machine *m, const work *w)
{
    activation *outer = m->frame, recorded = w->frame;
    LLVMValueRef instruction = m->instruction;
    m->frame = &recorded;
    m->instruction = w->instruction;
    m->depth++;
    if (w->is_repeated)
        run_repeated(m, w);
    else
        w->run(m, w);
    m->depth--;
    m->frame = outer;
    m->instruction = instruction;
}

static void run_unknown_nodes(machine *m)
{
    require_unknown(m, not_understood);
    forget_device_memory(m, "memory that a graph may write");
    if (m->graphs_free)
        maybe_free_device_memory(m, "memory that a graph may free");
}

static void run_node(machine *m, term *held)
{
    targets all = pointer_targets(held, m->now.path);
    VEC_EACH (t, all) {
        branch b;
        if ((!t->object && term_is(t->offset, 0)) || !branch_enter(m, t->guard, &b))
            continue;
        if (t->object && t->object->work && m->depth < NESTING_MAX)
            replay(m, t->object->work);
        else
            run_unknown_nodes(m);
        branch_leave(m, &b);
    }
    VEC_FREE(all);
}

void graph_run(machine *m, term *graph, bool backwards)
{
    term *is_understood = term_eq(load_cell(m, graph), term_const(0));
    branch b;
    if (branch_enter(m, term_not(is_understood), &b)) {
        run_unknown_nodes(m);
        branch_leave(m, &b);
    }
    /* Where nothing says that the graph is understood, no cell is worth a look. */
    if (!(graph->flags & HAS_POINTER))
        return;
    for (size_t i = 1, count = m->graph_nodes; i < count && m->alive; i++)
        run_node(m, load_cell(m, term_plus(graph, (backwards ? count - i : i) * CELL_BYTES)));
}

static void launch_graph(machine *m, const work *w)
{
    if (w->value[0]->flags & HAS_POINTER)
        graph_run(m, w->value[0], false);
    else
        run_unknown_nodes(m);
}

static term *copy_of(machine *m, term *graph)
{
    term *copy = handle_create(m);
    memory_copy(m, copy, graph, term_const(GRAPH_BYTES));
    return copy;
}

/* Roles: o receives a new handle, and G is a graph that is read. */

static term *run_create(machine *m, const call *c)
{
    term *graph = call_role(c, 'G');
    memory_store(m, call_role(c, 'o'), CELL_BYTES, graph ? copy_of(m, graph) : handle_create(m));
    return term_const(0);
}

static term *run_launch_graph(machine *m, const call *c)
{
    term *graph = call_role(c, 'G');
    graph = call_role(c, 'k') ? copy_of(m, graph) : graph;
    work_submit(m, c, (work){launch_graph, .value = &graph, .count = 1});
    return term_const(0);
}

/* The last argument receives the outcome, which starts with 0 for success. */
static term *run_update(machine *m, const call *c)
{
    memory_copy(m, call_role(c, 'x'), call_role(c, 'G'), term_const(GRAPH_BYTES));
    memory_store(m, c->arg[c->count - 1], sizeof(int), term_const(0));
    return term_const(0);
}

static term *run_add_idle_node(machine *m, const call *c)
{
    memory_store(m, call_role(c, 'k'), CELL_BYTES, new_node(m, call_role(c, 'g')));
    return term_const(0);
}

/* It changes the order of the nodes, or which of them run, in a way that is not followed. */
static term *run_rearrange(machine *m, const call *c)
{
    spoil(m, call_role(c, 'g'));
    return term_const(0);
}

/* Roles: f and t are arrays of nodes, and the last argument is their length. */
static term *run_add_dependencies(machine *m, const call *c)
{
    enum { EDGES_MAX = 256 };
    term *count = call_unsigned(c, c->count - 1);
    bool keeps_order = term_is_const(count) && count->value <= EDGES_MAX;
    for (wide i = 0; keeps_order && i < count->value; i++) {
        term *from = load_cell(m, term_plus(call_role(c, 'f'), i * CELL_BYTES));
        term *to = load_cell(m, term_plus(call_role(c, 't'), i * CELL_BYTES));
        keeps_order = term_is(term_lt(from, to), 1);
    }
    return keeps_order ? term_const(0) : run_rearrange(m, c);
}

/* One capture at a time is followed. */
static term *run_begin_capture(machine *m, const call *c)
{
    term *graph = call_role(c, 'g') ? call_role(c, 'g') : handle_create(m);
    term *other = load_cell(m, m->capture);
    if (other->flags & HAS_POINTER && !m->probing) {
        spoil(m, other);
        spoil(m, graph);
    }
    memory_store(m, m->capture, CELL_BYTES, graph);
    memory_store(m, stream_cell(m, call_role(c, 'q')), CELL_BYTES, graph);
    return term_const(0);
}

static term *run_end_capture(machine *m, const call *c)
{
    memory_store(m, call_role(c, 'o'), CELL_BYTES, load_cell(m, m->capture));
    memory_store(m, m->capture, CELL_BYTES, term_const(0));
    return term_const(0);
}

static term *run_is_capturing(machine *m, const call *c)
{
    term *captured = is_captured(m, stream_cell(m, call_role(c, 'q')));
    memory_store(m, call_role(c, 'o'), sizeof(int),
                 term_scale(term_flag(captured), cudaStreamCaptureStatusActive));
    return term_const(0);
}

/* An event that is recorded in a capture, and a stream that waits for it, join that capture. The
 * variant says whether it is the stream that follows. */
static term *run_join(machine *m, const call *c)
{
    term *stream = stream_cell(m, call_role(c, 'q')), *event = call_role(c, 'e');
    branch b;
    if (branch_enter(m, is_captured(m, c->variant ? event : stream), &b)) {
        memory_store(m, c->variant ? stream : event, CELL_BYTES, load_cell(m, m->capture));
        branch_leave(m, &b);
    }
    return term_const(0);
}

const model graph_models[] = {
    BOTH_APIS("StreamCreate", run_create, 0, "o"),
    BOTH_APIS("StreamCreateWithPriority", run_create, 0, "o"),
    BOTH_APIS("EventCreate", run_create, 0, "o"),
    {"cudaStreamCreateWithFlags", run_create, .roles = "o"},
    {"cudaEventCreateWithFlags", run_create, .roles = "o"},
    BOTH_APIS("EventRecord", run_join, false, "eq"),
    BOTH_APIS("EventRecordWithFlags", run_join, false, "eq"),
    BOTH_APIS("StreamWaitEvent", run_join, true, "qe"),
    BOTH_APIS("StreamBeginCapture", run_begin_capture, 0, "q"),
    BOTH_APIS("StreamBeginCaptureToGraph", run_begin_capture, 0, "qg"),
    BOTH_APIS("StreamEndCapture", run_end_capture, 0, "qo"),
    BOTH_APIS("StreamIsCapturing", run_is_capturing, 0, "qo"),

    BOTH_APIS("GraphCreate", run_create, 0, "o"),
    BOTH_APIS("GraphClone", run_create, 0, "oG"),
    {"cudaGraphInstantiate", run_create, .roles = "oG"},
    BOTH_APIS("GraphInstantiateWithFlags", run_create, 0, "oG"),
    BOTH_APIS("GraphInstantiateWithParams", run_create, 0, "oG"),
    BOTH_APIS("GraphLaunch", run_launch_graph, 0, "Gq"),
    BOTH_APIS("GraphExecUpdate", run_update, 0, "xG-"),
    BOTH_APIS("GraphAddChildGraphNode", run_launch_graph, 0, "kg--G"),
    BOTH_APIS("GraphExecChildGraphNodeSetParams", run_launch_graph, 0, "xkG"),
    BOTH_APIS("GraphAddEmptyNode", run_add_idle_node, 0, "kg"),
    BOTH_APIS("GraphAddEventRecordNode", run_add_idle_node, 0, "kg"),
    BOTH_APIS("GraphAddEventWaitNode", run_add_idle_node, 0, "kg"),
    BOTH_APIS("GraphAddDependencies", run_add_dependencies, 0, "gft"),
    BOTH_APIS("GraphRemoveDependencies", run_rearrange, 0, "g"),
    BOTH_APIS("GraphNodeSetEnabled", run_rearrange, 0, "g"),
    {NULL},
};
