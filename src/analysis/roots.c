/* Traces each value to a sum of roots, with signs. Compilers rewrite `to + (p - from)` in any
 * order, so a difference has to be carried until it cancels. */
#include "analysis/roots.h"

enum { MAX_TERMS = 4, MAX_ROUNDS = 48, MAX_EXCHANGE_DISTANCE = 400 };

typedef struct {
    root *root;
    int sign;
} term;

/* No terms: a number. */
typedef struct {
    term terms[MAX_TERMS];
    unsigned count;
    bool is_mixed; /* holds pointers in a way that terms cannot say */
} root_sum;

typedef struct origin {
    root_sum sum, written; /* they differ for a guarded write */
    root *own, *merge;     /* roots made for this value, kept from one round to the next */
    bool is_known;
} origin;

typedef struct {
    arena *mem;
    const ssa *ssa;
    roots *out;
} tracer;

static const root_sum number = {0}, mixed = {.is_mixed = true};

static root *new_root(const tracer *t, root model)
{
    model.id = t->out->all.count;
    VEC_PUSH(t->mem, t->out->all, arena_copy(t->mem, &model, sizeof model));
    return VEC_LAST(t->out->all);
}

static root_sum just(root *r)
{
    return (root_sum){.terms = {{r, 1}}, .count = 1};
}

typedef struct {
    uint64_t kind, symbol, offset_bytes;
} fixed_key;

static root *find_fixed(const roots *r, const fixed_key *key)
{
    return strmap_get(&r->fixed, (str){(const char *)key, sizeof *key});
}

static root *fixed_root(const tracer *t, root_kind kind, ptx_symbol *symbol, uint64_t offset_bytes)
{
    fixed_key key = {kind, (uintptr_t)symbol, offset_bytes};
    root *r = find_fixed(t->out, &key);
    if (r)
        return r;
    r = new_root(t, (root){.kind = kind, .symbol = symbol, .offset_bytes = offset_bytes});
    r->is_certain = symbol != NULL;
    r->size_bytes = symbol ? ptx_symbol_size(symbol) - offset_bytes : 0;
    strmap_put(t->mem, &t->out->fixed, (str){arena_copy(t->mem, &key, sizeof key), sizeof key}, r);
    return r;
}

static root_sum own_root(const tracer *t, const ssa_value *v, root_kind kind)
{
    origin *o = &t->out->origins[v->id];
    if (!o->own)
        o->own = new_root(t, (root){.kind = kind, .value = v, .is_certain = kind != ROOT_LOADED});
    return just(o->own);
}

static root_sum add_sums(root_sum a, root_sum b, int sign)
{
    for (unsigned i = 0; i < b.count; i++) {
        unsigned at = 0;
        while (at < a.count && a.terms[at].root != b.terms[i].root)
            at++;
        if (at == MAX_TERMS)
            return mixed;
        if (at == a.count)
            a.terms[a.count++] = (term){b.terms[i].root, 0};
        a.terms[at].sign += sign * b.terms[i].sign;
        if (!a.terms[at].sign)
            a.terms[at] = a.terms[--a.count];
    }
    return a.is_mixed || b.is_mixed ? mixed : a;
}

static bool is_number(root_sum s)
{
    return !s.count && !s.is_mixed;
}

static bool sums_equal(root_sum a, root_sum b)
{
    return (a.is_mixed && b.is_mixed) || is_number(add_sums(a, b, -1));
}

static root_sum certain_part(root_sum s)
{
    unsigned kept = 0;
    for (unsigned i = 0; i < s.count; i++)
        if (s.terms[i].root->is_certain)
            s.terms[kept++] = s.terms[i];
    s.count = kept;
    return s;
}

static root_sum sum_of(const tracer *t, const ptx_operand *x)
{
    if (x->kind == OPND_SYMBOL && x->symbol->kind == SYM_VARIABLE)
        return just(fixed_root(t, ROOT_VARIABLE, x->symbol, 0));
    const ssa_value *v = ssa_of(t->ssa, x);
    return v ? t->out->origins[v->id].sum : number;
}

