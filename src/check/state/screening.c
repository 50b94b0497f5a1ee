/* What loops have tested of every element of an input, so that a witness agrees with it. */
#include "check/state/memory.h"

static bool moves_in_step(const repetition *runs, term *index)
{
    wide stride;
    term *start;
    return repetition_stride(runs, index, &stride, &start) && stride;
}

static void add_screening(symbol *source, screening found)
{
    found.next = source->screenings;
    source->screenings = arena_copy(term_arena(), &found, sizeof found);
}

void screenings_add_of_text(repetition runs, term *condition, uint64_t time)
{
    terms symbols = term_symbols(condition, runs.first_id);
    term *view = NULL;
    bool is_regular = true;
    VEC_EACH (each, symbols) {
        bool is_view = (*each)->symbol->is_of_text && moves_in_step(&runs, (*each)->arg[0]);
        is_regular &= is_view || *each == runs.var;
        if (is_view && (!view || (*each)->id < view->id))
            view = *each;
    }
    if (view && is_regular)
        add_screening(view->symbol, (screening){runs, view->arg[0], condition, time});
    VEC_FREE(symbols);
}

static void screen_inputs(repetition runs, term *condition, term *entered, uint64_t time)
{
    terms symbols = term_symbols(condition, runs.first_id), inputs = {0};
    VEC_EACH (each, symbols)
        if ((*each)->symbol->kind == SYM_INPUT)
            VEC_PUSH(NULL, inputs, *each);
    term *held = term_implies(entered, condition);
    VEC_EACH (input, inputs) {
        symbol *source = (*input)->symbol;
        term *index = (*input)->op == T_READ ? (*input)->arg[0] : runs.var;
        if (inputs.count == 1 && moves_in_step(&runs, index))
            add_screening(source, (screening){runs, index, held, time});
        else if (source->is_data && !source->screened_at)
            source->screened_at = time;
    }
    if (!inputs.count && !term_is_const(held) && condition->flags & HAS_FREE)
        screenings_add_of_text(runs, held, time);
    VEC_FREE(symbols);
    VEC_FREE(inputs);
}

void screenings_record(repetition runs, uint64_t time)
{
    terms conditions = {0};
    term_conjuncts(path_since(runs.completed, runs.path), &conditions);
    term *entered = path_since(runs.path->parent, NULL);
    VEC_EACH (condition, conditions)
        screen_inputs(runs, *condition, entered, time);
    VEC_FREE(conditions);
}
