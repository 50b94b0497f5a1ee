/* Predicates as conditions, and what is known once control has reached a block. */
#include "prove/calls.h"

enum { MAX_JOIN_SEARCH = 64, MAX_SIGN_DEPTH = 6, MAX_ARRIVAL_BLOCKS = 512 };

static const cond *predicate_value(evaluator *e, const ssa_value *v, bool is_true);

const cond *evaluate_predicate(evaluator *e, const ptx_operand *p, bool is_true)
{
    if (p->kind == OPND_INT)
        return (p->value != 0) == is_true ? &cond_true : &cond_false;
    const ssa_value *v = ssa_of(&e->routine->ssa, p);
    return v ? predicate_value(e, v, is_true != p->negated) : &cond_true;
}

static const cond *compare_equal(evaluator *e, const ssa_value *v, unsigned bits, bool is_equal)
{
    const cond *of_flag = compare_flag(e, v->instr, is_equal);
    if (of_flag)
        return of_flag;
    const form *x = evaluate_operand(e, &v->instr->operands[1], bits);
    const form *y = evaluate_operand(e, &v->instr->operands[2], bits);
    const form *difference = form_subtract(e->a, x, y);
    if (!difference)
        return &cond_true;
    if (!interval_within(difference->range, (interval){1 - POW2(bits), POW2(bits) - 1}))
        difference = wrap_to_type(e, difference, bits, true, v->block);
    return is_equal ? cond_equal(e->a, difference, form_constant(e->a, 0))
                    : cond_nonzero(e->a, difference);
}

/* Compilers test the signs of several numbers at once, as in `(x | y) < 0`. */
static const cond *has_sign(evaluator *e, const ptx_operand *x, const ssa_value *setp,
                            bool is_negative, unsigned depth)
{
    unsigned bits = ptx_type_bits(setp->instr->name->types[0]);
    const cond *of_flag = depth ? NULL : evaluate_flag(e, x, bits - 1, is_negative);
    if (of_flag)
        return of_flag;
    const ptx_instr *from = ssa_definition(ssa_of(&e->routine->ssa, x));
    ptx_op op = from ? ptx_opcode(from) : OP_MOV;
    if ((op == OP_OR || op == OP_AND) && from->operand_count == 3 && depth < MAX_SIGN_DEPTH &&
        ptx_type_bits(from->name->types[0]) == bits) {
        const cond *left = has_sign(e, &from->operands[1], setp, is_negative, depth + 1);
        const cond *right = has_sign(e, &from->operands[2], setp, is_negative, depth + 1);
        return ((op == OP_OR) == is_negative ? cond_or : cond_and)(e->a, left, right);
    }
    const form *number = wrap_to_type(e, evaluate_operand(e, x, bits), bits, true, setp->block);
    return is_negative ? cond_below(e->a, number, form_constant(e->a, 0))
                       : cond_nonnegative(e->a, number);
}

static const cond *compare(evaluator *e, const ssa_value *v, bool is_true)
{
    static const char *const orders[] = {"lt", "le", "gt", "ge", "lo", "ls", "hi", "hs"};
    const ptx_instr *instr = v->instr;
    ptx_type type = instr->name->types[0];
    unsigned bits = ptx_type_bits(type), order = 0;
    if (type == TY_F32 || type == TY_F64)
        return compare_floats(e, instr, is_true);
    if (!ptx_type_is_integer(type) || bits > 64)
        return &cond_true;
    if (ptx_has(instr, "eq") || ptx_has(instr, "ne"))
        return compare_equal(e, v, bits, ptx_has(instr, "eq") == is_true);
    while (order < COUNT_OF(orders) && !ptx_has(instr, orders[order]))
        order++;
    if (order == COUNT_OF(orders))
        return &cond_true;
    bool is_signed = order < 4 && ptx_type_classify(type) == CLASS_SIGNED;
    const ptx_operand *limit = &instr->operands[2];
    if (is_signed && limit->kind == OPND_INT && limit->value == (order == 0 || order == 3 ? 0 : -1))
        return has_sign(e, &instr->operands[1], v, (order < 2) == is_true, 0);
    const form *sides[2];
    for (int i = 0; i < 2; i++)
        sides[i] = wrap_to_type(e, evaluate_operand(e, &instr->operands[1 + i], bits), bits,
                                is_signed, v->block);
    bool is_swapped = ((order & 2) != 0) == is_true, allows_equal = (order & 1) == is_true;
    return (allows_equal ? cond_at_most : cond_below)(e->a, sides[is_swapped], sides[!is_swapped]);
}

