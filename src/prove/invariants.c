/* Inequalities that a loop keeps, such as `count <= i` and `lo < hi`. We assume all the candidates
 * that hold on entry, and drop those that an iteration may break until none does (Houdini). */
#include "analysis/induction.h"
#include "prove/evaluator.h"

enum { MAX_CANDIDATES = 48, MAX_VISITED = 96, MAX_LIMITS = 3, MAX_ROUNDS = 6 };
enum { MAX_LIMIT = 1 << 16, WORK_PER_LOOP = 40000 };

/* sign * (variable - other - base - k * slope) >= 0, where k counts the iterations. */
typedef struct {
    int variable, other; /* indices of hypotheses; `other` may be -1 */
    int sign;
    const form *base;
    wide slope;
} candidate;

typedef struct {
    evaluator *e;
    trial trial;
    const form *initial[MAX_HYPOTHESES], *current[MAX_HYPOTHESES], *next[MAX_HYPOTHESES];
    candidate candidates[MAX_CANDIDATES];
    unsigned count;
    const ssa_value *visited[MAX_VISITED];
    unsigned visited_count;
} search;

static bool is_induction(const evaluator *e, const ssa_value *phi)
{
    induction_step step;
    return induction_find(&e->routine->ssa, phi, &step);
}

static bool add_variable(search *s, const ssa_value *phi)
{
    trial *t = &s->trial;
    if (t->hypothesis_count == MAX_HYPOTHESES || !ptx_type_is_integer(phi->reg->type) ||
        ptx_type_bits(phi->reg->type) > 64 || !induction_next(phi))
        return false;
    t->hypotheses[t->hypothesis_count++].phi = phi;
    return true;
}

/* Collects the variables that `v` is computed from. False if loaded data may flow into it. */
static bool collect_variables(search *s, const ssa_value *v)
{
    const ssa *view = &s->e->routine->ssa;
    if (!v || !loop_contains(s->trial.loop, v->block) || v->reg->type == TY_PRED)
        return true;
    for (unsigned i = 0; i < s->visited_count; i++)
        if (s->visited[i] == v)
            return true;
    if (s->visited_count == MAX_VISITED)
        return false;
    s->visited[s->visited_count++] = v;
    if (v->kind == VALUE_PHI && v->block == s->trial.loop->header)
        return is_induction(s->e, v) ||
               (add_variable(s, v) && collect_variables(s, induction_next(v)));
    bool is_clean = v->kind == VALUE_PHI ? !block_is_header(v->block)
                                         : v->instr && instr_is_repeatable(v->instr);
    for (size_t i = 0; is_clean && v->inputs && i < v->block->preds.count; i++)
        is_clean = collect_variables(s, v->inputs[i]);
    for (uint32_t i = 1; is_clean && !v->inputs && i < v->instr->operand_count; i++)
        is_clean = collect_variables(s, ssa_of(view, &v->instr->operands[i]));
    return is_clean && collect_variables(s, v->previous);
}

static const form *slack_of(const search *s, const candidate *c, const form *const *values,
                            const form *k)
{
    algebra *a = s->e->a;
    const form *x = form_combine(a, form_subtract(a, values[c->variable], c->base), -c->slope, k);
    return form_scale(a, c->other < 0 ? x : form_subtract(a, x, values[c->other]), c->sign);
}

static bool is_nonnegative(const search *s, const fact_list *facts, const form *x)
{
    return solve_upper(s->e->a, facts, form_scale(s->e->a, x, -1), 0) <= 0;
}

static void propose(search *s, candidate c)
{
    const fact_list *entry = facts_on_entry(s->e, s->trial.loop->header);
    if (s->count < MAX_CANDIDATES && c.base &&
        is_nonnegative(s, entry, slack_of(s, &c, s->initial, form_constant(s->e->a, 0))))
        s->candidates[s->count++] = c;
}

