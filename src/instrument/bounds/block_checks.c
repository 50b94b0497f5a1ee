/* One test for many accesses of a straight run of code.
 *
 * A branch before each load would make every load wait for the one before. So the addresses of the
 * accesses ahead are computed early, neighbours are merged into one range, and one branch leaves
 * for a checked copy of the run. That copy reports only what really happens. */
#include "instrument/bounds/checker.h"

#include <assert.h>

/* More ranges in a test would keep too many addresses in registers. */
enum { MAX_RANGES = 8, MAX_DISTANCE = 400, MAX_HOIST_DEPTH = 32, MAX_ALIGNMENTS = 4 };
enum { MAX_PROBES = 4 };
enum { MAX_SEARCHES = 16 }; /* in a test, for addresses that can be computed early */

typedef struct {
    const check *leader;
    const void *anchor; /* the addresses are all a constant away from this value or symbol */
    int64_t shift;      /* from the anchor to the leader's base register */
    tested_range bytes;
    bool needs_bounds;
    struct {
        int64_t offset;
        uint32_t bytes;
    } alignments[MAX_ALIGNMENTS];
    unsigned alignment_count;
} range_group;

typedef struct {
    checker *k;
    ir_builder b;
    ptx_instr *at, *last; /* the test goes before the first of those that it covers */
    range_group groups[MAX_RANGES];
    unsigned group_count, group_limit, search_count, probe_count;
    ir_val suspect;
    VEC(check *) members;
    intmap hoisted; /* from an instruction to its early copy */
} test;

bool can_be_copied(const ptx_instr *instr)
{
    return ptx_opcode(instr) > OP_CALLEES &&
           !(instr->name->traits & (OP_CONVERGENT | OP_ENDS_BLOCK)) &&
           (ptx_opcode(instr) != OP_ST || instr->name->spaces[0] != SPACE_PARAM);
}

ptx_operand *rename_results(ir_builder *b, ptx_instr *instr)
{
    ptx_operand *first = instr->operands, *results = first->count ? first->items : first;
    for (uint32_t i = 0; i < MAX(first->count, 1); i++)
        if (results[i].kind == OPND_REG)
            results[i] = ir_register(b, results[i].symbol->type);
    return results;
}

bool needs_test(const checker *k, const ptx_instr *instr)
{
    for (const check *c = checks_of(k, instr); c; c = c->next)
        if (!c->is_covered)
            return true;
    return is_placeholder(k, instr);
}

/* ---- Computing a register's value early ---- */

/* The last instruction between the test and `user` that writes the register; or NULL. */
static ptx_instr *last_writer(const test *t, const ptx_instr *user, const ptx_symbol *reg)
{
    for (; user != t->at; user = user->prev)
        if (ptx_use_of(user->prev, reg).writes)
            return user->prev;
    return NULL;
}

static bool can_move_to_test(const test *t, const ptx_instr *instr)
{
    const ptx_operand *result = &instr->operands[0];
    if (instr->guard.kind || result->name || is_placeholder(t->k, instr) ||
        (result->kind == OPND_REG && result->symbol->vector > 1))
        return false;
    if (instr_is_repeatable(instr))
        return !is_fusable_product(instr); /* a copy might be rounded otherwise */
    if (ptx_opcode(instr) != OP_LD || (instr->name->traits & OP_ORDERS) ||
        needs_test(t->k, instr) || ir_bits(result->count ? result->items[0] : *result) < 16)
        return false;
    for (const ptx_instr *at = t->at; at != instr && !ptx_has(instr, "nc"); at = at->next)
        if (at->name->traits & OP_ORDERS)
            return false;
    return true;
}

static bool can_hoist(const test *t, const ptx_instr *user, const ptx_operand *x, unsigned *budget)
{
    for (uint32_t i = 0; i < x->count; i++)
        if (!can_hoist(t, user, &x->items[i], budget))
            return false;
    const ptx_instr *writer = x->kind == OPND_REG ? last_writer(t, user, x->symbol) : NULL;
    if (!writer)
        return true;
    if (!*budget || !can_move_to_test(t, writer))
        return false;
    --*budget;
    for (uint32_t i = 1; i < writer->operand_count; i++)
        if (!can_hoist(t, writer, &writer->operands[i], budget))
            return false;
    return true;
}

static void hoist_operand(test *t, const ptx_instr *user, ptx_operand *x);

