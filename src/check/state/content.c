/* An object's bytes as the history of writes to it. A load reads back through that history. */
#include "check/state/memory.h"

enum { UNDECIDED_WRITES_MAX = 72, SEQUENCE_SIZES = 17 };

typedef enum { SEQUENCE, FILLED, COMPUTED, STORE, COPY, MERGE, REPEATED, REDIRECT } content_kind;

struct content {
    content_kind kind;
    const content *before, *other; /* `other`: a COPY's source, or a MERGE's second side */
    effect write;
    term *detail; /* the fill byte, the source offset or the merge condition */
    const repetition *runs;
    const char *about;
    symbol **by_size;
    wide place; /* of offset 0 in those sequences */
    content_reader read;
    void *context;
    struct remembered *loads;
    term *token;
};

typedef struct remembered {
    term *offset, *value;
    uint64_t size_bytes;
    struct remembered *next;
} remembered;

typedef struct {
    term *offset;
    uint64_t size_bytes;
    int undecided; /* writes passed so far that may or may not overlap it */
} load;

static content *content_create(content shape)
{
    return arena_copy(term_arena(), &shape, sizeof shape);
}

/* The symbols are made at once, so that their age is the content's. */
static content *sequence_create(symbol_kind kind, const char *about)
{
    symbol **by_size = ARENA_ARRAY(term_arena(), symbol *, SEQUENCE_SIZES);
    for (unsigned size = 1; size <= 8; size *= 2) {
        by_size[size] = term_var(kind, range_of_type(8 * size, true), about)->symbol;
        by_size[size]->is_data = true;
    }
    return content_create((content){.kind = SEQUENCE, .about = about, .by_size = by_size});
}

content *content_opaque(const char *why)
{
    return sequence_create(SYM_OPAQUE, why);
}

content *content_chosen(void)
{
    return sequence_create(SYM_CHOICE, NULL);
}

content *content_input(const char *source, const char *name)
{
    content *c = sequence_create(SYM_INPUT, source);
    c->write.input = source;
    for (unsigned size = 1; size <= 8; size *= 2) {
        c->by_size[size]->var->name = name;
        c->by_size[size]->element_bytes = size;
    }
    return c;
}

/* All objects share one sequence, each at its own place in it. */
const content *content_uninitialised(void)
{
    static const content *shared;
    static wide next_place;
    if (!shared) {
        shared = content_opaque("memory that may be uninitialised");
        for (unsigned size = 1; size <= 8; size *= 2)
            shared->by_size[size]->is_fallback = true;
    }
    content *c = content_create(*shared);
    c->place = next_place += POW2(44);
    return c;
}

const content *content_filled(term *byte)
{
    return content_create((content){.kind = FILLED, .detail = term_wrap(byte, 8, false)});
}

const content *content_computed(content_reader read, void *context)
{
    return content_create((content){.kind = COMPUTED, .read = read, .context = context});
}

const content *content_store(const content *before, effect store)
{
    return content_create((content){.kind = STORE, .before = before, .write = store});
}

const content *content_copy(const content *before, term *offset, term *size, const content *from,
                            term *from_offset)
{
    effect write = {offset, size, .input = from->kind == SEQUENCE ? from->write.input : NULL};
    return content_create((content){COPY, before, from, write, from_offset});
}

const content *content_merge(term *condition, const content *a, const content *b)
{
    return a == b ? a : content_create((content){MERGE, a, b, .detail = condition});
}

void content_redirect(content *placeholder, const content *actual)
{
    *placeholder = (content){.kind = REDIRECT, .before = actual};
}

static term *unknown_bytes(load l, const char *why)
{
    return term_opaque(range_of_type(8 * l.size_bytes, true), why, l.offset);
}

static term *load_from(const content *c, load l);

static term *load_leaf(const content *c, load l)
{
    if (c->kind == COMPUTED)
        return c->read(c->context, l.offset, l.size_bytes);
    if (c->kind == SEQUENCE && l.size_bytes < SEQUENCE_SIZES && c->by_size[l.size_bytes])
        return term_read(c->by_size[l.size_bytes], term_plus(l.offset, c->place));
    if (c->kind == SEQUENCE || (l.size_bytes > 8 && !term_is(c->detail, 0)))
        return unknown_bytes(l, "a value of an unusual size");
    wide ones = (POW2(8 * MIN(l.size_bytes, 8)) - 1) / 255;
    return term_unwrap(term_scale(c->detail, ones), 8 * l.size_bytes);
}

static term *load_split(const content *c, load l, uint64_t low_bytes)
{
    term *low = load_from(c, (load){l.offset, low_bytes, l.undecided});
    load rest = {term_plus(l.offset, low_bytes), l.size_bytes - low_bytes, l.undecided};
    return term_concat(low, low_bytes, load_from(c, rest));
}

static term *load_inside(const content *c, load l, term *distance)
{
    if (c->kind == COPY)
        return load_from(c->other,
                         (load){term_add(c->detail, distance), l.size_bytes, l.undecided});
    if (term_is(c->write.size, l.size_bytes))
        return c->write.value;
    if (term_is_const(distance))
        return term_extract(c->write.value, (uint64_t)distance->value, l.size_bytes);
    return unknown_bytes(l, "part of a wider value");
}

