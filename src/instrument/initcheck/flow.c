/* What each instruction does with a taint, and a worklist over registers that follows from it. */
#include "instrument/initcheck/flow.h"

#include "analysis/calls.h"

/* Each deferred use costs a branch, and four registers for as long as its result lives. */
enum { MAX_DEFERRED_FLOATS = 512 };

#define OPERAND(n) (1U << (n))
#define OPERANDS_FROM(n) (~0U << (n))

bool can_be_tainted(const ptx_operand *x)
{
    if (x->kind != OPND_REG || x->name || x->symbol->vector > 1)
        return false;
    unsigned bits = ptx_type_bits(x->symbol->type);
    return bits == 1 || bits == 16 || bits == 32 || bits == 64;
}

static flow moves(uint32_t moved, uint32_t used)
{
    return (flow){FLOW_MOVES, moved, used};
}

static flow flow_of_conversion(const ptx_instr *instr)
{
    const ptx_type *types = instr->name->types;
    if (!ptx_type_is_integer(types[0]) || !ptx_type_is_integer(types[1]) || ptx_has(instr, "sat") ||
        ptx_has(instr, "pack"))
        return (flow){FLOW_COMPUTES, .used = OPERANDS_FROM(1)};
    unsigned kept_bits = MIN(ptx_type_bits(types[0]), ptx_type_bits(types[1]));
    const ptx_operand *from = &instr->operands[1];
    return (flow){FLOW_MOVES, OPERAND(1),
                  .keeps_all =
                      can_be_tainted(from) && kept_bits >= ptx_type_bits(from->symbol->type)};
}

static uint32_t address_operands(const ptx_instr *instr)
{
    uint32_t mask = 0;
    for (uint32_t i = 0; i < MIN(instr->operand_count, 32U); i++)
        mask |= instr->operands[i].kind == OPND_ADDRESS ? OPERAND(i) : 0;
    return mask;
}

/* Programs set bits, and swap bytes, in words whose other bits are unwritten. */
static flow flow_of_atomic(const ptx_instr *instr)
{
    bool is_bitwise = ptx_has(instr, "cas") || ptx_has(instr, "exch") || ptx_has(instr, "and") ||
                      ptx_has(instr, "or");
    uint32_t inputs = OPERANDS_FROM(ptx_opcode(instr) == OP_ATOM);
    return (flow){.demanded = is_bitwise ? address_operands(instr) : inputs};
}

flow flow_of(const ptx_instr *instr)
{
    if (!instr->name->is_understood || (instr->name->traits & OP_HINTS))
        return (flow){0};
    switch (ptx_opcode(instr)) {
    case OP_MOV:
        return (flow){FLOW_MOVES, OPERAND(1), .keeps_all = !instr->operands[0].count};
    case OP_NOT:
    case OP_CVTA:
        return (flow){FLOW_COPIES, OPERAND(1), .keeps_all = true};
    case OP_CVT:
        return flow_of_conversion(instr);
    case OP_SHL:
    case OP_SHR:
    case OP_BFE:
    case OP_BREV:
    case OP_SZEXT:
        return moves(OPERAND(1), OPERANDS_FROM(2));
    case OP_SELP:
    case OP_PRMT:
    case OP_SHF:
    case OP_BFI:
        return moves(OPERAND(1) | OPERAND(2), OPERANDS_FROM(3));
    case OP_SHFL:
        return (flow){FLOW_MOVES, OPERAND(1), .demanded = OPERANDS_FROM(2)};
    case OP_AND:
    case OP_OR:
        return (flow){FLOW_MASKS, OPERAND(1) | OPERAND(2)};
    case OP_ADDC:
    case OP_SUBC:
    case OP_MADC:
        return (flow){FLOW_COMPUTES, .used = OPERANDS_FROM(1)};
    case OP_LD:
    case OP_LDU:
        return (flow){FLOW_LOADS, .demanded = OPERAND(1)};
    case OP_ST:
        return (flow){FLOW_STORES, OPERAND(1), .demanded = OPERAND(0)};
    case OP_ATOM:
    case OP_RED:
        return flow_of_atomic(instr);
    case OP_VOTE:
    case OP_MATCH:
    case OP_REDUX:
    case OP_BAR_RED:
    case OP_BAR_CTA_RED:
    case OP_BARRIER_RED:
    case OP_BARRIER_CTA_RED:
        return (flow){.demanded = OPERANDS_FROM(1)};
    case OP_BRX:
        return (flow){.demanded = OPERAND(0)};
    default:
        if ((ptx_ops[ptx_opcode(instr)].traits & OP_PURE))
            return (flow){FLOW_COMPUTES, .used = OPERANDS_FROM(1)};
        return (flow){.demanded = address_operands(instr)};
    }
}

