/* Path conditions as a tree. */
#include "check/state/path.h"

unsigned path_depth(const path *p)
{
    return p ? p->depth : 0;
}

/* The id of its oldest symbol if all are failures of calls; else 0. */
static uint32_t first_failure_in(term *t)
{
    static intmap firsts;
    if (!t->count)
        return term_is_const(t) ? UINT32_MAX : t->flags & HAS_FAILURE ? t->id : 0;
    const uint32_t *known = intmap_get(&firsts, t->id);
    if (known)
        return *known;
    uint32_t first = t->op == T_READ ? 0 : UINT32_MAX;
    for (size_t i = 0; i < t->count; i++) {
        uint32_t own = first_failure_in(t->arg[i]);
        first = MIN(first, own);
    }
    intmap_put(&firsts, t->id, arena_copy(term_arena(), &first, sizeof first));
    return first;
}

/* The id of the oldest symbol in an error check; 0 for any other condition. */
static uint32_t first_failure_checked(term *condition)
{
    bool is_check = condition->flags == (HAS_FREE | HAS_FAILURE) &&
                    term_is(term_if_calls_succeed(condition), 1);
    return is_check ? first_failure_in(condition) : 0;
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