/* `left` holds the first input's conditions, for false and for true. */
static const cond *connect(evaluator *e, ptx_op op, const cond *left[2], const ptx_operand *right,
                           bool is_true)
{
    const cond *same = evaluate_predicate(e, right, is_true);
    if (op != OP_XOR)
        return ((op == OP_AND) == is_true ? cond_and : cond_or)(e->a, left[is_true], same);
    const cond *unchanged = cond_and(e->a, left[false], same);
    const cond *flipped = cond_and(e->a, left[true], evaluate_predicate(e, right, !is_true));
    return cond_or(e->a, unchanged, flipped);
}

/* setp.cmp[.op] p[|q], a, b[, c], where q takes the opposite comparison. */
static const cond *set_predicate(evaluator *e, const ssa_value *v, bool is_true)
{
    const ptx_instr *instr = v->instr;
    if (instr->operand_count == 3)
        return compare(e, v, is_true != v->lane);
    const cond *left[2];
    left[false] = compare(e, v, v->lane);
    left[true] = compare(e, v, !v->lane);
    ptx_op op = ptx_has(instr, "and") ? OP_AND : ptx_has(instr, "or") ? OP_OR : OP_XOR;
    return connect(e, op, left, &instr->operands[3], is_true);
}

static const cond *predicate_instruction(evaluator *e, const ssa_value *v, bool is_true)
{
    const ptx_instr *instr = v->instr;
    ptx_op op = ptx_opcode(instr);
    if (op == OP_SETP && instr->operand_count >= 3)
        return set_predicate(e, v, is_true);
    if ((op == OP_MOV || op == OP_NOT) && instr->operand_count == 2)
        return evaluate_predicate(e, &instr->operands[1], is_true == (op == OP_MOV));
    if ((op != OP_AND && op != OP_OR && op != OP_XOR) || instr->operand_count != 3)
        return &cond_true;
    const cond *left[2] = {&cond_true, &cond_true};
    left[is_true] = evaluate_predicate(e, &instr->operands[1], is_true);
    if (op == OP_XOR)
        left[!is_true] = evaluate_predicate(e, &instr->operands[1], !is_true);
    return connect(e, op, left, &instr->operands[2], is_true);
}

static const cond *predicate_join(evaluator *e, const ssa_value *phi, bool is_true)
{
    if (block_is_header(phi->block) || e->routine->cfg.is_irreducible)
        return &cond_true;
    const cond *any = &cond_false;
    for (size_t i = 0; i < phi->block->preds.count; i++) {
        const cond *came = arrival(e, phi->block, i);
        any = cond_or(e->a, any, cond_and(e->a, came, predicate_value(e, phi->inputs[i], is_true)));
    }
    return any;
}

static const cond *predicate_value(evaluator *e, const ssa_value *v, bool is_true)
{
    const trial *outer = e->trial;
    const cond *c = enter_value(e, v)->conds[is_true];
    if (!c) {
        c = &cond_true;
        if (++e->depth < MAX_EVALUATION_DEPTH && v->kind == VALUE_PHI)
            c = predicate_join(e, v, is_true);
        else if (e->depth < MAX_EVALUATION_DEPTH && ssa_definition(v))
            c = predicate_instruction(e, v, is_true);
        e->depth--;
        enter_value(e, v)->conds[is_true] = c;
    }
    e->trial = outer;
    return c;
}

static const cond *edge_condition(evaluator *e, const block *from, const block *to)
{
    ptx_operand predicate = edge_predicate(from, to);
    return predicate.kind ? evaluate_predicate(e, &predicate, true) : &cond_true;
}

/* An unknown tells the edges apart, so that all the phis of a block choose alike. */
static void find_arrivals(evaluator *e, const block *b)
{
    const cond **arrivals = ARENA_ARRAY(e->a->mem, const cond *, b->preds.count);
    atom edge = {.range = {0, b->preds.count - 1}, .born = b->index};
    const form *taken = b->preds.count > 1U + block_is_header(b) ? form_new_atom(e->a, edge) : NULL;
    for (size_t i = 0; i < b->preds.count; i++) {
        const block *pred = b->preds.at[i];
        arrivals[i] = &cond_false;
        if (pred->index >= b->index)
            continue;
        facts_within(e, pred);
        arrivals[i] = cond_equal(e->a, taken, form_constant(e->a, i));
        arrivals[i] = cond_and(e->a, arrivals[i], edge_condition(e, pred, b));
        for (int left = MAX_ARRIVAL_BLOCKS; left-- && pred != b->dominator; pred = pred->dominator)
            arrivals[i] = cond_and(e->a, arrivals[i], e->blocks[pred->index].own);
    }
    e->blocks[b->index].arrivals = arrivals;
}