ptx_instr *call_of_argument(const ptx_instr *instr, const ptx_symbol *variable, uint32_t *index)
{
    ptx_instr *call = instr->next;
    while (call && (ptx_opcode(call) != OP_CALL || !call->origin))
        call = call->next;
    for (*index = 0; call && *index < call->operands[CALL_ARGUMENTS].count; ++*index)
        if (variable_of_call(call, (int)*index) == variable)
            return call;
    return NULL;
}

/* ---- The worklist ---- */

typedef VEC(ptx_instr *) instr_list;

typedef struct {
    const routine *routine;
    routine_flow *out;
    const bool *is_certain;
    instr_list *readers;            /* by register */
    instr_list results, parameters; /* the loads of what calls return, and of what it is given */
    size_t deferred_floats;
} follower;

typedef struct {
    follower *in;
    ptx_instr *instr;
} task;

typedef struct {
    arena *mem;
    const program *program;
    program_flow *out;
    follower *followers;
    VEC(task) tasks;
    bool uses_floats_at_once;
} analysis;

static void taint_results(analysis *a, follower *in, ptx_instr *instr)
{
    EACH_PART (x, instr->operands) {
        if (!can_be_tainted(x) || in->out->is_tainted[x->symbol->index])
            continue;
        in->out->is_tainted[x->symbol->index] = true;
        VEC_EACH (reader, in->readers[x->symbol->index])
            VEC_PUSH(a->mem, a->tasks, ((task){in, *reader}));
    }
}

static bool any_is_tainted(const follower *in, ptx_instr *instr, uint32_t operands)
{
    EACH_CHOSEN (x, instr, operands)
        if (can_be_tainted(x) && in->out->is_tainted[x->symbol->index])
            return true;
    return false;
}

static bool may_call(const ptx_instr *call, const follower *callee)
{
    if (call->operands[CALL_CALLEE].kind == OPND_REG)
        return callee->routine->f->is_address_taken;
    return call->operands[CALL_CALLEE].symbol->function == callee->routine->f;
}

static void pass_to(analysis *a, follower *callee)
{
    if (callee->out->takes_taints)
        return;
    a->out->crosses_calls = callee->out->takes_taints = true;
    VEC_EACH (load, callee->parameters)
        taint_results(a, callee, *load);
}

static void return_from(analysis *a, follower *callee)
{
    if (callee->out->returns_taints)
        return;
    a->out->crosses_calls = callee->out->returns_taints = true;
    for (follower *in = a->followers; in < a->followers + a->program->routines.count; in++)
        VEC_EACH (load, in->results)
            if (may_call(call_of_result(*load), callee))
                taint_results(a, in, *load);
}

static void follow_store(analysis *a, follower *in, ptx_instr *store)
{
    const ptx_symbol *variable = parameter_accessed(store, OP_ST);
    const ptx_function *f = in->routine->f;
    const site *s = in->out->sites[store->index];
    uint32_t index;
    if (s)
        a->out->stores_taint[s->id] = true;
    if (variable && f->results.count && variable == f->results.at[0])
        return_from(a, in);
    const ptx_instr *call = variable ? call_of_argument(store, variable, &index) : NULL;
    for (size_t i = 0; call && i < a->program->routines.count; i++)
        if (may_call(call, &a->followers[i]))
            pass_to(a, &a->followers[i]);
}

static bool is_float(const ptx_instr *instr)
{
    return ptx_opcode(instr) != OP_SETP && ptx_opcode(instr) != OP_SELP &&
           ptx_type_classify(instr->name->types[0]) == CLASS_FLOAT;
}

/* A comparison of integers may be decided by their written bits. */
static bool must_defer(const analysis *a, const follower *in, const ptx_instr *instr)
{
    if (ptx_opcode(instr) == OP_SETP && ptx_type_is_integer(instr->name->types[0]))
        return true;
    return !in->is_certain[instr->index] && !(a->uses_floats_at_once && is_float(instr));
}

