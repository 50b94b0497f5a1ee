/* A pointer's bounds cross a call with it, in room that is added at the end of its parameter or
 * result. So an access in a callee is held to the object that the caller meant, and needs no
 * look-up.
 *
 *     .func clear(.param .b64 row)    becomes    .func clear(.param .align 8 .b8 row[8 + 24])
 *
 * Only words whose bounds some check needs are carried. All functions whose addresses are taken
 * share one convention with all indirect calls, since any of these may reach any of those. */
#include "instrument/bounds/checker.h"

#include "analysis/calls.h"

enum { CARRIED_BYTES = 24, MAX_CARRIED_WORDS = 32 };

/* A call, or a store of a result; and the root of the pointer that it gives, or NULL. */
typedef struct {
    checker *k;
    ptx_instr *instr;
    const root *root;
} crossing;

typedef struct carried_word {
    const struct convention *convention;
    int index; /* of a parameter; or RESULT_INDEX */
    int64_t offset_bytes;
    VEC(crossing) sources;
    bool may_lack_bounds; /* some source has no root, so the receiver has to look it up */
} carried_word;

typedef struct convention {
    VEC(checker *) bodies;
    VEC(ptx_function *) signatures; /* those of the bodies, and the prototypes */
    VEC(crossing) calls;
    VEC(carried_word *) words;
    size_t settled_count;
    bool is_fixed; /* some parameter is in a register, or shared between calls */
} convention;

/* ---- Who calls whom ---- */

static convention *indirect_convention(const bounds_plan *plan)
{
    return plan->conventions[plan->program->routines.count];
}

/* NULL for a function that has no body. */
static convention *convention_of_call(const bounds_plan *plan, const ptx_instr *call)
{
    if (call->operands[CALL_CALLEE].kind != OPND_SYMBOL)
        return indirect_convention(plan);
    int callee = callee_of(plan->program, call);
    return callee < 0 ? NULL : plan->conventions[callee];
}

static void add_signature(arena *mem, convention *c, ptx_function *f)
{
    VEC_PUSH(mem, c->signatures, f);
    c->is_fixed |=
        f->results.count > 1 || (f->results.count && f->results.at[0]->space == SPACE_REG);
    VEC_EACH (param, f->params)
        c->is_fixed |= (*param)->space == SPACE_REG;
}

static void add_call(checker *k, convention *c, ptx_instr *call)
{
    VEC_PUSH(k->mem, c->calls, (crossing){.k = k, .instr = call});
    uint32_t declared = 0;
    for (const ptx_instr *at = call; (at = preparation_before(at));)
        declared += ptx_opcode(at) == OP_DECLARE;
    c->is_fixed |=
        declared != call->operands[CALL_RESULTS].count + call->operands[CALL_ARGUMENTS].count;
}

static void add_members(checker *k)
{
    convention *own = k->plan->conventions[k->number];
    VEC_PUSH(k->mem, own->bodies, k);
    add_signature(k->mem, own, k->routine->f);
    own->is_fixed |= k->routine->f->is_kernel;
    PTX_EACH_INSTR (instr, k->routine->f) {
        if (ptx_opcode(instr) == OP_PROTOTYPE)
            add_signature(k->mem, indirect_convention(k->plan), instr->operands->symbol->function);
        else if (ptx_opcode(instr) == OP_CALL && convention_of_call(k->plan, instr))
            add_call(k, convention_of_call(k->plan, instr), instr);
    }
}

void find_conventions(bounds_plan *plan)
{
    arena *mem = plan->program->module->mem;
    size_t count = plan->program->routines.count;
    plan->conventions = ARENA_ARRAY(mem, convention *, count + 1);
    plan->conventions[count] = ARENA_NEW(mem, convention);
    for (size_t i = 0; i < count; i++) {
        const ptx_function *f = plan->program->routines.at[i]->f;
        plan->conventions[i] = f->is_address_taken && !f->is_kernel ? indirect_convention(plan)
                                                                    : ARENA_NEW(mem, convention);
    }
    VEC_EACH (k, plan->checkers)
        add_members(k);
}

/* ---- Which words ---- */

