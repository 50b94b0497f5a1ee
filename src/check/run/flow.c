/* Control flow: runs blocks in order, follows every branch, and merges states where they join. */
#include "check/run/machine.h"

#include <assert.h>

enum { CALL_DEPTH_MAX = 80 };

/* Two paths that parted last, so that their conditions are most likely to cancel. */
static size_t closest_pair(edges all, size_t *second)
{
    enum { NEIGHBOURS = 6 };
    size_t first = 0;
    unsigned best = 0;
    *second = 1;
    for (size_t i = 0; i < all.count; i++)
        for (size_t j = i + 1; j < all.count && j <= i + NEIGHBOURS; j++) {
            unsigned depth = path_depth(path_common(all.at[i].state.path, all.at[j].state.path));
            if (depth > best) {
                best = depth;
                first = i;
                *second = j;
            }
        }
    return first;
}

static edge merge_two(machine *m, edge a, edge b, size_t value_count)
{
    const path *common = path_common(a.state.path, b.state.path);
    term *took_a = path_since(a.state.path, common), *took_b = path_since(b.state.path, common);
    /* Where the paths parted on one condition, that alone tells them apart. */
    const path *fork = a.state.path;
    while (fork != common && fork->parent != common)
        fork = fork->parent;
    term *choice = took_a;
    if (fork != common && term_is(path_settle(b.state.path, fork->condition), 0))
        choice = fork->condition;
    edge merged = {a.to, .values = ARENA_ARRAY(m->mem, term *, value_count)};
    merged.state.path = path_extend(common, term_or(took_a, took_b), !m->launch);
    merged.state.memory = memory_merge(choice, a.state.memory, b.state.memory);
    for (size_t i = 0; i < value_count; i++)
        merged.values[i] = term_ite(choice, a.values[i], b.values[i]);
    return merged;
}

edge edges_merge(machine *m, edges all, size_t value_count)
{
    while (all.count > 1) {
        size_t second, first = closest_pair(all, &second);
        all.at[first] = merge_two(m, all.at[first], all.at[second], value_count);
        memmove(&all.at[second], &all.at[second + 1], (--all.count - second) * sizeof(edge));
    }
    edge merged = all.at[0];
    VEC_FREE(all);
    return merged;
}

bool branch_enter(machine *m, term *condition, branch *out)
{
    *out = (branch){m->now, path_settle(m->now.path, condition)};
    if (!m->alive || term_is(out->condition, 0))
        return false;
    m->now.path = path_extend(m->now.path, out->condition, false);
    return true;
}

void branch_leave(machine *m, const branch *b)
{
    if (term_is(b->condition, 1))
        return;
    state skipped = {path_extend(b->before.path, term_not(b->condition), false), b->before.memory};
    m->now = m->alive ? merge_two(m, (edge){.state = m->now}, (edge){.state = skipped}, 0).state
                      : skipped;
    m->alive = true;
}

static term *incoming_value(machine *m, LLVMValueRef phi, LLVMBasicBlockRef from)
{
    unsigned i = 0;
    while (LLVMGetIncomingBlock(phi, i) != from)
        i++;
    return value_of(m, LLVMGetIncomingValue(phi, i));
}

static void branch_to(machine *m, LLVMValueRef terminator, unsigned successor, term *condition,
                      edges *out)
{
    condition = path_settle(m->now.path, condition);
    if (term_is(condition, 0))
        return;
    block *to = cfg_block(m->frame->routine->graph, LLVMGetSuccessor(terminator, successor));
    bool tested = !m->launch && m->frame->routine->is_user_code;
    edge e = {to, {path_extend(m->now.path, condition, tested), m->now.memory}};
    e.values = to->phi_count ? ARENA_ARRAY(m->mem, term *, to->phi_count) : NULL;
    LLVMValueRef phi = LLVMGetFirstInstruction(to->ir);
    for (size_t i = 0; i < to->phi_count; i++, phi = LLVMGetNextInstruction(phi))
        e.values[i] = incoming_value(m, phi, LLVMGetInstructionParent(terminator));
    VEC_PUSH(NULL, *out, e);
}

/* As a chain of tests, so that the cases merge again without a trace. */
static void run_switch(machine *m, LLVMValueRef terminator, edges *out)
{
    LLVMValueRef subject = LLVMGetOperand(terminator, 0);
    term *value = term_wrap(value_of(m, subject), type_bits(LLVMTypeOf(subject)), true);
    for (unsigned i = 1; i < LLVMGetNumSuccessors(terminator); i++) {
        term *label = value_of(m, LLVMGetSwitchCaseValue(terminator, i));
        term *matches = path_settle(m->now.path, term_eq(value, label));
        branch_to(m, terminator, i, matches, out);
        if (term_is(matches, 1))
            return;
        m->now.path = path_extend(m->now.path, term_not(matches), false);
    }
    branch_to(m, terminator, 0, term_bool(true), out);
}