static ptx_instr *hoist_instruction(test *t, const ptx_instr *instr)
{
    ptx_instr *copy = intmap_get(&t->hoisted, (uintptr_t)instr);
    if (copy)
        return copy;
    copy = ir_copy(&t->b, instr);
    ptx_instr_remove(t->b.f, copy);
    for (uint32_t i = 1; i < copy->operand_count; i++)
        hoist_operand(t, instr, &copy->operands[i]);
    rename_results(&t->b, copy);
    ptx_instr_insert(t->b.f, copy, t->b.before);
    intmap_put(&t->hoisted, (uintptr_t)instr, copy);
    return copy;
}

/* Points the operand at registers that hold, at the test, what it will hold at `user`. */
static void hoist_operand(test *t, const ptx_instr *user, ptx_operand *x)
{
    for (uint32_t i = 0; i < x->count; i++)
        hoist_operand(t, user, &x->items[i]);
    const ptx_instr *writer = x->kind == OPND_REG ? last_writer(t, user, x->symbol) : NULL;
    if (!writer)
        return;
    const ptx_operand *old = writer->operands, *early = hoist_instruction(t, writer)->operands;
    const ptx_symbol *reg = x->symbol;
    for (uint32_t i = 0; i < MAX(old->count, 1); i++)
        if ((old->count ? old->items[i].symbol : old->symbol) == reg)
            x->symbol = old->count ? early->items[i].symbol : early->symbol;
}

/* Another thread may change memory, so the access must use the very value that was tested. */
static void replace_hoisted_loads(test *t)
{
    for (ptx_instr *instr = t->at; instr != t->last; instr = instr->next) {
        const ptx_instr *copy = intmap_get(&t->hoisted, (uintptr_t)instr);
        if (!copy || instr_is_repeatable(instr))
            continue;
        ir_builder b = builder_before(t->k->w, instr);
        const ptx_operand *old = instr->operands, *early = copy->operands;
        for (uint32_t i = 0; i < MAX(old->count, 1); i++)
            if (!old->count || old->items[i].kind == OPND_REG)
                ir_move(&b, IR_NONE, old->count ? old->items[i] : *old,
                        old->count ? early->items[i] : *early);
        ptx_instr_remove(b.f, instr);
    }
}

/* ---- Grouping accesses ---- */

static constant_sum anchor_of(const checker *k, const ssa_value *v)
{
    const ptx_instr *instr = ssa_definition(v);
    if (v->source)
        return k->anchors[v->source->id];
    if (!instr || ptx_opcode(instr) != OP_ADD || instr->name->modifier_count != 1 ||
        instr->operand_count != 3)
        return (constant_sum){v};
    const ptx_operand *addend = &instr->operands[2];
    const ssa_value *from = ssa_of(&k->routine->ssa, &instr->operands[1]);
    if (!from || addend->kind != OPND_INT || addend->value != (int32_t)addend->value)
        return (constant_sum){v};
    return (constant_sum){k->anchors[from->id].value, k->anchors[from->id].shift + addend->value};
}

/* Strips constant additions from a base. */
static const void *find_anchor(checker *k, const ptx_operand *base, int64_t *shift)
{
    const ssa *values = &k->routine->ssa;
    if (!k->anchors) {
        k->anchors = ARENA_ARRAY(k->mem, constant_sum, values->values.count);
        for (size_t id = 1; id < values->values.count; id++)
            k->anchors[id] = anchor_of(k, values->values.at[id]);
    }
    const ssa_value *v = ssa_of(values, base);
    *shift = v ? k->anchors[v->id].shift : 0;
    return v ? (const void *)k->anchors[v->id].value : base->symbol;
}

static bool add_alignment(range_group *g, int64_t offset, uint32_t bytes)
{
    for (unsigned i = 0; i < g->alignment_count; i++)
        if (g->alignments[i].bytes >= bytes && (g->alignments[i].offset - offset) % bytes == 0)
            return true;
    if (g->alignment_count == MAX_ALIGNMENTS)
        return false;
    g->alignments[g->alignment_count].offset = offset;
    g->alignments[g->alignment_count++].bytes = bytes;
    return true;
}

static bool join_group(range_group *g, const check *c, int64_t shift)
{
    const site *s = c->site;
    int64_t offset = shift - g->shift + s->address->value;
    if ((c->needs & NEEDS_ALIGNMENT) && s->align_bytes > 1 &&
        !add_alignment(g, offset, s->align_bytes))
        return false;
    if (c->needs & NEEDS_BOUNDS) {
        g->bytes.from = g->needs_bounds ? MIN(g->bytes.from, offset) : offset;
        g->bytes.to = MAX(g->needs_bounds ? g->bytes.to : offset, offset + s->width_bytes);
        g->needs_bounds = true;
    }
    return true;
}

