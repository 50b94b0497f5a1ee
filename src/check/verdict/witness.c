/* Finds a small solution of a query, and tells it in the user's terms. */
#include "check/verdict/verdict.h"

#include "check/terms/float_order.h"
#include "check/verdict/spelling.h"

enum { SEARCH_ROUNDS = 12, SHRINK_ROUNDS = 3, SHRINK_STEPS = 6, INPUTS_SHOWN_MAX = 12 };

terms witness_terms(const obligation *o, term *offset, term *limit)
{
    terms shown = {0};
    term *zero = term_const(0), *fixed[] = {offset, o->size, limit, o->freed ? o->freed : zero};
    for (size_t i = 0; i < COUNT_OF(fixed); i++)
        VEC_PUSH(NULL, shown, fixed[i]);
    for (int axis = 0; axis < 3; axis++) {
        const launch *l = o->launch;
        VEC_PUSH(NULL, shown, l ? l->thread_index[axis] : zero);
        VEC_PUSH(NULL, shown, l ? l->block_index[axis] : zero);
        VEC_PUSH(NULL, shown, l ? l->block[axis] : zero);
        VEC_PUSH(NULL, shown, l ? l->grid[axis] : zero);
    }
    return shown;
}

typedef struct {
    arena *mem;
    const command_line *line;
    query *q;
    solver *s;
    unsigned effort;
    terms symbols;  /* of the whole query */
    terms decisive; /* those that the solution takes its course from */
    intmap visited;
    spelling texts;
    term *wish; /* what has been settled of the solution so far */
    bool overflows;
    wide last_argument; /* that is read, whether or not argc is tested */
} hunt;

static bool is_size_input(const term *t)
{
    return t->symbol->kind == SYM_INPUT && !t->symbol->is_data;
}

/* Sizes from 1 to `largest`, where the program allows that; data no further from zero. */
static term *all_within(hunt *h, wide smallest, wide largest)
{
    term *all = term_bool(true);
    VEC_EACH (each, h->symbols) {
        range r = bounds_of(&h->q->known, *each);
        if ((*each)->symbol->kind != SYM_INPUT || *each == h->line->count)
            continue;
        wide low = is_size_input(*each) && r.hi >= smallest ? smallest : -largest;
        wide high = MAX(r.lo, 0) + largest;
        all = term_and(all, term_between(term_const(MIN(low, r.hi)), *each, term_const(high + 1)));
    }
    return all;
}

/* Each size is tiny, the largest allowed, or just enough for it, its square or its cube to
 * overflow. */
static term *all_extreme(hunt *h)
{
    static const wide edges[] = {1, 1626, 46341, 65537, (1 << 30) + 1};
    term *all = term_bool(true);
    VEC_EACH (each, h->symbols) {
        if (!is_size_input(*each) || *each == h->line->count)
            continue;
        range r = bounds_of(&h->q->known, *each);
        term *any = term_eq(*each, term_const(MIN(r.hi, INT32_MAX)));
        for (size_t i = 0; i < COUNT_OF(edges); i++)
            any = term_or(any, term_eq(*each, term_const(MAX(edges[i], r.lo))));
        all = term_and(all, any);
    }
    return all;
}

static answer search(hunt *h)
{
    enum { EXTREME = 3 };
    term *wishes[] = {all_within(h, 1, 4), all_within(h, 1, 40),    all_within(h, 1, 1100),
                      all_extreme(h),      all_within(h, 0, 70000), all_within(h, 0, INT32_MAX),
                      term_bool(true)};
    answer found = ANSWER_NO;
    /* Small inputs have been tried by the time that all are. */
    size_t first = h->q->scope == ALL_INPUTS ? EXTREME : 0;
    for (size_t i = first; i < COUNT_OF(wishes) && found != ANSWER_YES; i++) {
        if (i > first && wishes[i] == wishes[i - 1])
            continue;
        found = solver_solve(h->s, wishes[i], SEARCH_ROUNDS * h->effort);
        h->wish = i == EXTREME ? term_bool(true) : wishes[i];
    }
    return found;
}