static root_sum trace_add(const tracer *t, const ptx_operand *x)
{
    ptx_symbol *frame = frame_at(t->ssa, &x[1]);
    if (frame && x[2].kind == OPND_INT && (uint64_t)x[2].value < ptx_symbol_size(frame))
        return just(fixed_root(t, ROOT_STACK, frame, x[2].value));
    return add_sums(sum_of(t, &x[1]), sum_of(t, &x[2]), 1);
}

/* A mask that keeps the high bits aligns a pointer, and any other extracts a number. */
static root_sum trace_and(const tracer *t, const ptx_instr *instr)
{
    const ptx_operand *x = instr->operands;
    root_sum a = sum_of(t, &x[1]), b = sum_of(t, &x[2]);
    if (x[2].kind != OPND_INT)
        return is_number(certain_part(a)) && is_number(certain_part(b)) ? number : mixed;
    uint64_t high = ptx_type_bits(instr->name->types[0]) == 64 ? 0xffffff000000 : 0xffff0000;
    return (x[2].value & high) == high ? a : number;
}

static root_sum trace_bitwise(const tracer *t, const ptx_operand *x)
{
    root_sum a = sum_of(t, &x[1]), b = sum_of(t, &x[2]);
    if (is_number(a) || is_number(b))
        return is_number(a) ? b : a;
    return is_number(certain_part(a)) && is_number(certain_part(b)) ? number : mixed;
}

static root_sum trace_conversion(const tracer *t, const ptx_instr *instr)
{
    root_sum from = sum_of(t, &instr->operands[1]);
    if (ptx_opcode(instr) == OP_CVT)
        return ptx_type_is_integer(instr->name->types[1]) &&
                       ptx_type_bits(instr->name->types[1]) >= 32
                   ? certain_part(from)
                   : number;
    if (from.count == 1 && from.terms[0].sign == 1)
        from.terms[0].root->is_certain = true;
    return from;
}

static bool is_barrier(const ptx_instr *instr)
{
    return ptx_opcode(instr) == OP_BAR || ptx_opcode(instr) == OP_BARRIER;
}

/* The one argument that all of a store's 64-bit values come from; or NULL. */
static root *root_of_stored(const tracer *t, const ptx_instr *store)
{
    const ptx_operand *stored = &store->operands[1];
    root *common = NULL;
    if (ptx_opcode(store) != OP_ST || ptx_type_bits(store->name->types[0]) != 64)
        return NULL;
    for (uint32_t i = 0; i < MAX(stored->count, 1); i++) {
        root_sum s = sum_of(t, stored->count ? &stored->items[i] : stored);
        if (s.count != 1 || s.terms[0].sign != 1 || s.terms[0].root->kind != ROOT_ARGUMENT ||
            (common && common != s.terms[0].root))
            return NULL;
        common = s.terms[0].root;
    }
    return common;
}

/* Triton changes the layout of a tile of addresses by storing it in its one shared variable, and
 * loading it after a barrier. Such a load has the root of the stores since the barrier before. */
static root *root_passed_through_shared(const tracer *t, const ssa_value *v)
{
    root_sum place = sum_of(t, v->instr->operands[1].items);
    const ptx_symbol *variable = place.count == 1 ? place.terms[0].root->symbol : NULL;
    if (!variable || !text_is(variable->name, "global_smem") ||
        !ptx_function_directive(v->reg->owner, "reqntid"))
        return NULL;
    root *common = NULL;
    unsigned barriers = 0, left = MAX_EXCHANGE_DISTANCE;
    for (const ptx_instr *at = v->instr; at != v->block->first && barriers < 2;) {
        at = at->prev;
        barriers += is_barrier(at);
        bool writes_shared = at->name->spaces[0] == SPACE_SHARED && (at->name->traits & OP_ORDERS);
        root *stored = writes_shared && barriers ? root_of_stored(t, at) : NULL;
        if (!--left || (writes_shared && (!stored || (common && common != stored))))
            return NULL;
        common = writes_shared ? stored : common;
    }
    return common;
}

