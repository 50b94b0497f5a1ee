/* Walks over terms, and rebuilds them with some parts replaced. */
#include "check/terms/term.h"

static term *rebuild_polynomial(rewriter *r, term *t)
{
    term *result = t->op == T_SUM ? t : term_const(1);
    for (size_t i = 0; i < t->count; i++) {
        term *part = term_rewrite(r, t->arg[i]);
        if (t->op == T_PRODUCT)
            result = term_mul(result, part);
        else if (part != t->arg[i])
            result = term_add(result, term_scale(term_sub(part, t->arg[i]), t->coef[i]));
    }
    return result;
}

static term *rebuild_operation(term *t, term **arg)
{
    switch (t->op) {
    case T_READ: {
        term *read = term_read(t->symbol, arg[0]);
        if (!read->name && !(t->flags & HAS_ITERATION))
            read->name = t->name;
        return read;
    }
    case T_ITE:
        return term_ite(arg[0], arg[1], arg[2]);
    case T_WRAP:
        return term_wrap(arg[0], (unsigned)wide_abs(t->value), t->value < 0);
    case T_DIV:
        return term_div(arg[0], arg[1]);
    case T_REM:
        return term_rem(arg[0], arg[1]);
    case T_FLOOR_DIV:
        return term_floor_div(arg[0], arg[1]->value);
    case T_FLOOR_MOD:
        return term_floor_mod(arg[0], arg[1]->value);
    case T_BIT_AND:
        /* An operand turns negative only where the result is not used, as in the iteration before
         * the first. What the solver knows of the operation must not rule that place out. */
        return term_bit_and(term_max(arg[0], term_const(0)), term_max(arg[1], term_const(0)), 64);
    case T_CONCAT:
        return term_concat(arg[0], (uint64_t)t->value, arg[1]);
    case T_GE:
        return term_ge(arg[0], term_const(0));
    case T_EQ:
        return term_eq(arg[0], term_const(0));
    case T_NOT:
        return term_not(arg[0]);
    case T_AND:
        return term_and(arg[0], arg[1]);
    default:
        break;
    }
    return term_node(t->op, t->value, arg[0], arg[1], arg[2]);
}

static term *rebuild(rewriter *r, term *t)
{
    if (t->op == T_SUM || t->op == T_PRODUCT)
        return rebuild_polynomial(r, t);
    term *arg[3] = {t, t, NULL};
    bool changed = false;
    for (size_t i = 0; i < t->count; i++) {
        arg[i] = term_rewrite(r, t->arg[i]);
        changed |= arg[i] != t->arg[i];
        if (t->op == T_ITE && term_is_const(arg[0]))
            return term_rewrite(r, t->arg[arg[0]->value ? 1 : 2]);
    }
    return changed ? rebuild_operation(t, arg) : t;
}

term *term_rewrite(rewriter *r, term *t)
{
    if (term_is_const(t) || t->newest < r->from_id)
        return t;
    term *result = intmap_get(&r->done, t->id);
    if (result)
        return result;
    result = r->before ? r->before(r, t) : NULL;
    if (!result) {
        result = rebuild(r, t);
        if (r->after)
            result = r->after(r, t, result);
    }
    rewriter_set(r, t, result);
    return result;
}

void rewriter_set(rewriter *r, term *from, term *to)
{
    intmap_put(&r->done, from->id, to);
}

term *term_substitute(term *t, term *var, term *value)
{
    rewriter r = {.from_id = var->newest};
    rewriter_set(&r, var, value);
    term *result = term_rewrite(&r, t);
    intmap_free(&r.done);
    return result;
}

static term *succeed(rewriter *r, term *t)
{
    (void)r;
    if (!(t->flags & HAS_FAILURE))
        return t;
    return t->op == T_VAR ? term_const(0) : NULL;
}

term *term_if_calls_succeed(term *t)
{
    /* Terms never change, and each status builds on the one before. */
    static rewriter none_fails = {succeed};
    return t->flags & HAS_FAILURE ? term_rewrite(&none_fails, t) : t;
}

void term_collect(term *t, uint32_t from_id, intmap *seen, terms *out)
{
    if (term_is_const(t) || t->newest < from_id || intmap_get(seen, t->id))
        return;
    intmap_put(seen, t->id, t);
    for (size_t i = 0; i < t->count; i++)
        term_collect(t->arg[i], from_id, seen, out);
    VEC_PUSH(NULL, *out, t);
}

terms term_symbols(term *t, uint32_t from_id)
{
    intmap seen = {0};
    terms parts = {0};
    term_collect(t, from_id, &seen, &parts);
    intmap_free(&seen);
    size_t kept = 0;
    VEC_EACH (part, parts)
        if ((*part)->op == T_VAR || (*part)->op == T_READ)
            parts.at[kept++] = *part;
    parts.count = kept;
    return parts;
}

bool term_mentions(term *t, term *var)
{
    terms symbols = term_symbols(t, var->newest);
    bool found = false;
    VEC_EACH (s, symbols)
        found |= *s == var;
    VEC_FREE(symbols);
    return found;
}

const char *term_opaque_reason(term *t)
{
    terms symbols = term_symbols(t, 0);
    const char *why = NULL, *fallback = NULL;
    VEC_EACH (s, symbols) {
        if ((*s)->symbol->screened_at)
            fallback = "input that the program tests in a way that is not modelled";
        else if ((*s)->symbol->kind == SYM_OPAQUE && (*s)->symbol->is_fallback)
            fallback = (*s)->symbol->about;
        else if ((*s)->symbol->kind == SYM_OPAQUE && (!why || (*s)->flags & HAS_FREE))
            why = (*s)->symbol->about;
    }
    VEC_FREE(symbols);
    return why ? why : fallback;
}

static term *over_choices(term *t, term *(*f)(void *, term *), void *context, unsigned *budget)
{
    for (size_t i = 0; *budget && i < poly_count(t); i++) {
        addend part = poly_at(t, i);
        term *choice = part.monomial, *side[2];
        if (choice->op != T_ITE)
            continue;
        --*budget;
        for (size_t j = 0; j < 2; j++) {
            term *chosen = term_add(t, term_scale(term_sub(choice->arg[j + 1], choice), part.coef));
            side[j] = over_choices(chosen, f, context, budget);
        }
        return term_ite(choice->arg[0], side[0], side[1]);
    }
    return f(context, t);
}

term *term_over_choices(term *t, term *(*f)(void *context, term *), void *context)
{
    unsigned budget = 8;
    return over_choices(t, f, context, &budget);
}