/* Brings a value nearer to zero by bisection, and holds it there. */
static void shrink(hunt *h, term *t, wide floor)
{
    wide sign = solver_value(h->s, t) < 0 ? -1 : 1;
    term *size = term_scale(t, sign);
    wide low = MAX(floor, bounds_of(&h->q->known, size).lo), high = solver_value(h->s, size);
    for (int step = 0; step < 2 * SHRINK_STEPS && low < high; step++) {
        wide trial = step ? low + (high - low) / 2 : low;
        term *wish = term_and(h->wish, term_between(term_const(low), size, term_const(trial + 1)));
        if (solver_solve(h->s, wish, SHRINK_ROUNDS) == ANSWER_YES)
            high = solver_value(h->s, size);
        else
            low = trial + 1;
    }
    h->wish = term_and(h->wish, term_eq(size, term_const(high)));
}

/* Collects the symbols on the sides of choices that the solution takes. */
static void follow(hunt *h, term *t)
{
    if (term_is_const(t) || intmap_get(&h->visited, t->id))
        return;
    intmap_put(&h->visited, t->id, t);
    if (t->op == T_ITE) {
        follow(h, t->arg[0]);
        follow(h, t->arg[solver_value(h->s, t->arg[0]) ? 1 : 2]);
    } else if (t->op == T_AND && !solver_value(h->s, t)) {
        follow(h, t->arg[solver_value(h->s, t->arg[0]) ? 1 : 0]);
    } else {
        for (size_t i = 0; i < t->count; i++)
            follow(h, t->arg[i]);
    }
    if (t->op == T_VAR || t->op == T_READ)
        VEC_PUSH(NULL, h->decisive, t);
    if (t->op == T_WRAP && solver_value(h->s, t) != solver_value(h->s, t->arg[0]))
        h->overflows |= wide_abs(solver_value(h->s, t->arg[0])) >= POW2(wide_abs(t->value) - 1);
}

static int by_age(const void *a, const void *b)
{
    const term *left = *(term *const *)a, *right = *(term *const *)b;
    if (left->op == T_READ && right->op == T_READ && left->symbol == right->symbol &&
        term_is_const(left->arg[0]) && term_is_const(right->arg[0]))
        return left->arg[0]->value < right->arg[0]->value ? -1 : 1;
    return left->newest != right->newest ? (left->newest < right->newest ? -1 : 1)
           : left->id < right->id        ? -1
                                         : 1;
}

/* Only facts that are more than a range show that an input matters. */
static void find_decisive(hunt *h, bool all_facts)
{
    intmap_free(&h->visited);
    h->decisive.count = 0;
    h->overflows = false;
    follow(h, h->q->bad);
    follow(h, h->q->shown.at[AT_OFFSET]);
    follow(h, h->q->shown.at[AT_LIMIT]);
    terms facts = all_facts ? h->q->facts : query_slice(h->q);
    VEC_EACH (fact, facts) {
        term *tested = (*fact)->op == T_GE ? (*fact)->arg[0] : NULL;
        term *atom = tested && poly_count(tested) == 1 ? poly_at(tested, 0).monomial : NULL;
        if (all_facts || !atom || (atom->op != T_VAR && atom->op != T_READ))
            follow(h, *fact);
    }
    if (!all_facts)
        VEC_FREE(facts);
    if (h->decisive.count > 1)
        qsort((void *)h->decisive.at, h->decisive.count, sizeof(term *), by_age);
}

static void shrink_all(hunt *h)
{
    VEC_EACH (each, h->symbols)
        if ((*each)->symbol->is_failure && h->q->scope == MODEST_INPUTS_AND_FAILURES)
            shrink(h, *each, 0);
    if (h->line->count)
        shrink(h, h->line->count, 1);
    if (h->q->scope == ALL_INPUTS)
        return;
    find_decisive(h, false);
    terms inputs = h->decisive;
    h->decisive = (terms){0};
    for (size_t i = 0, done = 0; i < inputs.count && done < INPUTS_SHOWN_MAX; i++)
        if (is_size_input(inputs.at[i]) && inputs.at[i] != h->line->count && ++done)
            shrink(h, inputs.at[i], 1);
    VEC_FREE(inputs);
    /* The other arguments, such as a count of repetitions, decide how long a replay takes. */
    for (size_t i = 0, done = 0; i < h->symbols.count && done < INPUTS_SHOWN_MAX; i++)
        if (h->symbols.at[i]->symbol == h->line->numbers &&
            solver_value(h->s, h->symbols.at[i]) > 1 && ++done)
            shrink(h, h->symbols.at[i], 1);
    shrink(h, h->q->shown.at[AT_OFFSET], 0);
}

/* Each view of a text that the solution takes its course from is given what one real text yields.
 * That may change the course, and so which views matter. */
