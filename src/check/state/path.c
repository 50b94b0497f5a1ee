/* Path conditions as a tree. */
#include "check/state/path.h"

unsigned path_depth(const path *p)
{
    return p ? p->depth : 0;
}

const path *path_extend(const path *p, term *condition, bool tested)
{
    if (term_is(condition, 1))
        return p;
    path next = {p, condition, path_depth(p) + 1, tested};
    return arena_copy(term_arena(), &next, sizeof next);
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
