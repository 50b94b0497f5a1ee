/* A compiler may make `c ? a.x : b.x` two loads and a select, or move a load above a branch. A load
 * whose value is not used is no race, so it is checked where its value is used, if nothing that
 * orders threads can come between. */
#include "instrument/races/detector.h"

enum { MAX_POINTS = 4, MAX_STEPS = 6, MAX_SEARCHED_INSTRS = 400 };

/* By an instruction, or else by a phi along the edge from one block to another. */
typedef struct use_list {
    ptx_instr *instr;
    const block *from, *to;
    const ptx_operand *operand;
    struct use_list *next;
} use_list;

typedef struct {
    detector *d;
    ptx_instr *instr;
} use_collector;

static void add_use(const detector *d, const ssa_value *v, use_list use)
{
    use.next = d->uses[v->id].next;
    d->uses[v->id].next = arena_copy(d->w->mem, &use, sizeof use);
}

static void collect_use(ptx_operand *leaf, ptx_role role, void *context)
{
    const use_collector *c = context;
    const ssa_value *v = leaf->kind == OPND_REG ? c->d->w->routine->ssa.values.at[leaf->ssa] : NULL;
    if (v && role == USE)
        add_use(c->d, v, (use_list){c->instr, .operand = leaf});
}

static void find_uses(detector *d)
{
    const ssa *values = &d->w->routine->ssa;
    d->uses = ARENA_ARRAY(d->w->mem, use_list, values->values.count);
    EACH_ORIGINAL_INSTR (instr, d->w)
        if (d->w->routine->cfg.block_of[instr->index])
            ptx_visit_operands(instr, collect_use, &(use_collector){d, instr});
    for (size_t id = 1; id < values->values.count; id++) {
        const ssa_value *v = values->values.at[id];
        if (v->previous)
            add_use(d, v->previous, (use_list){v->instr});
        for (size_t i = 0; v->inputs && v->use_count && i < v->block->preds.count; i++)
            add_use(d, v->inputs[i], (use_list){.from = v->block->preds.at[i], .to = v->block});
    }
}

/* The selects on the way from a load to one of its uses. */
typedef struct choice {
    const use_list *select;
    const struct choice *earlier;
} choice;

typedef struct {
    const use_list *use;
    const choice *choices;
} found_use;

typedef struct {
    const detector *d;
    const ssa_value *loaded;
    found_use found[MAX_POINTS];
    size_t count;
    int instrs_left;
} search;

static const block *block_of_use(const search *s, const use_list *use)
{
    return use->instr ? s->d->w->routine->cfg.block_of[use->instr->index] : use->from;
}

/* Whether no path from the load to the end of `last`, in `b`, holds anything that orders threads.
 * A loop on the way runs the search out. */
static bool is_quiet(search *s, const block *b, const ptx_instr *last)
{
    const ptx_instr *first = b == s->loaded->block ? s->loaded->instr : b->first;
    for (const ptx_instr *instr = first; last && instr->index <= last->index;
         instr = s->d->w->follows[instr->index]) {
        if (--s->instrs_left < 0 || sync_kind_of(instr) != SYNC_NONE)
            return false;
        if (instr == last)
            break;
    }
    if (b != s->loaded->block)
        VEC_EACH (pred, b->preds)
            if (--s->instrs_left < 0 || !is_quiet(s, *pred, (*pred)->last))
                return false;
    return true;
}

/* No call may part a call from its arguments, or an addition from the carry that it takes. */
static bool is_in_sequence(const ptx_instr *instr)
{
    ptx_op op = ptx_opcode(instr);
    return instr->name->spaces[0] == SPACE_PARAM || op == OP_ADDC || op == OP_SUBC || op == OP_MADC;
}

static bool can_check_at(search *s, const use_list *use)
{
    const block *b = block_of_use(s, use);
    s->instrs_left = MAX_SEARCHED_INSTRS;
    if (use->instr && is_in_sequence(use->instr))
        return false;
    return b->loop == s->loaded->block->loop && is_quiet(s, b, use->instr ? use->instr : b->last);
}

static bool is_selected(const use_list *use)
{
    return use->instr && ptx_opcode(use->instr) == OP_SELP &&
           (use->operand == &use->instr->operands[1] || use->operand == &use->instr->operands[2]);
}

static const ssa_value *result_of_use(const search *s, const use_list *use)
{
    if (!use->instr || !(use->instr->name->traits & OP_PURE))
        return NULL;
    const ssa_value *result = ssa_of(&s->d->w->routine->ssa, use->instr->operands);
    return ssa_definition(result) ? result : NULL;
}

static bool is_certain(const search *s, found_use found)
{
    const use_list *use = found.use;
    bool is_guarded = use->instr ? use->instr->guard.kind : edge_predicate(use->from, use->to).kind;
    return !found.choices && !is_guarded && block_of_use(s, use) == s->loaded->block;
}

/* Follows each use as far as it can be. False if one cannot be checked where it is. */
static bool follow(search *s, const ssa_value *v, const choice *choices, unsigned steps)
{
    for (const use_list *use = s->d->uses[v->id].next; use; use = use->next) {
        if (!can_check_at(s, use))
            return false;
        found_use here = {use, choices};
        if (is_selected(use))
            here.choices = arena_copy(s->d->w->mem, &(choice){use, choices}, sizeof(choice));
        size_t count = s->count;
        const ssa_value *result = steps ? result_of_use(s, use) : NULL;
        if (result && follow(s, result, here.choices, steps - 1))
            continue;
        s->count = count;
        if (count == MAX_POINTS || is_certain(s, here))
            return false;
        s->found[s->count++] = here;
    }
    return true;
}

static ir_val emit_choices(const detector *d, const choice *c)
{
    if (!c)
        return IR_NONE;
    ptx_instr *select = c->select->instr;
    ir_val earlier = emit_choices(d, c->earlier);
    ir_builder b = builder_before(d->w, select);
    ir_val is_first = IR_OP(&b, TY_PRED, "mov.pred", select->operands[3]);
    return ir_and(&b, earlier,
                  c->select->operand == &select->operands[1] ? is_first : ir_not(is_first));
}

static use_point emit_point(const detector *d, found_use found)
{
    const use_list *use = found.use;
    ir_val is_chosen = emit_choices(d, found.choices);
    use_point point = {use->instr ? builder_before(d->w, use->instr)
                                  : builder_at_end(d->w, use->from)};
    ir_val guard = use->instr ? use->instr->guard : edge_predicate(use->from, use->to);
    if (use->instr && !use->operand)
        guard = ir_not(guard); /* the value stays if the instruction does not run */
    else if (use->instr && use->operand == &use->instr->guard)
        guard = IR_NONE;
    point.condition = ir_and(&point.at, is_chosen, guard);
    return point;
}

bool emit_use_points(detector *d, const ssa_value *loaded, use_points *out)
{
    if (!ssa_definition(loaded) || loaded->instr->guard.kind || d->w->routine->cfg.is_irreducible)
        return false;
    if (!d->uses)
        find_uses(d);
    search s = {d, loaded};
    if (!follow(&s, loaded, NULL, MAX_STEPS))
        return false;
    for (size_t i = 0; i < s.count; i++)
        VEC_PUSH(d->w->mem, *out, emit_point(d, s.found[i]));
    return true;
}