static bool spell_texts(hunt *h)
{
    h->texts = (spelling){h->mem, h->line, h->s, h->symbols, &h->wish};
    for (bool found_more = true; found_more;) {
        find_decisive(h, true);
        if (!spelling_settle(&h->texts, h->decisive, &found_more))
            return false;
    }
    return true;
}

static wide text_index(hunt *h, term *view)
{
    return wide_floor_div(solver_value(h->s, view->arg[0]), TEXT_SPACING);
}

static const char *source_of(hunt *h, term *input)
{
    if (!input->symbol->is_of_text)
        return input->symbol->about;
    wide index = text_index(h, input), variable = index - VARIABLE_INDEX_BASE;
    if (variable >= 0 && variable < (wide)h->line->variables.count)
        return arena_printf(h->mem, "$%s", h->line->variables.at[variable]);
    if (index >= OPTION_INDEX_BASE)
        return arena_printf(h->mem, "option -%c", (char)(index - OPTION_INDEX_BASE));
    return arena_printf(h->mem, "argv[%d]", (int)index);
}

static const char *name_of(hunt *h, term *input)
{
    const symbol *source = input->symbol;
    if (input->op != T_READ || source == h->line->numbers || !source->var->name)
        return input->name;
    wide index = solver_value(h->s, input->arg[0]) / MAX(source->element_bytes, 1);
    return arena_printf(h->mem, "%s[%s]", source->var->name, wide_format(index).text);
}

static bool is_unset_variable(hunt *h, term *t)
{
    return t->symbol == h->line->is_set && !solver_value(h->s, t);
}

static bool is_plain_number(hunt *h, term *t)
{
    return t->symbol == h->line->numbers && solver_value(h->s, t->arg[0]) % TEXT_SPACING == 0;
}

/* Notes an input that is no integer, unless it is an argument that only has to be some other word.
 */
static void describe_text(hunt *h, fault *f, term *t)
{
    const symbol *source = t->symbol;
    const char *text = source->is_of_text ? spelling_of(&h->texts, text_index(h, t)) : NULL, *told;
    if (is_unset_variable(h, t))
        told = arena_printf(h->mem, "%s unset", source_of(h, t));
    else if (text && source == h->line->is_set && text_is(text, "1"))
        told = arena_printf(h->mem, "%s set", source_of(h, t));
    else if (text && !is_plain_number(h, t) && (source->is_real || !text_is(text, "1")))
        told = arena_printf(h->mem, "%s = \"%s\"", source_of(h, t), text);
    else if (!text && source->is_real)
        told = arena_printf(h->mem, "%s = %s", source_of(h, t),
                            spelling_of_real(h->mem, solver_value(h->s, t)));
    else
        return;
    VEC_EACH (earlier, f->texts)
        if (text_is(*earlier, told))
            return;
    if (f->texts.count < INPUTS_SHOWN_MAX)
        VEC_PUSH(h->mem, f->texts, told);
}

static void describe_integer(hunt *h, fault *f, term *t)
{
    if (t->symbol->kind != SYM_INPUT || t == h->line->count || t->symbol->tensor ||
        (t->symbol->is_of_text && !is_plain_number(h, t)))
        return;
    witness_input input = {name_of(h, t), source_of(h, t), solver_value(h->s, t)};
    f->witness.is_command_line &= t->symbol->is_of_text;
    VEC_EACH (earlier, f->witness.inputs)
        if (text_is(earlier->source, input.source) && earlier->value == input.value &&
            (!input.name || (earlier->name && text_is(earlier->name, input.name))))
            return;
    if (f->witness.inputs.count < INPUTS_SHOWN_MAX)
        VEC_PUSH(h->mem, f->witness.inputs, input);
}

static void describe_inputs(hunt *h, const trace *t, fault *f)
{
    find_decisive(h, false);
    f->witness.overflows = h->overflows;
    f->witness.is_command_line = h->line->count != NULL;
    VEC_EACH (each, h->decisive)
        describe_integer(h, f, *each);
    shapes_describe(h->mem, t, h->s, h->symbols, h->decisive, f);
    /* What only opens the way there is told too, if it is a text or the device. */
    find_decisive(h, true);
    VEC_EACH (each, h->decisive) {
        describe_text(h, f, *each);
        if ((*each)->symbol->is_of_device)
            describe_integer(h, f, *each);
        if ((*each)->symbol->is_of_text && text_index(h, *each) < OPTION_INDEX_BASE)
            h->last_argument = MAX(h->last_argument, text_index(h, *each));
    }
}

