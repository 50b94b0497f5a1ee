/* Splits a pointer into the objects that it may point to. */
#include "check/state/memory.h"

enum { TARGETS_MAX = 64 };

static term *drop_tags(term *pointer, intmap *done)
{
    term *plain = pointer->flags & HAS_POINTER ? intmap_get(done, pointer->id) : pointer;
    if (plain)
        return plain;
    plain = pointer;
    for (size_t i = 0; i < poly_count(pointer); i++) {
        addend part = poly_at(pointer, i);
        term *atom = part.monomial, *bare = atom;
        if (atom->op == T_TAG) {
            bare = term_const(0);
        } else if (atom->op == T_ITE && atom->flags & HAS_POINTER) {
            term *when_true = drop_tags(atom->arg[1], done);
            bare = term_ite(atom->arg[0], when_true, drop_tags(atom->arg[2], done));
        }
        if (bare != atom)
            plain = term_add(plain, term_scale(term_sub(bare, atom), part.coef));
    }
    intmap_put(done, pointer->id, plain);
    return plain;
}

term *pointer_untagged(term *pointer)
{
    /* Choices share their sides, and terms never change. */
    static intmap done;
    return drop_tags(pointer, &done);
}

/* The addend that says where the pointer points: a choice first, else its base. */
static term *leading_part(term *pointer)
{
    term *base = NULL;
    for (size_t i = 0; i < poly_count(pointer); i++) {
        addend part = poly_at(pointer, i);
        if (part.coef != 1 || !(part.monomial->flags & HAS_POINTER))
            continue;
        if (part.monomial->op == T_ITE || part.monomial->op == T_TAG)
            return part.monomial;
        base = base ? base : part.monomial;
    }
    return base;
}

static void split(target t, const path *p, targets *out)
{
    term *lead = out->count < TARGETS_MAX ? leading_part(t.offset) : NULL;
    term *rest = lead ? term_sub(t.offset, lead) : NULL;
    if (!lead) {
        VEC_PUSH(NULL, *out, t);
    } else if (lead->op == T_ADDRESS) {
        VEC_PUSH(NULL, *out, (target){lead->object, rest, t.guard, t.window});
    } else if (lead->op == T_TAG) {
        split((target){NULL, rest, t.guard, lead->window}, p, out);
    } else if (lead->op == T_VAR) {
        /* A loop's pointer, before its stride is known: somewhere near where it started. */
        split((target){NULL, term_add(lead->symbol->origin, rest), t.guard, NULL}, p, out);
    } else {
        term *taken = path_settle(p, lead->arg[0]);
        for (int side = 1; side <= 2; side++) {
            term *guard = term_and(t.guard, side == 1 ? taken : term_not(taken));
            if (!term_is(guard, 0))
                split((target){NULL, term_add(rest, lead->arg[side]), guard, t.window}, p, out);
        }
    }
}

targets pointer_targets(term *pointer, const path *p)
{
    targets all = {0};
    split((target){NULL, pointer, term_bool(true), NULL}, p, &all);
    return all;
}

term *pointer_over_targets(term *pointer, const path *p, term *(*f)(void *context, const target *),
                           void *context)
{
    targets all = pointer_targets(pointer, p);
    term *value = NULL;
    for (size_t i = all.count; i--;) {
        term *one = f(context, &all.at[i]);
        value = value ? term_ite(all.at[i].guard, one, value) : one;
    }
    VEC_FREE(all);
    return value ? value : term_const(0);
}
