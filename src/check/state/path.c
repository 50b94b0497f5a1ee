/* Path conditions as a tree. */
#include "check/state/path.h"

unsigned path_depth(const path *p)
{
    return p ? p->depth : 0;
}

/* The id of the oldest symbol in an error check; 0 for any other condition. */
static uint32_t first_failure_checked(term *condition)
{
    if (condition->flags != HAS_FREE)
        return 0;
    terms symbols = term_symbols(condition, 0);
    rewriter none_fails = {0};
    uint32_t first = UINT32_MAX;
    bool is_check = symbols.count > 0;
    VEC_EACH (each, symbols) {
        is_check &= (*each)->symbol->is_failure;
        first = MIN(first, (*each)->id);
        rewriter_set(&none_fails, *each, term_const(0));
    }
    is_check = is_check && term_is(term_rewrite(&none_fails, condition), 1);
    intmap_free(&none_fails.done);
    VEC_FREE(symbols);
    return is_check ? first : 0;
}

const path *path_skip_error_checks(const path *p)
{
    return p && p->first_failure ? p->earlier : p;
}

void path_error_checks_of(const path *p, const term *failure, terms *out)
{
    for (; p; p = p->parent)
        if (p->first_failure && p->first_failure <= failure->id &&
            failure->id <= p->condition->newest)
            term_conjuncts(p->condition, out);
}

static path *add_step(const path *p, term *condition)
{
    path next = {.parent = p,
                 .earlier = path_skip_error_checks(p),
                 .condition = condition,
                 .depth = path_depth(p) + 1};
    return arena_copy(term_arena(), &next, sizeof next);
}

const path *path_extend(const path *p, term *condition, bool tested)
{
    if (term_is(condition, 1))
        return p;
    path *next = add_step(p, condition);
    next->first_failure = first_failure_checked(condition);
    next->tested = tested;
    return next;
}

const path *path_mark(const path *p, term *condition)
{
    return add_step(p, condition);
}

const path *path_common(const path *a, const path *b)
{
    while (a && b && a != b) {
        if (a->depth > b->depth)
            a = a->parent;
        else
            b = b->parent;
    }
    return a == b ? a : NULL;
}

term *path_since(const path *p, const path *ancestor)
{
    term *all = term_bool(true);
    for (; p && p != ancestor; p = p->parent)
        all = term_and(p->condition, all);
    return all;
}

static bool plainly_implies(const term *known, const term *wanted, int depth)
{
    return known == wanted || (known->op == T_AND && depth &&
                               (plainly_implies(known->arg[0], wanted, depth - 1) ||
                                plainly_implies(known->arg[1], wanted, depth - 1)));
}

term *path_settle(const path *p, term *condition)
{
    if (term_is_const(condition))
        return condition;
    term *opposite = term_not(condition);
    for (; p; p = p->parent) {
        if (plainly_implies(p->condition, condition, 5))
            return term_bool(true);
        if (plainly_implies(p->condition, opposite, 5))
            return term_bool(false);
    }
    return condition;
}