static const cond *arrival_in_trial(evaluator *e, const block *b, const block *pred)
{
    const cond *all = edge_condition(e, pred, b);
    for (int left = MAX_ARRIVAL_BLOCKS; left-- && pred->index > b->dominator->index;
         pred = pred->dominator)
        if (pred->preds.count == 1)
            all = cond_and(e->a, all, edge_condition(e, pred->dominator, pred));
    return all;
}

const cond *arrival(evaluator *e, const block *b, size_t edge)
{
    const trial *outer = e->trial;
    if (outer && b != outer->loop->header && loop_contains(outer->loop, b))
        return arrival_in_trial(e, b, b->preds.at[edge]);
    e->trial = NULL;
    const block_memo *memo = &e->blocks[b->index];
    if (++e->depth < MAX_EVALUATION_DEPTH && !memo->arrivals)
        find_arrivals(e, b);
    e->depth--;
    e->trial = outer;
    if (memo->arrivals)
        return memo->arrivals[edge];
    return b->preds.at[edge]->index < b->index ? &cond_true : &cond_false;
}

/* Whether every path from the dominator leads here, so that arriving tells nothing new. */
static bool is_inevitable(const block *join)
{
    const block *seen[MAX_JOIN_SEARCH] = {join->dominator};
    for (size_t i = 0, count = 1; i < count; i++) {
        const block *b = seen[i];
        if (!b->succs.count || b->index > join->index ||
            (edge_predicate(b, b).kind && ptx_opcode(b->last) != OP_BRA))
            return false;
        VEC_EACH (succ, b->succs) {
            size_t at = 0;
            while (at < count && seen[at] != *succ)
                at++;
            if (at == MAX_JOIN_SEARCH)
                return true;
            if (at == count && *succ != join)
                seen[count++] = *succ;
        }
    }
    return true;
}

static const cond *entry_condition(evaluator *e, const block *b)
{
    size_t entries = b->preds.count - (block_is_header(b) ? b->loop->latches.count : 0);
    if (entries == 1)
        return edge_condition(e, b->dominator, b);
    const cond *any = &cond_false;
    size_t possible = 0;
    for (size_t i = 0; i < b->preds.count; i++) {
        possible += arrival(e, b, i)->kind != COND_FALSE;
        any = cond_or(e->a, any, arrival(e, b, i));
    }
    /* The phis of a join keep its cases. With only one case they are no atoms, and cannot. */
    return possible > 1 && is_inevitable(b) ? &cond_true : any;
}

static void learn_block(evaluator *e, const block *b)
{
    block_memo *memo = &e->blocks[b->index];
    memo->own = &cond_true;
    const fact_list *of_caller = e->frame ? e->frame->facts : NULL;
    memo->facts = memo->entry_facts =
        b->dominator ? e->blocks[b->dominator->index].facts : of_caller;
    memo->has_facts = true;
    if (!b->dominator || (memo->facts && memo->facts->is_contradiction))
        return;
    memo->own = entry_condition(e, b);
    memo->facts = memo->entry_facts = facts_add(e->a, memo->facts, memo->own);
    if (!block_is_header(b) || (memo->facts && memo->facts->is_contradiction))
        return;
    const cond *of_loop = analyse_loop(e, b->loop)->facts;
    memo->own = cond_and(e->a, memo->own, of_loop);
    memo->facts = facts_add(e->a, memo->facts, of_loop);
}

static const block_memo *learn(evaluator *e, const block *b)
{
    const trial *outer = e->trial;
    const block_memo *memo = &e->blocks[b->index];
    VEC(const block *) pending = {0};
    e->trial = NULL;
    for (const block *at = b; at && !e->blocks[at->index].has_facts; at = at->dominator)
        VEC_PUSH(e->a->mem, pending, at);
    while (pending.count) {
        const block *at = VEC_POP(pending);
        if (!e->blocks[at->index].has_facts)
            learn_block(e, at);
    }
    e->trial = outer;
    return memo;
}

const fact_list *facts_on_entry(evaluator *e, const block *b)
{
    return e->routine->cfg.is_irreducible ? NULL : learn(e, b)->entry_facts;
}

const fact_list *facts_within(evaluator *e, const block *b)
{
    if (e->trial && loop_contains(e->trial->loop, b))
        return e->trial->facts ? e->trial->facts : facts_on_entry(e, e->trial->loop->header);
    return e->routine->cfg.is_irreducible ? NULL : learn(e, b)->facts;
}

const fact_list *facts_of_instruction(evaluator *e, const block *b, const ptx_instr *instr)
{
    const fact_list *facts = facts_within(e, b);
    return instr->guard.kind ? facts_add(e->a, facts, evaluate_predicate(e, &instr->guard, true))
                             : facts;
}