static void propose_limit(search *s, int variable, int sign, wide limit)
{
    propose(s, (candidate){variable, -1, sign, form_constant(s->e->a, limit)});
}

/* The small constants that the loop compares with. */
static void propose_compared_limits(search *s, int variable)
{
    int64_t seen[MAX_LIMITS] = {1};
    unsigned count = 1;
    propose_limit(s, variable, -1, 1);
    VEC_EACH (b, s->trial.loop->blocks) {
        BLOCK_EACH_INSTR (instr, *b) {
            if (--s->e->a->work_left <= 0)
                return;
            if (ptx_opcode(instr) != OP_SETP || instr->operand_count < 3 || count == MAX_LIMITS)
                continue;
            const ptx_operand *limit = &instr->operands[2];
            if (limit->kind != OPND_INT || limit->value <= 1 || limit->value > MAX_LIMIT ||
                limit->value == seen[count - 1])
                continue;
            seen[count++] = limit->value;
            for (int beside = -1; beside <= 1; beside++)
                propose_limit(s, variable, -1, limit->value + beside);
        }
    }
}

static const form *signed_value(evaluator *e, const form *x, const ssa_value *phi, const block *at)
{
    return wrap_to_type(e, x, ptx_type_bits(phi->reg->type), true, at);
}

/* A variable that takes its values from an induction variable stays below that. */
static void propose_inductions(search *s, int variable)
{
    evaluator *e = s->e;
    const form *k = s->trial.counter;
    for (unsigned i = 0; i < s->visited_count; i++) {
        const ssa_value *v = s->visited[i];
        if (v->kind != VALUE_PHI || v->block != s->trial.loop->header || !is_induction(e, v))
            continue;
        const form *x = evaluate_value(e, v);
        wide slope = form_factor(x, k->terms[0].atom);
        const form *base = form_widen(e->a, form_combine(e->a, x, -slope, k));
        int sign = slope > 0 ? -1 : 1;
        for (wide gap = 0; base && slope && gap < 2 && form_birth(e->a, base) < v->block->index;
             gap++)
            propose(s, (candidate){variable, -1, sign, form_offset(e->a, base, sign * gap), slope});
    }
}

/* A variable that is only sometimes stepped moves no faster than its largest step. */
static void propose_pace(search *s, int variable)
{
    const form *step = form_subtract(s->e->a, s->next[variable], s->current[variable]);
    if (!step || !interval_within(step->range, (interval){-MAX_LIMIT, MAX_LIMIT}))
        return;
    if (step->range.hi)
        propose(s, (candidate){variable, -1, -1, s->initial[variable], step->range.hi});
    if (step->range.lo)
        propose(s, (candidate){variable, -1, 1, s->initial[variable], step->range.lo});
}

static void propose_all(search *s)
{
    algebra *a = s->e->a;
    for (int i = 0; i < (int)s->trial.hypothesis_count; i++) {
        propose(s, (candidate){i, -1, 1, s->initial[i]});
        propose(s, (candidate){i, -1, -1, s->initial[i]});
        if (s->initial[i]->count || s->initial[i]->constant)
            propose_limit(s, i, 1, 0);
        for (int other = 0; other < (int)s->trial.hypothesis_count; other++)
            for (int gap = 0; other != i && gap < 2; gap++)
                propose(s, (candidate){i, other, 1, form_constant(a, gap)});
        propose_pace(s, i);
        propose_inductions(s, i);
        propose_compared_limits(s, i);
    }
}

static const cond *all_candidates(const search *s)
{
    algebra *a = s->e->a;
    const cond *all = &cond_true;
    for (const candidate *c = s->candidates; c < s->candidates + s->count; c++)
        all = cond_and(a, all, cond_nonnegative(a, slack_of(s, c, s->current, s->trial.counter)));
    return all;
}

