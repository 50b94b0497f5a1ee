/* The store that makes equal terms one pointer; symbols; conditions and choices. */
#include "check/terms/term.h"

enum { TABLE_LEAVES_MAX = 70, ADDRESS_SPACING_BITS = 48 };

static struct {
    arena *mem;
    intmap buckets, equalities;
    strmap applications;
    uint32_t next_id;
} store = {.next_id = 1};

arena *term_arena(void)
{
    if (!store.mem)
        store.mem = arena_create();
    return store.mem;
}

uint32_t term_next_id(void)
{
    return store.next_id;
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15u;
    return hash ^ hash >> 29;
}

static uint64_t shape_hash(const term *t)
{
    uint64_t hash = mix(mix(t->op, (uint64_t)t->value), (uintptr_t)t->payload);
    for (size_t i = 0; i < t->count; i++)
        hash = mix(mix(hash, t->arg[i]->id), t->coef ? (uint64_t)t->coef[i] : 0);
    return hash;
}

static bool shape_equal(const term *a, const term *b)
{
    if (a->op != b->op || a->value != b->value || a->payload != b->payload || a->count != b->count)
        return false;
    for (size_t i = 0; i < a->count; i++)
        if (a->arg[i] != b->arg[i] || (a->coef && b->coef && a->coef[i] != b->coef[i]))
            return false;
    return true;
}

static range own_range(void *context, term *t)
{
    (void)context;
    return t->range;
}

static term *term_create(const term *shape)
{
    term *t = arena_copy(term_arena(), shape, sizeof *t);
    t->id = store.next_id++;
    if (t->count)
        t->arg = arena_copy(store.mem, shape->arg, t->count * sizeof *t->arg);
    if (t->coef)
        t->coef = arena_copy(store.mem, shape->coef, t->count * sizeof *t->coef);
    bool passes_pointer = t->op == T_SUM || t->op == T_ITE;
    for (size_t i = 0; i < t->count; i++) {
        t->flags |= t->arg[i]->flags & (passes_pointer ? ~0u : ~(unsigned)HAS_POINTER);
        t->newest = MAX(t->newest, t->arg[i]->newest);
    }
    return t;
}

term *term_intern(const term *shape)
{
    uint64_t hash = shape_hash(shape);
    term *first = intmap_get(&store.buckets, hash);
    for (term *t = first; t; t = t->next_in_bucket)
        if (shape_equal(t, shape))
            return t;
    term *t = term_create(shape);
    t->range = term_range_from(t, own_range, NULL);
    t->next_in_bucket = first;
    intmap_put(&store.buckets, hash, t);
    return t;
}

term *term_node(term_op op, wide value, term *a, term *b, term *c)
{
    term *arg[] = {a, b, c};
    uint32_t count = 0;
    while (count < COUNT_OF(arg) && arg[count])
        count++;
    term *t = term_intern(&(term){.op = op, .value = value, .arg = arg, .count = count});
    bool is_fixed = t->range.lo == t->range.hi && !(t->flags & HAS_POINTER);
    return is_fixed ? term_const(t->range.lo) : t;
}

term *term_const(wide value)
{
    return term_intern(&(term){.op = T_CONST, .value = value});
}

static term *leaf_create(term_op op, void *payload, range values, uint32_t flags)
{
    term *t = term_create(&(term){.op = op, .payload = payload, .range = values, .flags = flags});
    t->newest = t->id;
    return t;
}

term *term_var(symbol_kind kind, range values, const char *about)
{
    static const uint32_t flags[] = {
        [SYM_INPUT] = HAS_FREE | HAS_INPUT,         [SYM_CHOICE] = HAS_FREE,
        [SYM_THREAD] = HAS_FREE | HAS_THREAD,       [SYM_BLOCK] = HAS_FREE | HAS_THREAD,
        [SYM_ITERATION] = HAS_FREE | HAS_ITERATION, [SYM_OPAQUE] = HAS_OPAQUE,
    };
    symbol *s = ARENA_NEW(term_arena(), symbol);
    *s = (symbol){.kind = kind, .about = about, .var = leaf_create(T_VAR, s, values, flags[kind])};
    return s->var;
}

term *term_opaque(range values, const char *why, const term *from)
{
    term *t = term_var(SYM_OPAQUE, values, why);
    if (from)
        t->flags |= from->flags & (HAS_FREE | HAS_THREAD | HAS_ITERATION);
    return t;
}