static void run_terminator(machine *m, LLVMValueRef terminator, edges *out)
{
    LLVMOpcode op = LLVMGetInstructionOpcode(terminator);
    if (op == LLVMRet) {
        edge e = {NULL, m->now, ARENA_NEW(m->mem, term *)};
        bool has_result = LLVMGetNumOperands(terminator) > 0;
        e.values[0] = has_result ? value_of(m, LLVMGetOperand(terminator, 0)) : term_const(0);
        VEC_PUSH(NULL, *out, e);
    } else if (op == LLVMSwitch) {
        run_switch(m, terminator, out);
    } else if (op == LLVMBr && LLVMIsConditional(terminator)) {
        term *taken = term_nonzero(value_of(m, LLVMGetCondition(terminator)));
        branch_to(m, terminator, 0, taken, out);
        branch_to(m, terminator, 1, term_not(taken), out);
    } else if (op == LLVMBr || op == LLVMInvoke) {
        branch_to(m, terminator, 0, term_bool(true), out);
    } else if (op == LLVMUnreachable || op == LLVMResume) {
        m->endings++;
    } else {
        require_unknown(m, "a computed jump");
    }
}

static void run_block(machine *m, edge entry, edges *out)
{
    m->now = entry.state;
    m->alive = true;
    size_t index = 0;
    assert(entry.values || !entry.to->phi_count);
    IR_EACH_INSTRUCTION (instruction, entry.to->ir) {
        if (index < entry.to->phi_count) {
            value_set(m, instruction, entry.values[index++]);
            continue;
        }
        m->instruction = instruction;
        m->time++;
        name_from_debug_records(m, instruction);
        bool is_last = LLVMIsATerminatorInst(instruction);
        if (!is_last || LLVMIsAInvokeInst(instruction))
            value_set(m, instruction, run_instruction(m, instruction));
        if (!m->alive)
            return;
        if (is_last)
            run_terminator(m, instruction, out);
    }
}

/* Removes and returns the edges to the earliest block. */
static edges take_earliest(edges *pending)
{
    block *first = pending->at[0].to;
    VEC_EACH (e, *pending)
        first = e->to->order < first->order ? e->to : first;
    edges taken = {0};
    size_t kept = 0;
    VEC_EACH (e, *pending) {
        if (e->to == first)
            VEC_PUSH(NULL, taken, *e);
        else
            pending->at[kept++] = *e;
    }
    pending->count = kept;
    return taken;
}

void run_region(machine *m, const loop *l, edge entry, edges *back, edges *out)
{
    edges pending = {0};
    for (edge next = entry;;) {
        edges leaving = {0};
        if (next.to->loop != l)
            run_loop(m, next.to->loop, next, &leaving);
        else
            run_block(m, next, &leaving);
        VEC_EACH (e, leaving) {
            bool stays = e->to && loop_contains(l, e->to);
            edges *queue = l && e->to == l->header ? back : stays ? &pending : out;
            VEC_PUSH(NULL, *queue, *e);
        }
        VEC_FREE(leaving);
        if (!pending.count)
            break;
        edges arriving = take_earliest(&pending);
        assert(arriving.count);
        next = edges_merge(m, arriving, arriving.at[0].to->phi_count);
    }
    VEC_FREE(pending);
}

LLVMTypeRef parameter_by_value(LLVMValueRef function, unsigned index)
{
    static const char by_value[] = "byval";
    unsigned kind = LLVMGetEnumAttributeKindForName(by_value, sizeof by_value - 1);
    LLVMAttributeRef attribute = LLVMGetEnumAttributeAtIndex(function, index + 1, kind);
    return attribute ? LLVMGetTypeAttributeValue(attribute) : NULL;
}

/* A by-value parameter is the callee's own copy. */
static term *bind_parameter(machine *m, unsigned index, term *argument)
{
    LLVMValueRef function = m->frame->routine->ir;
    LLVMTypeRef type = parameter_by_value(function, index);
    if (!type)
        return argument;
    term *size = term_const(type_bytes(m, type));
    object *copy = object_create(m, OBJECT_PARAMETER, size, content_uninitialised());
    copy->name = ir_name(LLVMGetParam(function, index));
    memory_copy(m, copy->address, argument, size);
    return copy->address;
}

static void bind_parameters(machine *m, term **arguments, size_t count)
{
    LLVMValueRef function = m->frame->routine->ir;
    for (unsigned i = 0; i < LLVMCountParams(function); i++) {
        LLVMValueRef parameter = LLVMGetParam(function, i);
        value_set(m, parameter,
                  i < count ? bind_parameter(m, i, arguments[i])
                            : unknown_value(m, LLVMTypeOf(parameter), "a missing argument", NULL));
    }
}

term *run_function(machine *m, routine *r, term **arguments, size_t count)
{
    if (!r->graph)
        r->graph = cfg_build(m->mem, r->ir);
    if (r->graph->is_irreducible || r->active > 1 || m->depth == CALL_DEPTH_MAX)
        return NULL;
    activation *outer = m->frame, callee = {r, .caller = outer ? site_here(m) : NULL};
    callee.values = heap_alloc((r->graph->value_count + 1) * sizeof(term *));
    LLVMValueRef call_instruction = m->instruction;
    m->frame = &callee;
    m->instruction = LLVMGetFirstInstruction(r->graph->blocks.at[0]->ir);
    r->active++, m->depth++;
    bind_parameters(m, arguments, count);
    edges returns = {0};
    run_region(m, NULL, (edge){r->graph->blocks.at[0], m->now}, NULL, &returns);
    term *result = term_const(0);
    m->alive = returns.count > 0;
    if (m->alive) {
        edge end = edges_merge(m, returns, 1);
        m->now = end.state;
        result = end.values[0];
        VEC_EACH (local, callee.locals)
            memory_release(m, *local, term_bool(true));
    }
    r->active--, m->depth--;
    VEC_FREE(callee.locals);
    free((void *)callee.values);
    m->frame = outer;
    m->instruction = call_instruction;
    return result;
}