/* Whether it is an input that a command line cannot give. */
static bool is_from_elsewhere(hunt *h, term *t)
{
    if (t->symbol->is_of_text)
        return text_index(h, t) >= VARIABLE_INDEX_BASE && !is_unset_variable(h, t);
    return (is_size_input(t) && t != h->line->count) || t->symbol->is_real;
}

static void describe_command_line(hunt *h, fault *f)
{
    enum { ARGUMENTS_SHOWN_MAX = 64 };
    size_t count = (size_t)MAX(solver_value(h->s, h->line->count) - 1, h->last_argument);
    f->witness.is_command_line &= count <= ARGUMENTS_SHOWN_MAX;
    if (!f->witness.is_command_line)
        return;
    find_decisive(h, false);
    VEC_EACH (fact, h->q->tested)
        follow(h, *fact);
    VEC_EACH (each, h->decisive)
        f->witness.is_command_line &= !is_from_elsewhere(h, *each);
    find_decisive(h, true);
    VEC_EACH (each, h->decisive)
        f->witness.is_command_line &= is_size_input(*each) || !is_from_elsewhere(h, *each);
    VEC_EACH (each, h->texts.spelt) {
        wide letter = each->index - OPTION_INDEX_BASE;
        if (letter > ' ' && letter <= '~') {
            VEC_PUSH(h->mem, f->witness.arguments, arena_printf(h->mem, "-%c", (char)letter));
            VEC_PUSH(h->mem, f->witness.arguments, each->text);
        }
    }
    for (size_t i = f->witness.arguments.count; i < count; i++)
        VEC_PUSH(h->mem, f->witness.arguments, spelling_of(&h->texts, i + 1));
}

static void describe(hunt *h, const trace *t, fault *f)
{
    term **shown = h->q->shown.at;
    f->witness.offset = solver_value(h->s, shown[AT_OFFSET]);
    f->witness.size = solver_value(h->s, shown[AT_SIZE]);
    f->witness.limit = solver_value(h->s, shown[AT_LIMIT]);
    wide freed = solver_value(h->s, shown[AT_FREED]);
    f->freed = freed >= 1 && freed <= (wide)t->frees.count ? t->frees.at[freed - 1] : NULL;
    for (int axis = 0; axis < 3; axis++) {
        wide *places[] = {f->witness.thread, f->witness.block, f->witness.block_size,
                          f->witness.grid_size};
        for (int i = 0; i < 4; i++)
            places[i][axis] = solver_value(h->s, shown[AT_LAUNCH + 4 * axis + i]);
    }
    describe_inputs(h, t, f);
    f->inputs_are = term_bool(true);
    VEC_EACH (each, h->symbols)
        if (is_size_input(*each))
            f->inputs_are =
                term_and(f->inputs_are, term_eq(*each, term_const(solver_value(h->s, *each))));
    VEC_EACH (each, h->symbols)
        if ((*each)->symbol->is_failure && solver_value(h->s, *each))
            f->failed_call = (*each)->symbol->about;
    f->witness.is_command_line &= !f->failed_call;
    if (h->line->count)
        describe_command_line(h, f);
}

static void prepare(hunt *h, term *certainty)
{
    term *all = h->q->bad;
    VEC_EACH (fact, h->q->facts)
        all = term_and(all, *fact);
    h->symbols = term_symbols(all, 0);
    solver_assert(h->s, all);
    solver_assert(h->s, certainty);
    VEC_EACH (each, h->q->shown)
        solver_watch(h->s, *each);
    if (h->line->count)
        solver_watch(h->s, h->line->count);
}

answer witness_find(arena *mem, const trace *t, query *q, unsigned effort, bool is_shown,
                    fault *out)
{
    term *certainty = query_certainty(q);
    if (term_is(certainty, 0))
        return ANSWER_NO;
    hunt h = {mem, &t->arguments, q, solver_create(&q->known, effort), effort};
    prepare(&h, certainty);
    answer found = search(&h);
    if (found == ANSWER_YES && is_shown) {
        shrink_all(&h);
        found = spell_texts(&h) ? ANSWER_YES : ANSWER_UNKNOWN;
    }
    if (found == ANSWER_YES && is_shown)
        describe(&h, t, out);
    solver_destroy(h.s);
    VEC_FREE(h.symbols);
    VEC_FREE(h.decisive);
    intmap_free(&h.visited);
    return found;
}