static root_sum trace_load(const tracer *t, const ssa_value *v)
{
    uint32_t offset_bytes;
    if (ptx_type_bits(v->instr->name->types[0]) != 64)
        return number;
    if (argument_offset(t->ssa, v->instr, v->lane, &offset_bytes))
        return just(fixed_root(t, ROOT_ARGUMENT, NULL, offset_bytes));
    root *passed = ptx_opcode(v->instr) == OP_LD ? root_passed_through_shared(t, v) : NULL;
    return passed ? just(passed) : own_root(t, v, ROOT_LOADED);
}

static void note_subtracted(root_sum s)
{
    for (unsigned i = 0; i < s.count; i++)
        s.terms[i].root->is_subtracted |= s.terms[i].sign < 0;
}

static root_sum merge(const tracer *t, const ssa_value *v, root_sum so_far, root_sum input)
{
    origin *o = &t->out->origins[v->id];
    if (!o->merge && sums_equal(so_far, input))
        return so_far;
    if (!o->merge)
        o->merge = new_root(t, (root){.kind = ROOT_MERGE, .value = v});
    note_subtracted(so_far);
    note_subtracted(input);
    root_sum both[] = {certain_part(so_far), certain_part(input)};
    for (int side = 0; side < 2; side++) {
        if (both[side].is_mixed || both[side].count > 1 ||
            (both[side].count && both[side].terms[0].sign != 1))
            return mixed;
        o->merge->is_certain |= both[side].count;
    }
    return just(o->merge);
}

/* For a choice that cannot be followed at run time, and so makes no merge. */
static root_sum common_sum(root_sum a, root_sum b)
{
    if (sums_equal(a, b))
        return a;
    return is_number(certain_part(a)) && is_number(certain_part(b)) ? number : mixed;
}

static bool may_hold_address(const ssa_value *v)
{
    return ptx_type_is_integer(v->reg->type) && ptx_type_bits(v->reg->type) >= 32;
}

static root_sum trace_instruction(const tracer *t, const ssa_value *v)
{
    const ptx_instr *instr = v->instr;
    const ptx_operand *x = instr->operands;
    bool is_wide = ptx_type_bits(v->reg->type) == 64;
    unsigned inputs = instr->operand_count - 1;
    if (ptx_opcode(instr) == OP_CALL)
        return is_wide ? own_root(t, v, ROOT_LOADED) : number;
    if (v->is_clobber || !inputs || !ptx_type_is_integer(instr->name->types[0]))
        return number;
    switch (ptx_opcode(instr)) {
    case OP_MOV:
        if (x[1].kind == OPND_VECTOR)
            return is_wide && x[1].items->kind != OPND_INT ? own_root(t, v, ROOT_LOADED) : number;
        return x[0].kind == OPND_REG ? sum_of(t, &x[1]) : number;
    case OP_CVT:
    case OP_CVTA:
        return trace_conversion(t, instr);
    case OP_ADD:
        return inputs == 2 ? trace_add(t, x) : number;
    case OP_SUB:
        return inputs == 2 ? add_sums(sum_of(t, &x[1]), sum_of(t, &x[2]), -1) : number;
    case OP_NEG:
    case OP_NOT:
        return add_sums(number, sum_of(t, &x[1]), -1);
    case OP_MAD:
        return inputs == 3 ? sum_of(t, &x[3]) : number;
    case OP_AND:
        return inputs == 2 ? trace_and(t, instr) : number;
    case OP_MIN:
    case OP_MAX:
        if (inputs == 2 && sums_equal(sum_of(t, &x[1]), sum_of(t, &x[2])))
            return sum_of(t, &x[1]);
        return inputs == 2 ? trace_bitwise(t, x) : number;
    case OP_OR:
    case OP_XOR:
        return inputs == 2 ? trace_bitwise(t, x) : number;
    case OP_SELP:
        if (inputs != 3 || v->previous)
            return mixed;
        if (instr->is_derived)
            return common_sum(sum_of(t, &x[1]), sum_of(t, &x[2]));
        return merge(t, v, sum_of(t, &x[1]), sum_of(t, &x[2]));
    case OP_LD:
    case OP_LDU:
    case OP_ATOM:
        return trace_load(t, v);
    case OP_ALLOCA:
        return v->previous ? mixed : own_root(t, v, ROOT_ALLOCA);
    case OP_MAPA:
        return v->previous ? mixed : own_root(t, v, ROOT_PEER);
    default:
        return number;
    }
}