static const carried_word *carry(arena *mem, convention *c, int index, int64_t offset_bytes)
{
    if (!c || c->is_fixed)
        return NULL;
    VEC_EACH (word, c->words)
        if ((*word)->index == index && (*word)->offset_bytes == offset_bytes)
            return *word;
    if (c->words.count == MAX_CARRIED_WORDS)
        return NULL;
    carried_word word = {.convention = c, .index = index, .offset_bytes = offset_bytes};
    VEC_PUSH(mem, c->words, arena_copy(mem, &word, sizeof word));
    return VEC_LAST(c->words);
}

bool demand_from_call(checker *k, const root *r)
{
    const ptx_instr *load = ssa_definition(r->value), *call = call_of_result(load);
    const ptx_symbol *variable = parameter_accessed(load, OP_LD);
    if (!variable)
        return false;
    int64_t offset_bytes = load->operands[1].value + (int64_t)POINTER_BYTES * r->value->lane;
    const carried_word **word = &k->roots[r->id].carried;
    if (call)
        *word = carry(k->mem, convention_of_call(k->plan, call), RESULT_INDEX, offset_bytes);
    for (size_t i = 0; i < k->routine->f->params.count; i++)
        if (k->routine->f->params.at[i] == variable && k->routine->is_only_loaded[i])
            *word = carry(k->mem, k->plan->conventions[k->number], (int)i, offset_bytes);
    return *word;
}

static bool has_room(const ptx_symbol *variable)
{
    return variable && ptx_symbol_size(variable) >= POINTER_BYTES;
}

static ptx_symbol *variable_of_signature(const ptx_function *f, int index)
{
    if (index == RESULT_INDEX)
        return f->results.count ? f->results.at[0] : NULL;
    return (size_t)index < f->params.count ? f->params.at[index] : NULL;
}

/* `value` is NULL if the word is written in pieces. */
static void add_source(carried_word *word, crossing source, const ptx_operand *value)
{
    bool is_number =
        value && (value->kind != OPND_REG || !ptx_type_is_integer(value->symbol->type));
    source.root = value && !is_number ? root_of_operand(&source.k->routine->roots, value) : NULL;
    VEC_PUSH(source.k->mem, word->sources, source);
    demand_bounds(source.k, source.root);
    if (!source.root && !is_number)
        word->may_lack_bounds = source.k->plan->has_frames = true;
}

/* All else in a function's frame is in its variables. */
static bool has_unnamed_stack(const routine *r)
{
    for (size_t i = 0; i < r->f->params.count; i++)
        if (!r->is_only_loaded[i])
            return true;
    VEC_EACH (object, r->roots.all)
        if ((*object)->kind == ROOT_ALLOCA)
            return true;
    return false;
}

static void find_returns(carried_word *word, checker *k, byte_range bytes)
{
    const ptx_symbol *result = variable_of_signature(k->routine->f, RESULT_INDEX);
    bool may_be_unnamed = has_unnamed_stack(k->routine);
    PTX_EACH_INSTR (instr, k->routine->f)
        if (has_room(result) && parameter_accessed(instr, OP_ST) == result &&
            store_overlaps(instr, instr->operands->value, bytes))
            add_source(word, (crossing){.k = k, .instr = instr},
                       may_be_unnamed ? NULL
                                      : stored_operand(instr, instr->operands->value, bytes));
}

static void find_sources(const convention *c, carried_word *word)
{
    byte_range bytes = {word->offset_bytes, POINTER_BYTES};
    if (word->index == RESULT_INDEX) {
        VEC_EACH (k, c->bodies)
            find_returns(word, *k, bytes);
        return;
    }
    VEC_EACH (call, c->calls)
        if (has_room(variable_of_call(call->instr, word->index)))
            add_source(word, *call, passed_operand(call->instr, word->index, bytes));
}

void settle_demands(bounds_plan *plan)
{
    for (bool has_new = true; has_new;) {
        has_new = false;
        for (size_t i = 0; i <= plan->program->routines.count; i++) {
            convention *c = plan->conventions[i];
            has_new |= c->settled_count < c->words.count;
            while (c->settled_count < c->words.count)
                find_sources(c, c->words.at[c->settled_count++]);
        }
    }
}

/* ---- Emitting ---- */

static void add_room(ptx_symbol *variable)
{
    if (!has_room(variable))
        return;
    variable->align_bytes = MAX(ptx_symbol_alignment(variable), POINTER_BYTES);
    variable->length = ALIGN_UP(ptx_symbol_size(variable), POINTER_BYTES) + CARRIED_BYTES;
    variable->type = TY_B8;
    variable->vector = 1;
    variable->is_array = true;
}

