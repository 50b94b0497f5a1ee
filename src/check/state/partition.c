/* Where a partition of dynamic shared memory ends, and what tells an overrun from a second name. */
#include "check/state/obligation.h"

term *window_start(const window *w, const object *o)
{
    return term_sub(w->pointer, o->address);
}

/* If only one of two is ever written, they are two names for one array. */
static bool may_end(const window *w, const window *other)
{
    return other != w && other->used && !other->doubtful && other->written == w->written;
}

static term *starts_before(const window *w, const window *other, const object *o, term *end)
{
    return term_between(term_plus(window_start(w, o), 1), window_start(other, o), end);
}

term *partition_size(const window *w, const object *o)
{
    term *end = o->size;
    VEC_EACH (other, w->launch->partitions)
        if (may_end(w, *other))
            end = term_ite(starts_before(w, *other, o, end), window_start(*other, o), end);
    return term_sub(end, window_start(w, o));
}

neighbour partition_neighbour(const window *w, const object *o)
{
    term *end = o->size;
    neighbour next = {term_const(0), term_const(0)};
    VEC_EACH (other, w->launch->partitions) {
        if (!may_end(w, *other))
            continue;
        term *is_nearer = starts_before(w, *other, o, end), *size = partition_size(*other, o);
        bool is_alike = !w->type || !(*other)->type || w->type == (*other)->type;
        term *spill = is_alike ? term_floor_div(size, 4) : term_plus(size, -1);
        end = term_ite(is_nearer, window_start(*other, o), end);
        next.size = term_ite(is_nearer, size, next.size);
        next.spill_max = term_ite(is_nearer, spill, next.spill_max);
    }
    return next;
}