/* The source of a cp.async is tested as if it were read whole, unless this operand cancels it. */
static ir_val mask_of(const site *s)
{
    return s->extent == EXTENT_OPERAND && s->width_bytes && s->size->kind == OPND_REG &&
                   !s->size->name
               ? *s->size
               : IR_NONE;
}

static bool is_same_condition(ir_val p, ir_val q)
{
    return p.ssa == q.ssa && p.negated == q.negated;
}

static bool are_neighbours(const site *a, const site *b)
{
    return a->root == b->root && a->space == b->space &&
           is_same_condition(a->instr->guard, b->instr->guard) &&
           is_same_condition(mask_of(a), mask_of(b));
}

static bool is_simple(const site *s)
{
    return (s->extent == EXTENT_FIXED || s->extent == EXTENT_HANDLE || mask_of(s).kind) &&
           s->address->value == (int32_t)s->address->value;
}

static bool can_test_early(const test *t, const site *s)
{
    unsigned budget = MAX_HOIST_DEPTH;
    ir_bounds object = s->root ? t->k->roots[s->root->id].bounds : (ir_bounds){0};
    ir_val mask = mask_of(s);
    const ptx_operand *inputs[] = {&s->address->items[0], &s->instr->guard, &mask, &object.lo,
                                   &object.hi};
    for (size_t i = 0; i < COUNT_OF(inputs); i++)
        if (!can_hoist(t, s->instr, inputs[i], &budget))
            return false;
    return true;
}

static bool add_to_test(test *t, const check *c)
{
    const site *s = c->site;
    range_group fresh = {c};
    fresh.anchor = find_anchor(t->k, &s->address->items[0], &fresh.shift);
    for (range_group *g = t->groups; g < t->groups + t->group_count; g++)
        if (!t->k->plan->config->no_merged_checks && fresh.anchor && g->anchor == fresh.anchor &&
            are_neighbours(g->leader->site, s) && join_group(g, c, fresh.shift))
            return true;
    if (t->group_count == t->group_limit || ++t->search_count > MAX_SEARCHES ||
        !can_test_early(t, s))
        return false;
    join_group(&fresh, c, fresh.shift);
    t->groups[t->group_count++] = fresh;
    return true;
}

static void add_probe(test *t, ptx_instr *placeholder)
{
    unsigned budget = MAX_HOIST_DEPTH;
    ir_val pointer = placeholder->operands[1];
    if (++t->probe_count > MAX_PROBES || !can_hoist(t, placeholder, &pointer, &budget))
        return;
    hoist_operand(t, placeholder, &pointer);
    t->suspect = ir_or(&t->b, t->suspect, settle_by_probe(t->k, &t->b, placeholder, pointer));
    t->last = placeholder;
}

static void gather_members(test *t, const ptx_instr *end)
{
    unsigned limit = t->k->plan->config->no_block_checks ? 1 : MAX_DISTANCE;
    for (ptx_instr *instr = t->at; instr != end && limit--; instr = instr->next) {
        if (is_placeholder(t->k, instr))
            add_probe(t, instr);
        for (check *c = checks_of(t->k, instr); c; c = c->next) {
            if (!c->is_covered && (is_simple(c->site) ? add_to_test(t, c) : instr == t->at)) {
                VEC_PUSH(t->k->mem, t->members, c);
                t->last = instr;
            }
        }
    }
}

/* ---- Emitting ---- */

static ir_val emit_is_read(ir_builder *b, ir_val mask)
{
    if (!mask.kind)
        return IR_NONE;
    return mask.symbol->type == TY_PRED ? ir_not(mask)
                                        : IR_OP(b, TY_PRED, "setp.ne.b32", mask, ir_imm(0));
}

static ir_val emit_group(test *t, range_group *g)
{
    const site *s = g->leader->site;
    ir_val base = s->address->items[0], guard = s->instr->guard, mask = mask_of(s),
           suspect = IR_NONE;
    g->bytes.site = s;
    g->bytes.bounds = s->root ? t->k->roots[s->root->id].bounds : (ir_bounds){0};
    ptx_operand *inputs[] = {&base, &guard, &mask, &g->bytes.bounds.lo, &g->bytes.bounds.hi};
    for (size_t i = 0; i < COUNT_OF(inputs); i++)
        hoist_operand(t, s->instr, inputs[i]);
    g->bytes.base = ir_in_register(&t->b, base);
    if (g->needs_bounds)
        suspect = emit_range_test(t->k, &t->b, &g->bytes);
    for (unsigned i = 0; i < g->alignment_count; i++)
        suspect = ir_or(&t->b, suspect,
                        emit_alignment_test(&t->b, g->bytes.base, g->alignments[i].offset,
                                            g->alignments[i].bytes));
    return suspect.kind ? ir_and(&t->b, ir_and(&t->b, suspect, guard), emit_is_read(&t->b, mask))
                        : IR_NONE;
}