/* Evaluates an iteration under the candidates, and returns what holds when another follows. */
static const fact_list *iterate(search *s, bool wraps)
{
    evaluator *e = s->e;
    trial *t = &s->trial;
    t->serial = ++e->trial_count;
    t->facts = facts_add(e->a, facts_within(e, t->loop->header), all_candidates(s));
    const fact_list *going_on = facts_add(e->a, t->facts, wraps ? continuation(e, t) : &cond_true);
    e->trial = t;
    for (unsigned i = 0; i < t->hypothesis_count; i++) {
        const ssa_value *phi = t->hypotheses[i].phi;
        s->next[i] = evaluate_value(e, induction_next(phi));
        if (wraps)
            s->next[i] = signed_value(e, s->next[i], phi, t->loop->header);
    }
    e->trial = NULL;
    return going_on;
}

/* Returns whether it dropped any. */
static bool drop_broken(search *s)
{
    const fact_list *facts = iterate(s, true);
    const form *following = form_offset(s->e->a, s->trial.counter, 1);
    unsigned before = s->count;
    s->count = 0;
    for (const candidate *c = s->candidates; c < s->candidates + before; c++)
        if (is_nonnegative(s, facts, slack_of(s, c, s->next, following)))
            s->candidates[s->count++] = *c;
    return s->count && s->count < before;
}

/* False if the candidates did not settle. A variable that has a form already keeps it. */
static bool find_invariants(search *s, interval first_range)
{
    evaluator *e = s->e;
    const block *header = s->trial.loop->header;
    for (unsigned i = 0; i < s->trial.hypothesis_count; i++) {
        hypothesis *h = &s->trial.hypotheses[i];
        const form *known = e->values[h->phi->id].form;
        interval range = i ? type_range(ptx_type_bits(h->phi->reg->type), true) : first_range;
        s->initial[i] = signed_value(e, evaluate_join(e, h->phi), h->phi, header->dominator);
        s->current[i] = h->value =
            known ? signed_value(e, known, h->phi, header) : unknown_value(e, range, header);
    }
    /* The search has a ration of its own, and most of its candidates are meant to fail. */
    algebra *a = e->a;
    int64_t reserved = a->work_reserved, wasted = a->work_wasted;
    int64_t spare = MAX(a->work_left - WORK_PER_LOOP, reserved);
    a->work_left -= spare;
    a->work_wasted -= spare;
    a->work_reserved = 0;
    iterate(s, false);
    propose_all(s);
    unsigned rounds = 0;
    while (rounds < MAX_ROUNDS && drop_broken(s))
        rounds++;
    a->work_left += spare;
    a->work_wasted = wasted;
    a->work_reserved = reserved;
    return rounds < MAX_ROUNDS;
}

/* The invariants become the facts of the new atoms, which narrows their ranges too. */
static void adopt(search *s)
{
    evaluator *e = s->e;
    const cond *all = all_candidates(s);
    const fact_list *facts = facts_add(e->a, facts_within(e, s->trial.loop->header), all);
    for (unsigned i = 0; i < s->trial.hypothesis_count; i++) {
        value_memo *memo = &e->values[s->trial.hypotheses[i].phi->id];
        if (memo->form)
            continue;
        interval range = solve_range(e->a, facts, s->current[i]);
        atom_id id = s->current[i]->terms[0].atom;
        atom_of(e->a, id)->facts = all;
        if (range.lo <= range.hi)
            atom_of(e->a, id)->range = range;
        memo->form = form_of_atom(e->a, id);
    }
}

const form *evaluate_with_invariants(evaluator *e, const ssa_value *phi, interval range)
{
    const loop *l = phi->block->loop;
    search *s = ARENA_NEW(e->a->mem, search);
    s->e = e;
    s->trial = new_trial(e, l, analyse_loop(e, l)->counter);
    if (!collect_variables(s, phi) || !find_invariants(s, range) || !s->count)
        return unknown_value(e, range, phi->block);
    adopt(s);
    return e->values[phi->id].form;
}