static bool is_multiple(term *t, wide unit)
{
    for (size_t i = 0; i < poly_count(t); i++) {
        addend part = poly_at(t, i);
        if (part.coef % unit && !(part.monomial->op == T_VAR && part.monomial->symbol->is_aligned))
            return false;
    }
    return poly_constant(t) % unit == 0;
}

/* NULL if the write plainly misses the load. */
static term *load_over_write(const content *c, load l)
{
    term *distance = term_sub(l.offset, c->write.offset), *zero = term_const(0);
    term *end = term_plus(distance, l.size_bytes), *size = c->write.size;
    term *starts_before_end = term_lt(distance, size);
    term *overlaps = term_and(starts_before_end, term_lt(zero, end));
    if (term_is(overlaps, 0))
        return NULL;
    term *starts_inside = term_ge(distance, zero);
    term *inside = term_and(starts_inside, term_ge(size, end));
    if (term_is(inside, 1))
        return load_inside(c, l, distance);
    if (term_is_const(distance) && term_is_const(size))
        return load_split(c, l,
                          distance->value < 0 ? -distance->value : size->value - distance->value);
    if (++l.undecided > UNDECIDED_WRITES_MAX)
        return unknown_bytes(l, "memory with too many writes to follow");
    term *older = load_from(c->before, l);
    term *unit = term_const(l.size_bytes);
    if (!is_multiple(distance, unit->value) || !is_multiple(size, unit->value))
        older = term_ite(overlaps, unknown_bytes(l, "memory written in pieces"), older);
    if (size == unit)
        inside = term_eq(distance, zero);
    return term_is(inside, 0) ? older : term_ite(inside, load_inside(c, l, distance), older);
}

static term *load_over_runs(const content *c, load l)
{
    wide stride = 0;
    term *start = NULL, *exists = NULL, *unit = c->write.size;
    repetition_stride(c->runs, c->write.offset, &stride, &start);
    bool aligned = is_multiple(term_sub(l.offset, start), unit->value) && stride % unit->value == 0;
    if (aligned && l.size_bytes > unit->value && l.size_bytes % unit->value == 0)
        return load_split(c, l, (uint64_t)unit->value);
    if (!aligned || l.size_bytes != unit->value || ++l.undecided > UNDECIDED_WRITES_MAX)
        return unknown_bytes(l, c->about);
    term *number = repetition_find(c->runs, c->write.offset, l.offset, &exists);
    term *older = load_from(c->before, l);
    if (term_is(exists, 0))
        return older;
    exists = term_and(exists, repetition_instance(c->runs, c->detail, number));
    return term_ite(exists, repetition_instance(c->runs, c->write.value, number), older);
}

static term *load_over_merge(const content *c, load l)
{
    for (remembered *r = c->loads; r; r = r->next)
        if (r->offset == l.offset && r->size_bytes == l.size_bytes)
            return r->value;
    l.undecided += !term_is_const(l.offset);
    if (l.undecided > UNDECIDED_WRITES_MAX)
        return unknown_bytes(l, "memory with too many writes to follow");
    term *when_true = load_from(c->before, l);
    term *value = term_ite(c->detail, when_true, load_from(c->other, l));
    remembered entry = {l.offset, value, l.size_bytes, c->loads};
    ((content *)c)->loads = arena_copy(term_arena(), &entry, sizeof entry);
    return value;
}

static term *load_from(const content *c, load l)
{
    for (;; c = c->before) {
        if (c->kind == MERGE)
            return load_over_merge(c, l);
        if (c->kind == REPEATED)
            return load_over_runs(c, l);
        if (!c->before)
            return load_leaf(c, l);
        term *value = c->kind == REDIRECT ? NULL : load_over_write(c, l);
        if (value)
            return value;
    }
}

term *content_load(const content *c, term *offset, uint64_t size_bytes)
{
    return load_from(c, (load){offset, size_bytes, 0});
}

term *content_token(const content *c)
{
    if (!c->token)
        ((content *)c)->token = term_opaque(RANGE_ALL, "the contents of memory", NULL);
    return c->token;
}

void content_values(const content *c, intmap *seen, terms *out)
{
    for (; c && !intmap_get(seen, (uintptr_t)c); c = c->before) {
        intmap_put(seen, (uintptr_t)c, (void *)c);
        if (c->write.value)
            VEC_PUSH(NULL, *out, c->write.value);
        content_values(c->other, seen, out);
    }
}

static const char *input_source(const term *value)
{
    bool is_input = (value->op == T_VAR || value->op == T_READ) && value->symbol->kind == SYM_INPUT;
    return is_input && value->symbol->is_data && !value->symbol->screenings &&
                   !value->symbol->screened_at
               ? value->symbol->about
               : NULL;
}