/* Inputs along back edges are not known in a round's first pass, and are taken to agree. */
static root_sum trace_phi(const tracer *t, const ssa_value *v)
{
    const origin *origins = t->out->origins;
    root_sum sum = number;
    bool is_first = true;
    for (size_t i = 0; i < v->block->preds.count; i++) {
        const origin *input = &origins[v->inputs[i]->id];
        if (input->is_known) {
            sum = merge(t, v, is_first ? input->sum : sum, input->sum);
            is_first = false;
        }
    }
    return sum;
}

static bool is_parameter(const ptx_symbol *reg)
{
    VEC_EACH (param, reg->owner->params)
        if (*param == reg)
            return true;
    return false;
}

static void trace(const tracer *t, const ssa_value *v)
{
    origin *o = &t->out->origins[v->id];
    if (o->sum.is_mixed || !may_hold_address(v)) {
        /* Both stay as they are in every round. */
    } else if (v->kind == VALUE_PHI) {
        o->sum = trace_phi(t, v);
    } else if (v->kind == VALUE_RESULT) {
        o->sum = o->written = trace_instruction(t, v);
        if (v->previous)
            o->sum = merge(t, v, o->written, t->out->origins[v->previous->id].sum);
    } else if (ptx_type_bits(v->reg->type) == 64 && is_parameter(v->reg)) {
        o->sum = o->written = own_root(t, v, ROOT_LOADED);
    }
    o->is_known = true;
}

/* A phi only ever goes from agreeing inputs to a merge, and from there to mixed. */
static bool trace_round(const tracer *t)
{
    origin *origins = t->out->origins;
    size_t count = t->ssa->values.count;
    for (size_t id = 1; id < count; id++)
        origins[id].is_known = false;
    for (size_t id = 1; id < count; id++)
        trace(t, t->ssa->values.at[id]);
    bool changed = false;
    for (size_t id = 1; id < count; id++) {
        const ssa_value *v = t->ssa->values.at[id];
        if (v->kind != VALUE_PHI || origins[id].sum.is_mixed || !may_hold_address(v))
            continue;
        root_sum sum = trace_phi(t, v);
        changed |= !sums_equal(sum, origins[id].sum);
        if (sum.is_mixed)
            origins[id].sum = sum;
    }
    return changed;
}

/* Ends rounds that settle just one phi each. Accesses through any are then judged by address. */
static void mix_phis(const tracer *t)
{
    for (size_t id = 1; id < t->ssa->values.count; id++)
        if (t->ssa->values.at[id]->kind == VALUE_PHI && may_hold_address(t->ssa->values.at[id]))
            t->out->origins[id].sum = mixed;
}

static root *resolve(root_sum s)
{
    root *positive = NULL;
    unsigned positives = 0, negatives = 0;
    for (unsigned i = 0; i < s.count; i++) {
        positives += s.terms[i].sign > 0 ? s.terms[i].sign : 0;
        negatives += s.terms[i].sign < 0;
        positive = s.terms[i].sign > 0 ? s.terms[i].root : positive;
    }
    root_sum certain = certain_part(s);
    if (certain.count > 1 || (certain.count && certain.terms[0].sign != 1))
        return NULL;
    if (positives == 1)
        return positive;
    return certain.count && !negatives ? certain.terms[0].root : NULL;
}

