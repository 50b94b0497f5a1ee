/* Spells out the texts of a witness, and rounds its real numbers. */
#include "check/verdict/spelling.h"

#include "check/terms/float_order.h"

#include <float.h>
#include <math.h>

enum { ROUNDS = 3, LENGTH_MAX = 255 };

const char *spelling_of(const spelling *sp, wide index)
{
    VEC_EACH (each, sp->spelt)
        if (each->index == index)
            return each->text;
    return "1";
}

const char *spelling_of_real(arena *mem, wide rank)
{
    double number = float_of_rank(rank, 64);
    for (int digits = 1;; digits++) {
        const char *text = arena_printf(mem, "%.*g", digits, number);
        if (digits == DBL_DECIMAL_DIG || strtod(text, NULL) == number)
            return text;
    }
}

static bool holds(spelling *sp, terms equations)
{
    VEC_EACH (each, equations)
        if (!solver_value(sp->s, *each))
            return false;
    return true;
}

/* With `insists`, the wishes for a small solution give way. */
static bool settle(spelling *sp, term *condition, bool insists)
{
    term *settled = sp->settled ? term_and(sp->settled, condition) : condition;
    term *wish = insists ? settled : term_and(*sp->wish, condition);
    terms equations = {0};
    term_conjuncts(condition, &equations);
    bool is_possible = holds(sp, equations) || solver_solve(sp->s, wish, ROUNDS) == ANSWER_YES;
    VEC_FREE(equations);
    if (is_possible) {
        sp->settled = settled;
        *sp->wish = wish;
    }
    return is_possible;
}

static term *has_rank_of(term *rank, double number)
{
    return term_eq(rank, term_const(float_rank(number, 64)));
}

/* A plain number if one will do, or else the solution's with as few digits as possible. */
static void round_real(spelling *sp, term *rank)
{
    static const double plain[] = {1, 0, 0.5, 2, -1, 0.1, 10, 100};
    for (size_t i = 0; i < COUNT_OF(plain); i++)
        if (settle(sp, has_rank_of(rank, plain[i]), false))
            return;
    double number = float_of_rank(solver_value(sp->s, rank), 64);
    for (int digits = 1; digits <= DBL_DECIMAL_DIG; digits++) {
        /* The solution tends to lie on the edge of what will do, and rounding may cross that. */
        double step = pow(10, 1 - digits);
        for (int i = 0; i < 3; i++) {
            double near = number * (1 + (i == 2 ? -step : i * step));
            near = strtod(arena_printf(sp->mem, "%.*g", digits, near), NULL);
            if (isfinite(near) && settle(sp, has_rank_of(rank, near), false))
                return;
        }
    }
}

static wide position_of(spelling *sp, term *view)
{
    return solver_value(sp->s, view->arg[0]);
}

static bool is_view_of(spelling *sp, term *t, wide index)
{
    return t->symbol->is_of_text && wide_floor_div(position_of(sp, t), TEXT_SPACING) == index;
}

static size_t offset_of(spelling *sp, term *view)
{
    return (size_t)(position_of(sp, view) & (TEXT_SPACING - 1));
}

/* That a view stays where it is, and shows what `text` holds there. */
static term *shows(spelling *sp, term *view, const char *text)
{
    const char *rest = text + MIN(offset_of(sp, view), strlen(text));
    term *agrees;
    if (view->symbol == sp->line->letters)
        agrees = term_eq(view, term_const(*rest));
    else if (view->symbol == sp->line->numbers)
        agrees = term_eq(view, term_wrap(term_const(strtoll(rest, NULL, 10)),
                                         view->range.hi > INT32_MAX ? 64 : 32, true));
    else if (view->symbol == sp->line->reals)
        agrees = has_rank_of(view, strtod(rest, NULL));
    else if (view->symbol == sp->line->lengths)
        agrees = term_eq(view, term_const(MAX(strlen(rest), SHORT_TEXT_LETTERS)));
    else
        agrees = term_eq(view, term_const(solver_value(sp->s, view)));
    return term_and(term_eq(view->arg[0], term_const(position_of(sp, view))), agrees);
}