static void gather_effects(const content *c, const content *before, intmap *seen, effects *out)
{
    for (; c && c != before && !intmap_get(seen, (uintptr_t)c); c = c->before) {
        intmap_put(seen, (uintptr_t)c, (void *)c);
        effect e = c->write;
        e.inner = NULL;
        if (e.value)
            e.input = input_source(e.value);
        if (c->kind == MERGE)
            gather_effects(c->other, before, seen, out);
        else if (c->kind == STORE || c->kind == COPY)
            VEC_PUSH(NULL, *out, e);
        else if (c->kind == REPEATED && c->runs->count && !c->runs->outer)
            VEC_PUSH(NULL, *out,
                     (effect){e.offset, e.size, e.value, c->runs->path->parent, e.input, c->runs,
                              c->detail});
        else if (c->kind != REDIRECT)
            VEC_PUSH(NULL, *out, (effect){.input = e.input});
    }
}

void content_effects(const content *after, const content *before, effects *out)
{
    intmap seen = {0};
    gather_effects(after, before, &seen, out);
    intmap_free(&seen);
}

/* Whether the one run that wrote each position can be named. */
static bool is_invertible(const effect *e, const repetition *runs, wide *stride, term **start)
{
    if (!e->value || !repetition_stride(runs, e->offset, stride, start))
        return false;
    if (*stride)
        return wide_abs(*stride) >= e->size->value;
    if (runs->outer || runs->var->symbol->kind != SYM_THREAD)
        return false;
    return path_settle(e->path, term_eq(runs->var, term_const(0))) == term_bool(true);
}

/* Two stores of a loop must not reach one position in different iterations; threads that do so
 * have a data race. */
static bool may_collide(const effect *a, const effect *b, const repetition *runs)
{
    wide stride_a, stride_b;
    term *start_a, *start_b;
    if (runs->var->symbol->kind == SYM_THREAD)
        return false;
    if (!is_invertible(a, runs, &stride_a, &start_a) ||
        !is_invertible(b, runs, &stride_b, &start_b))
        return true;
    term *gap = term_sub(start_a, start_b);
    return stride_a != stride_b || !term_is_const(gap) ||
           wide_abs(gap->value) >= wide_abs(stride_a);
}

static const content *forget(const content *c, const effect *e, const repetition *runs,
                             const char *why)
{
    const content *unknown = e->input ? content_input(e->input, NULL) : content_opaque(why);
    if (!e->offset)
        return unknown;
    if (MAX(e->offset->newest, e->size->newest) < runs->first_id)
        return content_copy(c, e->offset, e->size, unknown, e->offset);
    range reach = range_add(e->offset->range, (range){0, e->size->range.hi});
    if (reach.lo <= 0 && reach.hi > POW2(20))
        return unknown;
    term *from = term_const(MAX(reach.lo, 0));
    return content_copy(c, from, term_const(MIN(reach.hi, POW2(64)) - from->value), unknown, from);
}

static bool has_screened_input(term *value, uint32_t first_id)
{
    terms symbols = term_symbols(value, first_id);
    bool found = false;
    VEC_EACH (s, symbols)
        found |= (*s)->symbol->screenings != NULL;
    VEC_FREE(symbols);
    return found;
}

/* Two nested loops that fill rows one after another are one loop over the whole. */
static const repetition *runs_of(const effect *e, const repetition *runs)
{
    if (!e->inner)
        return runs;
    if (runs->outer || runs->var->op != T_VAR || runs->var->symbol->kind != SYM_ITERATION ||
        !e->value || e->inner->count->newest >= runs->first_id ||
        has_screened_input(e->value, runs->first_id))
        return NULL;
    repetition both = {e->inner->var,  e->inner->count, runs->var,      runs->limit,
                       runs->first_id, runs->path,      runs->completed};
    return arena_copy(term_arena(), &both, sizeof both);
}

static bool is_exact(const effect *e, effects all, const repetition *runs)
{
    wide stride;
    term *start;
    bool exact = runs && all.count <= (e->inner ? 1 : UNDECIDED_WRITES_MAX / 4) &&
                 is_invertible(e, runs, &stride, &start);
    VEC_EACH (other, all)
        exact = exact && (other == e || (!other->inner && !may_collide(e, other, runs)));
    return exact;
}

const content *content_repeated(const content *before, effects done, repetition runs,
                                const char *why)
{
    const repetition *kept = arena_copy(term_arena(), &runs, sizeof runs);
    effects vague = {0};
    bool all_input = true;
    for (size_t i = done.count; i--;) {
        effect e = done.at[i];
        const repetition *own = runs_of(&e, kept);
        all_input &= e.input != NULL;
        if (!is_exact(&done.at[i], done, own)) {
            VEC_PUSH(NULL, vague, e);
            continue;
        }
        term *guard = path_since(e.path, path_common(e.path, runs.completed));
        before = content_create((content){REPEATED, before, NULL, e,
                                          e.inner ? term_and(guard, e.guard) : guard, own, why});
    }
    VEC_EACH (e, vague) {
        e->input = all_input ? e->input : NULL;
        before = forget(before, e, kept, why);
    }
    VEC_FREE(vague);
    return before;
}