term *term_apply(const char *function, term *const *arguments, size_t count, symbol_kind kind,
                 range values, const char *about)
{
    strbuf key = {0};
    strbuf_puts(&key, function);
    for (size_t i = 0; i < count; i++)
        strbuf_printf(&key, " %u", arguments[i]->id);
    term *t = strmap_get(&store.applications, (str){key.at, key.length});
    if (!t) {
        t = term_var(kind, values, about);
        /* It is no newer than its arguments, whichever iteration of a loop first asks for it. */
        t->newest = 0;
        for (size_t i = 0; i < count; i++) {
            t->newest = MAX(t->newest, arguments[i]->newest);
            t->flags |= arguments[i]->flags & (HAS_FREE | HAS_THREAD | HAS_ITERATION);
        }
        strmap_put(store.mem, &store.applications,
                   str_of(arena_strndup(store.mem, key.at, key.length)), t);
    }
    strbuf_free(&key);
    return t;
}

term *term_read(symbol *sequence, term *index)
{
    return term_intern(&(term){.op = T_READ,
                               .symbol = sequence,
                               .arg = &index,
                               .count = 1,
                               .flags = sequence->var->flags,
                               .newest = sequence->var->id});
}

term *term_address(struct object *object)
{
    wide base = (wide)store.next_id << ADDRESS_SPACING_BITS;
    return leaf_create(T_ADDRESS, object, (range){base, base}, HAS_POINTER);
}

term *term_tag(struct window *window)
{
    return leaf_create(T_TAG, window, (range){0, 0}, HAS_POINTER);
}

term *term_bool(bool value)
{
    return term_const(value);
}

term *term_choice(void)
{
    return term_nonzero(term_var(SYM_CHOICE, (range){0, 1}, NULL));
}

static bool count_leaves(const term *t, unsigned *budget)
{
    if (t->op == T_SUM && t->count == 1)
        return count_leaves(t->arg[0], budget);
    if (t->op == T_ITE)
        return count_leaves(t->arg[1], budget) && count_leaves(t->arg[2], budget);
    return t->op == T_CONST && (*budget)-- > 0;
}

bool term_is_table(const term *t)
{
    unsigned budget = TABLE_LEAVES_MAX;
    return t->op != T_CONST && count_leaves(t, &budget);
}

static term *choose_condition(term *condition, term *a, term *b)
{
    if (a == b)
        return a;
    if (term_is_const(a))
        return a->value ? term_or(condition, b) : term_and(term_not(condition), b);
    if (term_is_const(b))
        return b->value ? term_implies(condition, a) : term_and(condition, a);
    return term_or(term_and(condition, a), term_and(term_not(condition), b));
}

/* Compares each side of the choice in `difference` with zero. */
static term *compare_sides(term *difference, addend choice, term *(*compare)(term *, term *))
{
    term *ite = choice.monomial;
    term *rest = term_sub(term_scale(ite, choice.coef), difference);
    term *a = compare(term_scale(ite->arg[1], choice.coef), rest);
    term *b = compare(term_scale(ite->arg[2], choice.coef), rest);
    return choose_condition(ite->arg[0], a, b);
}

term *term_ge(term *a, term *b)
{
    term *d = term_sub(a, b);
    if (d->range.lo >= 0 || d->range.hi < 0)
        return term_bool(d->range.lo >= 0);
    if (term_is_table(d))
        return compare_sides(d, poly_at(d, 0), term_ge);
    wide content = poly_content(d);
    return term_node(T_GE, 0, content > 1 ? term_floor_div(d, content) : d, NULL, NULL);
}

term *term_lt(term *a, term *b)
{
    return term_ge(b, term_plus(a, 1));
}

/* Choices share their sides, so each difference is worked out only once. */
static term *compare_pointers(term *difference, addend choice)
{
    term *known = intmap_get(&store.equalities, difference->id);
    if (!known) {
        known = compare_sides(difference, choice, term_eq);
        intmap_put(&store.equalities, difference->id, known);
    }
    return known;
}

term *term_eq(term *a, term *b)
{
    term *d = term_sub(a, b);
    if (d->range.lo > 0 || d->range.hi < 0 || d->range.lo == d->range.hi)
        return term_bool(d->range.lo == 0 && d->range.hi == 0);
    if (term_is_table(d))
        return compare_sides(d, poly_at(d, 0), term_eq);
    for (size_t i = 0; i < poly_count(d); i++) {
        term *part = poly_at(d, i).monomial;
        if (part->op == T_ITE && part->flags & HAS_POINTER && poly_count(d) <= 2)
            return compare_pointers(d, poly_at(d, i));
    }
    wide content = poly_content(d);
    if (poly_constant(d) % content)
        return term_bool(false);
    d = poly_divide(d, term_const(poly_at(d, 0).coef < 0 ? -content : content));
    return term_node(T_EQ, 0, d, NULL, NULL);
}