/* The letters that the solution has for these views, as far as they are printable. */
static char *letters_of(spelling *sp, terms views)
{
    char *text = ARENA_ARRAY(sp->mem, char, LENGTH_MAX + 1);
    size_t length = 1;
    memset(text, '1', LENGTH_MAX);
    VEC_EACH (view, views) {
        size_t offset = offset_of(sp, *view);
        wide value = solver_value(sp->s, *view);
        if ((*view)->symbol == sp->line->lengths)
            length = MAX(length, offset + (size_t)value);
        if ((*view)->symbol != sp->line->letters || offset >= LENGTH_MAX)
            continue;
        length = MAX(length, offset + 1);
        if (!value || (value >= ' ' && value <= '~'))
            text[offset] = (char)value;
    }
    text[MIN(length, LENGTH_MAX)] = 0;
    return text;
}

/* A number that is read from the text is best spelt as it is, after any letters before it. */
static words candidates_for(spelling *sp, terms views)
{
    words all = {0};
    const char *letters = letters_of(sp, views);
    VEC_EACH (view, views) {
        bool is_real = (*view)->symbol == sp->line->reals;
        wide value = solver_value(sp->s, *view);
        if (is_real || (*view)->symbol == sp->line->numbers)
            VEC_PUSH(
                sp->mem, all,
                arena_printf(sp->mem, "%.*s%s", (int)offset_of(sp, *view), letters,
                             is_real ? spelling_of_real(sp->mem, value) : wide_format(value).text));
    }
    VEC_PUSH(sp->mem, all, "1");
    VEC_PUSH(sp->mem, all, letters);
    VEC_PUSH(sp->mem, all, arena_printf(sp->mem, "%s1", letters));
    return all;
}

static bool try_text(spelling *sp, terms views, const char *text, bool insists)
{
    term *all = term_bool(true);
    VEC_EACH (view, views)
        all = term_and(all, shows(sp, *view, text));
    return settle(sp, all, insists);
}

static bool spell(spelling *sp, wide index, terms views)
{
    VEC_EACH (each, sp->spelt)
        if (each->index == index)
            return try_text(sp, views, each->text, false) || try_text(sp, views, each->text, true);
    words candidates = candidates_for(sp, views);
    /* All its letters at once, or the solver would just move a difference to the next. */
    VEC_EACH (t, sp->symbols)
        if ((*t)->symbol == sp->line->letters && is_view_of(sp, *t, index))
            VEC_PUSH(sp->mem, views, *t);
    for (int insists = 0; insists < 2; insists++) {
        VEC_EACH (text, candidates) {
            if (try_text(sp, views, *text, insists)) {
                VEC_PUSH(sp->mem, sp->spelt, (spelt_text){index, *text});
                return true;
            }
        }
    }
    return false;
}

static bool is_done(const spelling *sp, const term *t)
{
    VEC_EACH (each, sp->done)
        if (*each == t)
            return true;
    return false;
}

bool spelling_settle(spelling *sp, terms decisive, bool *found_more)
{
    term *next = NULL;
    VEC_EACH (t, decisive)
        if (!next && ((*t)->symbol->is_real || (*t)->symbol->is_of_text) && !is_done(sp, *t))
            next = *t;
    *found_more = next;
    if (!next)
        return true;
    if (!next->symbol->is_of_text) {
        VEC_PUSH(sp->mem, sp->done, next);
        round_real(sp, next);
        return true;
    }
    wide index = wide_floor_div(position_of(sp, next), TEXT_SPACING);
    terms views = {0};
    VEC_EACH (t, decisive) {
        if (is_view_of(sp, *t, index) && !is_done(sp, *t)) {
            VEC_PUSH(sp->mem, sp->done, *t);
            VEC_PUSH(sp->mem, views, *t);
        }
    }
    /* Rounding must not move a view to another text. */
    VEC_EACH (view, views)
        settle(sp, term_eq((*view)->arg[0], term_const(position_of(sp, *view))), false);
    VEC_EACH (view, views)
        if ((*view)->symbol->is_real)
            round_real(sp, *view);
    return spell(sp, index, views);
}
