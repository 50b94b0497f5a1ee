/* Chooses the ranks of an operator's tensors. A product of a varying number of sizes is beyond the
 * solver, so the operator is run once for each of a few choices. They come from a survey, a run in
 * which ranks are symbols and kernels are left out. For each launch, and each number with which a
 * rank is compared on the way, there is a choice of the ranks that it seems to expect.
 *
 * Further choices stand for all the other ranks that it lets through. One dimension that it never
 * names stands for any number of them, and with a size of 1 for none. That leaves the ranks at
 * which two of its names, such as size(0) and size(-1), mean the same dimension. */
#include "check/query/query.h"
#include "check/run/machine.h"

enum { CHOICES_MAX = 24, ROUNDS = 2 };

typedef struct {
    arena *mem;
    tensors all;
    solver *s; /* knows the way to one launch */
    rank_choices *out;
} chooser;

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

static unsigned general_rank(const tensor *t)
{
    return MIN(t->leading + t->trailing + 1, TENSOR_RANK_MAX);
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

/* The wanted one, else the nearest; a scalar comes last. */
static unsigned nearest_rank(solver *s, term *wish, const tensor *t, unsigned wanted)
{
    for (int step = 0; step < 2 * TENSOR_RANK_MAX; step++) {
        int rank = (int)wanted + (step % 2 ? (step + 1) / 2 : -step / 2);
        if (rank > 0 && is_possible(s, term_and(wish, term_eq(t->rank, term_const(rank)))))
            return (unsigned)rank;
    }
    return 0;
}

/* Those of which most is asked are settled first, since checks tie the others to them. */
static unsigned *choose(const chooser *c, term *wish, unsigned (*wanted)(const tensor *))
{
    unsigned *ranks = ARENA_ARRAY(c->mem, unsigned, c->all.count);
    for (unsigned rank = TENSOR_RANK_MAX; rank; rank--) {
        for (size_t i = 0; i < c->all.count; i++) {
            if (wanted(c->all.at[i]) != rank)
                continue;
            ranks[i] = nearest_rank(c->s, wish, c->all.at[i], rank);
            wish = term_and(wish, term_eq(c->all.at[i]->rank, term_const(ranks[i])));
        }
    }
    return ranks;
}

static void add_choice(const chooser *c, rank_choice choice)
{
    VEC_EACH (earlier, c->out->each)
        if (!memcmp(earlier->ranks, choice.ranks, c->all.count * sizeof *choice.ranks))
            return;
    if (c->out->each.count < CHOICES_MAX)
        VEC_PUSH(c->mem, c->out->each, choice);
    else
        c->out->has_more = true;
}

/* An expected choice that meets the goal; or NULL. */
static const unsigned *find_expected(const chooser *c, term *goal)
{
    VEC_EACH (earlier, c->out->each)
        if (!earlier->expected &&
            is_possible(c->s, term_and(goal, has_ranks(c->all, earlier->ranks))))
            return earlier->ranks;
    return NULL;
}

static void cover_expected(const chooser *c, term *goal)
{
    if (!find_expected(c, goal) && is_possible(c->s, goal))
        add_choice(c, (rank_choice){choose(c, goal, expected_rank)});
}

static void cover_others(const chooser *c, term *goal)
{
    const unsigned *expected = find_expected(c, goal);
    if (!expected)
        return;
    add_choice(c, (rank_choice){choose(c, goal, general_rank), expected});
    VEC_EACH (each, c->all) {
        const tensor *t = *each;
        for (unsigned rank = MAX(t->leading, t->trailing); rank < t->leading + t->trailing;
             rank++) {
            term *wish = term_and(goal, term_eq(t->rank, term_const(rank)));
            if (is_possible(c->s, wish))
                add_choice(c, (rank_choice){choose(c, wish, general_rank), expected});
        }
    }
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

typedef void coverer(const chooser *c, term *goal);

static void cover_path(chooser c, const obligation *o, coverer *cover)
{
    bounds none = {0};
    terms facts = {0}, parts = {0};
    intmap seen = {0};
    bounds_derive(&none, facts);
    c.s = solver_create(&none, 1);
    term *reached = path_since(o->path, NULL);
    solver_assert(c.s, reached);
    collect_tests(reached, &seen, &parts);
    cover(&c, term_bool(true));
    VEC_EACH (part, parts)
        if (compares_rank(c.all, *part))
            cover(&c, *part);
    solver_destroy(c.s);
    bounds_free(&none);
    intmap_free(&seen);
    VEC_FREE(parts);
}

static void cover_paths(chooser c, const trace *survey, coverer *cover)
{
    intmap done = {0};
    VEC_EACH (o, survey->obligations) {
        if (!intmap_get(&done, (uintptr_t)o->path + 1))
            cover_path(c, o, cover);
        intmap_put(&done, (uintptr_t)o->path + 1, o);
    }
    intmap_free(&done);
}

rank_choices ranks_choose(arena *mem, const trace *survey)
{
    rank_choices choices = {0};
    chooser c = {mem, survey->tensors, .out = &choices};
    cover_paths(c, survey, cover_expected);
    cover_paths(c, survey, cover_others);
    return choices;
}