/* In `bytes + offsets[i]`, the argument that is no number is the pointer. */
static void prefer_argument(root_sum *s)
{
    const term *argument = NULL;
    for (const term *t = s->terms; t < s->terms + s->count; t++) {
        bool is_argument = t->root->kind == ROOT_ARGUMENT;
        if (t->sign != 1 || (is_argument ? argument != NULL : t->root->is_certain))
            return;
        argument = is_argument ? t : argument;
    }
    if (argument && !argument->root->is_subtracted)
        *s = just(argument->root);
}

static void apply_hints(root_sum *s, const argument_hints *hints)
{
    for (unsigned i = s->count; i-- && !resolve(*s);) {
        const root *r = s->terms[i].root;
        if (r->kind == ROOT_ARGUMENT && !r->is_certain &&
            hints->is_number(r->offset_bytes, hints->context))
            s->terms[i] = s->terms[--s->count];
    }
    if (!resolve(*s))
        prefer_argument(s);
}

static int compare_stack_objects(const void *a, const void *b)
{
    const root *x = *(root *const *)a, *y = *(root *const *)b;
    return (x->offset_bytes > y->offset_bytes) - (x->offset_bytes < y->offset_bytes);
}

/* PTX does not record sizes within a frame, so an object reaches to the start of the next. */
static void size_stack_objects(arena *mem, const roots *r)
{
    VEC(root *) objects = {0};
    VEC_EACH (at, r->all)
        if ((*at)->kind == ROOT_STACK)
            VEC_PUSH(mem, objects, *at);
    if (objects.count)
        qsort(objects.at, objects.count, sizeof *objects.at, compare_stack_objects);
    for (size_t i = 0; i + 1 < objects.count; i++)
        if (objects.at[i]->symbol == objects.at[i + 1]->symbol)
            objects.at[i]->size_bytes =
                objects.at[i + 1]->offset_bytes - objects.at[i]->offset_bytes;
}

static void note_variable(ptx_operand *leaf, ptx_role role, void *t)
{
    (void)role;
    if (leaf->kind == OPND_SYMBOL)
        sum_of(t, leaf);
}

void roots_build(arena *mem, const ptx_function *f, const ssa *s, const argument_hints *hints,
                 roots *out)
{
    *out = (roots){.ssa = s, .origins = ARENA_ARRAY(mem, origin, s->values.count)};
    tracer t = {mem, s, out};
    for (unsigned round = 1; trace_round(&t); round++)
        if (round == MAX_ROUNDS)
            mix_phis(&t);
    PTX_EACH_INSTR (instr, f)
        ptx_visit_operands(instr, note_variable, &t);
    size_stack_objects(mem, out);
    for (size_t id = 1; hints && id < s->values.count; id++) {
        apply_hints(&out->origins[id].sum, hints);
        apply_hints(&out->origins[id].written, hints);
    }
}

const root *root_of_value(const roots *r, const ssa_value *v)
{
    return v ? resolve(r->origins[v->id].sum) : NULL;
}

const root *root_of_write(const roots *r, const ssa_value *v)
{
    return r->origins[v->id].sum.is_mixed ? NULL : resolve(r->origins[v->id].written);
}

const root *root_of_operand(const roots *r, const ptx_operand *x)
{
    if (x->kind == OPND_SYMBOL)
        return find_fixed(r, &(fixed_key){ROOT_VARIABLE, (uintptr_t)x->symbol, 0});
    return root_of_value(r, ssa_of(r->ssa, x));
}

static size_t root_input_count(const root *r)
{
    if (r->kind != ROOT_MERGE)
        return 0;
    return r->value->kind == VALUE_PHI ? r->value->block->preds.count : 2;
}

static const root *root_input(const roots *all, const ssa_value *merge, size_t index)
{
    if (merge->kind == VALUE_PHI)
        return root_of_value(all, merge->inputs[index]);
    if (!merge->previous)
        return root_of_operand(all, &merge->instr->operands[1 + index]);
    return index == 0 ? root_of_write(all, merge) : root_of_value(all, merge->previous);
}

void root_inputs(arena *mem, const roots *all, const root *r, root_list *out)
{
    for (size_t i = 0; i < root_input_count(r); i++)
        VEC_PUSH(mem, *out, root_input(all, r->value, i));
}