/* Of the instruction at `at`, and of as many after it as fit. */
static test emit_test(checker *k, ptx_instr *at, const ptx_instr *end, unsigned group_limit)
{
    test t = {.k = k, .b = builder_before(k->w, at), .at = at, .group_limit = group_limit};
    gather_members(&t, end);
    assert(t.last); /* the first always fits */
    for (unsigned i = 0; i < t.group_count; i++)
        t.suspect = ir_or(&t.b, t.suspect, emit_group(&t, &t.groups[i]));
    VEC_EACH (c, t.members) {
        if (!is_simple((*c)->site))
            t.suspect =
                ir_or(&t.b, t.suspect, ir_and(&t.b, emit_site_test(k, &t.b, *c), at->guard));
        (*c)->is_covered = true;
    }
    replace_hoisted_loads(&t);
    intmap_free(&t.hoisted);
    return t;
}

/* The results are written in any case, or their old values would seem to be needed. */
static void skip_load_if(const checker *k, ptx_instr *load, ir_val suspect)
{
    ir_builder b = builder_before(k->w, load);
    ptx_operand *base = &load->operands[1].items[0];
    if (!load->guard.kind) {
        if (base->kind == OPND_REG && ptx_use_of(load, base->symbol).writes)
            *base = IR_OP(&b, base->symbol->type, ir_name(&b, "mov.b%u", ir_bits(*base)), *base);
        emit_zero_results(&b, load);
    }
    load->guard = ir_and(&b, ir_not(suspect), load->guard);
}

void emit_speculative_checks(checker *k, ptx_instr *first, const ptx_instr *end, ir_val has_failed)
{
    for (ptx_instr *instr = first; instr != end; instr = instr->next) {
        if (!needs_test(k, instr))
            continue;
        test t = emit_test(k, instr, end, 1);
        if (!t.suspect.kind)
            continue;
        IR_EMIT(&t.b, "or.pred", has_failed, has_failed, t.suspect);
        VEC_EACH (c, t.members)
            skip_load_if(k, (*c)->site->instr, t.suspect);
    }
}

/* Returns the last instruction that it has dealt with. */
static ptx_instr *check_run(checker *k, ptx_instr *first)
{
    ptx_instr *last = first;
    bool looks_up = false;
    for (ptx_instr *instr = first; can_be_copied(instr); instr = instr->next) {
        last = needs_test(k, instr) ? instr : last;
        looks_up |= is_placeholder(k, instr);
    }

    ir_builder b = builder_before(k->w, last->next), cold = builder_out_of_line(k->w);
    ir_val resume = ir_label(&b);
    ir_place(&b, resume);
    ptx_instr *end = last->next;

    intmap copies = {0}; /* from a checked instruction to what precedes its copy */
    for (const ptx_instr *instr = first; instr != end; instr = instr->next) {
        if (needs_test(k, instr))
            intmap_put(&copies, (uintptr_t)instr, cold.f->last);
        emit_checked_copy(k, &cold, instr, looks_up);
    }
    ir_branch(&cold, IR_NONE, resume);
    for (ptx_instr *instr = first; instr != end; instr = instr->next) {
        if (!needs_test(k, instr))
            continue;
        ir_builder entry =
            builder_before(k->w, ((ptx_instr *)intmap_get(&copies, (uintptr_t)instr))->next);
        ir_val slow_path = ir_label(&entry);
        ir_place(&entry, slow_path);
        test t = emit_test(k, instr, end, MAX_RANGES);
        if (t.suspect.kind)
            ir_branch(&t.b, t.suspect, slow_path);
    }
    intmap_free(&copies);
    return end;
}

void emit_block_checks(checker *k)
{
    for (ptx_instr *instr = k->w->start; instr != k->w->end; instr = instr->next) {
        if (!needs_test(k, instr))
            continue;
        if (can_be_copied(instr))
            instr = check_run(k, instr);
        else if (ptx_opcode(instr) == OP_WGMMA_MMA)
            instr = check_matrices(k, instr);
        else
            check_in_place(k, instr);
    }
}
