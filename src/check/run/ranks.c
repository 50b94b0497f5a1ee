/* Chooses the ranks of an operator's tensors. A product of a varying number of sizes is beyond the
 * solver, so the operator is run once for each of a few choices. They come from a survey, a run in
 * which ranks are symbols and kernels are left out: there is a choice that leads to each launch,
 * and one for each number with which a rank is compared on the way. */
#include "check/query/query.h"
#include "check/run/machine.h"

enum { CHOICES_MAX = 8, ROUNDS = 2 };

/* Enough dimensions for those that it names. If it has the size of each and counts the elements
 * too, as in `x.numel() / x.size(-1)`, one more stands for all the others. */
static unsigned expected_rank(const tensor *t)
{
    unsigned rank = MAX(t->leading, t->trailing);
    if (t->leading && t->trailing)
        rank = MAX(rank, 2);
    bool knows_all = (unsigned)__builtin_popcount(t->sizes_asked) >= rank;
    rank += !rank || (t->asks_element_count && knows_all && t->leading < 2);
    return MIN(rank, TENSOR_RANK_MAX);
}

static term *has_ranks(tensors all, const unsigned *ranks)
{
    term *same = term_bool(true);
    for (size_t i = 0; i < all.count; i++)
        same = term_and(same, term_eq(all.at[i]->rank, term_const(ranks[i])));
    return same;
}

static bool is_possible(solver *s, term *wish)
{
    return !term_is(wish, 0) && solver_solve(s, wish, ROUNDS) != ANSWER_NO;
}

/* The expected one, else the nearest; a scalar comes last. */
static unsigned nearest_rank(solver *s, term *wish, const tensor *t)
{
    int expected = (int)expected_rank(t);
    for (int step = 0; step < 2 * TENSOR_RANK_MAX; step++) {
        int rank = expected + (step % 2 ? (step + 1) / 2 : -step / 2);
        if (rank > 0 && is_possible(s, term_and(wish, term_eq(t->rank, term_const(rank)))))
            return (unsigned)rank;
    }
    return 0;
}

/* Those of which most is asked are settled first, since checks tie the others to them. */
static unsigned *choose(arena *mem, tensors all, solver *s, term *wish)
{
    unsigned *ranks = ARENA_ARRAY(mem, unsigned, all.count);
    for (unsigned expected = TENSOR_RANK_MAX; expected; expected--) {
        for (size_t i = 0; i < all.count; i++) {
            if (expected_rank(all.at[i]) != expected)
                continue;
            ranks[i] = nearest_rank(s, wish, all.at[i]);
            wish = term_and(wish, term_eq(all.at[i]->rank, term_const(ranks[i])));
        }
    }
    return ranks;
}

static void cover(arena *mem, tensors all, solver *s, term *goal, rank_choices *out)
{
    VEC_EACH (earlier, out->each)
        if (is_possible(s, term_and(goal, has_ranks(all, *earlier))))
            return;
    if (!is_possible(s, goal))
        return;
    if (out->each.count < CHOICES_MAX)
        VEC_PUSH(mem, out->each, choose(mem, all, s, goal));
    else
        out->has_more = true;
}

static bool compares_rank(tensors all, term *part)
{
    if (part->op != T_EQ || poly_count(part->arg[0]) != 1)
        return false;
    VEC_EACH (t, all)
        if (poly_at(part->arg[0], 0).monomial == (*t)->rank)
            return true;
    return false;
}

/* The program's own tests, and not the conditions inside the values that they test. */
static void collect_tests(term *condition, intmap *seen, terms *out)
{
    if (intmap_get(seen, condition->id))
        return;
    intmap_put(seen, condition->id, condition);
    VEC_PUSH(NULL, *out, condition);
    for (size_t i = 0; (condition->op == T_NOT || condition->op == T_AND) && i < condition->count;
         i++)
        collect_tests(condition->arg[i], seen, out);
}

static void cover_path(arena *mem, tensors all, const obligation *o, rank_choices *out)
{
    bounds none = {0};
    terms facts = {0}, parts = {0};
    intmap seen = {0};
    bounds_derive(&none, facts);
    solver *s = solver_create(&none, 1);
    term *reached = path_since(o->path, NULL);
    solver_assert(s, reached);
    collect_tests(reached, &seen, &parts);
    cover(mem, all, s, term_bool(true), out);
    VEC_EACH (part, parts)
        if (compares_rank(all, *part))
            cover(mem, all, s, *part, out);
    solver_destroy(s);
    bounds_free(&none);
    intmap_free(&seen);
    VEC_FREE(parts);
}

rank_choices ranks_choose(arena *mem, const trace *survey)
{
    rank_choices choices = {0};
    intmap done = {0};
    VEC_EACH (o, survey->obligations) {
        if (!intmap_get(&done, (uintptr_t)o->path + 1))
            cover_path(mem, survey->tensors, o, &choices);
        intmap_put(&done, (uintptr_t)o->path + 1, o);
    }
    intmap_free(&done);
    return choices;
}