term *term_not(term *a)
{
    if (term_is_const(a))
        return term_bool(!a->value);
    if (!a->negation) {
        a->negation =
            a->op == T_GE ? term_lt(a->arg[0], term_const(0)) : term_node(T_NOT, 0, a, NULL, NULL);
        if (!term_is_const(a->negation))
            a->negation->negation = a;
    }
    return a->negation;
}

static bool is_nand(const term *t)
{
    return t->op == T_NOT && t->arg[0]->op == T_AND;
}

/* `a and b`, where b only repeats or contradicts something in a; else NULL. */
static term *absorb(term *a, term *b)
{
    if (term_is_const(b))
        return b->value ? a : b;
    if (a == b || (a->op == T_AND && (a->arg[0] == b || a->arg[1] == b)))
        return a;
    term *not_b = term_not(b);
    if (a == not_b || (a->op == T_AND && (a->arg[0] == not_b || a->arg[1] == not_b)))
        return term_bool(false);
    if (!is_nand(a))
        return NULL;
    for (int i = 0; i < 2; i++) {
        term *part = a->arg[0]->arg[i], *other = a->arg[0]->arg[1 - i];
        if (part == not_b)
            return b;
        if (part == b)
            return term_and(b, term_not(other));
        if (is_nand(b) && term_and(part, term_not(other)) == not_b)
            return term_not(part);
    }
    return NULL;
}

term *term_and(term *a, term *b)
{
    if (term_is_const(a))
        return a->value ? b : a;
    term *simple = absorb(a, b);
    if (!simple)
        simple = absorb(b, a);
    return simple ? simple : term_node(T_AND, 0, a->id < b->id ? a : b, a->id < b->id ? b : a, 0);
}

term *term_or(term *a, term *b)
{
    term *not_a = term_not(a);
    return term_not(term_and(not_a, term_not(b)));
}

term *term_implies(term *a, term *b)
{
    return term_not(term_and(a, term_not(b)));
}

term *term_between(term *low, term *a, term *limit)
{
    term *above = term_ge(a, low);
    return term_and(above, term_lt(a, limit));
}

static term *side_taken(term *t, term *condition)
{
    if (t->op == T_ITE && t->arg[0] == condition)
        return t->arg[1];
    return t->op == T_ITE && t->arg[0] == term_not(condition) ? t->arg[2] : t;
}

static wide full_content(term *t)
{
    return wide_gcd(poly_count(t) ? poly_content(t) : 0, poly_constant(t));
}

static bool is_flag_of(term *t, wide other)
{
    return term_is(t, 0) || term_is(t, other) ||
           (term_is_table(t) && t == term_scale(term_flag(term_nonzero(t)), other));
}

bool terms_are_flags(term *a, term *b, wide *other)
{
    *other = MAX(a->range.hi, b->range.hi);
    return *other > 0 && is_flag_of(a, *other) && is_flag_of(b, *other);
}

/* What the sides have in common stays outside, where arithmetic can see it. */
term *term_ite(term *condition, term *a, term *b)
{
    if (term_is_const(condition))
        return condition->value ? a : b;
    if (condition->op == T_NOT)
        return term_ite(condition->arg[0], b, a);
    a = side_taken(a, condition);
    b = side_taken(b, term_not(condition));
    if (a == b)
        return a;
    /* A status that keeps the first error of many calls stays one choice, however many they are. */
    wide error;
    if ((a->flags | b->flags) & HAS_FAILURE && terms_are_flags(a, b, &error))
        return term_scale(term_flag(choose_condition(condition, term_nonzero(a), term_nonzero(b))),
                          error);
    term *common = poly_common(a, b);
    if (term_is(common, 0)) {
        term *factor = term_const(wide_gcd(full_content(a), full_content(b)));
        a = poly_divide(a, factor);
        b = poly_divide(b, factor);
        return term_scale(term_node(T_ITE, 0, condition, a, b), factor->value);
    }
    a = term_sub(a, common);
    b = term_sub(b, common);
    return term_add(common, term_ite(condition, a, b));
}

term *term_flag(term *condition)
{
    term *one = term_const(1);
    return term_ite(condition, one, term_const(0));
}

term *term_nonzero(term *a)
{
    return term_not(term_eq(a, term_const(0)));
}

void term_conjuncts(term *condition, terms *out)
{
    if (condition->op == T_AND) {
        term_conjuncts(condition->arg[0], out);
        term_conjuncts(condition->arg[1], out);
        return;
    }
    VEC_EACH (known, *out)
        if (*known == condition)
            return;
    if (!term_is(condition, 1))
        VEC_PUSH(NULL, *out, condition);
}