static void follow(analysis *a, follower *in, ptx_instr *instr)
{
    flow how = flow_of(instr);
    bool *is_deferred = &in->out->is_deferred[instr->index];
    if (!*is_deferred && any_is_tainted(in, instr, how.used) && must_defer(a, in, instr)) {
        *is_deferred = true;
        in->deferred_floats += is_float(instr);
        taint_results(a, in, instr);
    }
    if (any_is_tainted(in, instr, how.moved))
        (how.kind == FLOW_STORES ? follow_store : taint_results)(a, in, instr);
    a->out->loses_taints |= ptx_opcode(instr) == OP_MMA || ptx_opcode(instr) == OP_WMMA_MMA ||
                            ptx_opcode(instr) == OP_WGMMA_MMA;
}

static bool is_own_parameter(const ptx_function *f, const ptx_symbol *variable)
{
    VEC_EACH (parameter, f->params)
        if (*parameter == variable)
            return !f->is_kernel;
    return false;
}

static void list_readers(arena *mem, follower *in)
{
    const routine *r = in->routine;
    in->readers = ARENA_ARRAY(mem, instr_list, r->f->registers.count);
    PTX_EACH_INSTR (instr, r->f) {
        if (!r->cfg.block_of[instr->index])
            continue;
        EACH_CHOSEN (x, instr, OPERANDS_FROM(1))
            if (can_be_tainted(x))
                VEC_PUSH(mem, in->readers[x->symbol->index], instr);
        if (is_own_parameter(r->f, parameter_accessed(instr, OP_LD)))
            VEC_PUSH(mem, in->parameters, instr);
        else if (call_of_result(instr))
            VEC_PUSH(mem, in->results, instr);
    }
}

static void start_routine(analysis *a, follower *in)
{
    const routine *r = in->routine;
    in->deferred_floats = 0;
    *in->out =
        (routine_flow){r->f->registers.count, ARENA_ARRAY(a->mem, bool, r->f->registers.count),
                       ARENA_ARRAY(a->mem, bool, r->cfg.instr_count),
                       ARENA_ARRAY(a->mem, const site *, r->cfg.instr_count)};
    VEC_EACH (s, r->sites)
        if (!in->out->sites[s->instr->index])
            in->out->sites[s->instr->index] = s;
}

/* The word around a byte, on which libraries build atomics, may be unwritten in its other bytes. */
static void start_at(analysis *a, follower *in, const site *s)
{
    ptx_op op = ptx_opcode(s->instr);
    if (flow_of(s->instr).kind == FLOW_LOADS && !s->rounding)
        taint_results(a, in, s->instr);
    else if (op == OP_CP_ASYNC || op == OP_CP_BULK)
        a->out->stores_taint[in->out->sites[s->instr->index]->id] = true;
    else if (op == OP_LDMATRIX || op == OP_WMMA_LOAD || op == OP_WGMMA_MMA)
        a->out->loses_taints = true;
}

/* Returns whether it has deferred no more than a twin can bear. */
static bool follow_all(analysis *a, const uint8_t *is_watched)
{
    const follower *end = a->followers + a->program->routines.count;
    *a->out = (program_flow){a->out->routines, ARENA_ARRAY(a->mem, bool, a->program->site_count)};
    for (follower *in = a->followers; in < end; in++)
        start_routine(a, in);
    for (follower *in = a->followers; in < end; in++)
        VEC_EACH (s, in->routine->sites)
            if (is_watched[s->id] && s->role == ADDR_READ)
                start_at(a, in, s);
    while (a->tasks.count) {
        task next = VEC_POP(a->tasks);
        follow(a, next.in, next.instr);
    }
    for (const follower *in = a->followers; in < end; in++)
        if (in->deferred_floats > MAX_DEFERRED_FLOATS)
            return false;
    return true;
}

program_flow *flow_analyse(arena *mem, const program *p, const uint8_t *is_watched)
{
    analysis a = {mem, p, ARENA_NEW(mem, program_flow),
                  ARENA_ARRAY(mem, follower, p->routines.count)};
    a.out->routines = ARENA_ARRAY(mem, routine_flow, p->routines.count);
    for (size_t i = 0; i < p->routines.count; i++) {
        const routine *r = p->routines.at[i];
        a.followers[i] = (follower){r, &a.out->routines[i], find_certain_results(mem, r)};
        if (!a.followers[i].is_certain)
            return NULL;
        list_readers(mem, &a.followers[i]);
    }
    if (!follow_all(&a, is_watched)) {
        a.uses_floats_at_once = true;
        follow_all(&a, is_watched);
    }
    return a.out;
}