/* The address of one field of a word's bounds, once all room has been added. */
static ir_val place_of(ir_builder *b, const carried_word *word, ptx_symbol *variable, size_t field)
{
    int64_t at = (int64_t)ptx_symbol_size(variable);
    for (size_t i = word->convention->words.count; i--;) {
        const carried_word *later = word->convention->words.at[i];
        at -= later->index == word->index ? CARRIED_BYTES : 0;
        if (later == word)
            break;
    }
    return ir_address(b, ir_symbol(variable), at + (int64_t)field);
}

/* An object in the frame of the function that returns is dead to its caller. */
static ir_bounds end_own_frame(const checker *k, ir_builder *b, ir_bounds object)
{
    ir_val is_own = IR_NONE;
    VEC_EACH (v, k->routine->f->variables) {
        if ((*v)->space != SPACE_LOCAL || *v == k->frame_variable)
            continue;
        ir_val start = generic_address(b, ir_symbol(*v), SPACE_LOCAL);
        ir_val offset = IR_OP(b, TY_B64, "sub.s64", object.lo, start);
        ir_val size = ir_imm((int64_t)ptx_symbol_size(*v));
        is_own = ir_or(b, is_own, IR_OP(b, TY_PRED, "setp.lt.u64", offset, size));
    }
    if (!is_own.kind)
        return object;
    ir_bounds ended = {.info = object.info};
    ended.lo = IR_OP(b, TY_B64, "selp.b64", object.hi, object.lo, is_own);
    ended.hi = IR_OP(b, TY_B64, "selp.b64", object.lo, object.hi, is_own);
    return ended;
}

static void emit_source(const carried_word *word, crossing source)
{
    bool is_result = word->index == RESULT_INDEX;
    ptx_symbol *variable = is_result ? parameter_accessed(source.instr, OP_ST)
                                     : variable_of_call(source.instr, word->index);
    ir_builder b = is_result ? builder_after(source.k->w, source.instr)
                             : builder_before(source.k->w, source.instr);
    ir_bounds object = bounds_of_root(source.k, &b, source.root);
    if (is_result && source.root)
        object = end_own_frame(source.k, &b, object);
    IR_EMIT(&b, "st.param.b64", place_of(&b, word, variable, offsetof(bounds, lo)), object.lo);
    IR_EMIT(&b, "st.param.b64", place_of(&b, word, variable, offsetof(bounds, hi)), object.hi);
    IR_EMIT(&b, "st.param.b32", place_of(&b, word, variable, offsetof(bounds, info)), object.info);
}

static void widen_convention(const convention *c)
{
    VEC_EACH (word, c->words) {
        VEC_EACH (f, c->signatures)
            add_room(variable_of_signature(*f, (*word)->index));
        VEC_EACH (call, c->calls)
            add_room(variable_of_call(call->instr, (*word)->index));
    }
}

static void emit_sources(const convention *c)
{
    VEC_EACH (word, c->words)
        VEC_EACH (source, (*word)->sources)
            emit_source(*word, *source);
}

static void for_each_convention(const bounds_plan *plan, void (*apply)(const convention *c))
{
    for (size_t i = 0; i < plan->program->routines.count; i++)
        if (plan->conventions[i] != indirect_convention(plan))
            apply(plan->conventions[i]);
    apply(indirect_convention(plan));
}

void add_room_for_bounds(bounds_plan *plan)
{
    for_each_convention(plan, widen_convention);
}

void emit_passed_bounds(bounds_plan *plan)
{
    for_each_convention(plan, emit_sources);
}

void emit_received_bounds(checker *k, const root *r, ir_bounds to)
{
    const carried_word *word = k->roots[r->id].carried;
    ptx_symbol *variable = parameter_accessed(r->value->instr, OP_LD);
    ir_builder b = builder_after(k->w, r->value->instr);
    IR_EMIT(&b, "ld.param.b64", to.lo, place_of(&b, word, variable, offsetof(bounds, lo)));
    IR_EMIT(&b, "ld.param.b64", to.hi, place_of(&b, word, variable, offsetof(bounds, hi)));
    IR_EMIT(&b, "ld.param.b32", to.info, place_of(&b, word, variable, offsetof(bounds, info)));
    if (word->may_lack_bounds)
        emit_look_up(k, r, to, IR_OP(&b, TY_PRED, "setp.ne.b64", to.lo, ir_imm(0)));
}
