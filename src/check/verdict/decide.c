/* Decides each obligation, and gathers the outcomes by access. */
#include "check/verdict/verdict.h"

#include "check/state/progress.h"
#include "front/ir.h"

#include <stdio.h>

enum { PROOF_ROUNDS = 4, SPLITS_MAX = 3, OVERFLOW_ATTEMPTS_MAX = 12, LIMITS_PER_ACCESS_MAX = 2 };

/* No allocation this large succeeds. */
static const wide object_bytes_max = (wide)1 << 40;
static const char solver_limit[] = "the solver's limit";

struct decider {
    arena *mem;
    const trace *trace;
    decide_options options;
    verdicts *all;
    strmap by_access, lines_reported, checks_reported;
    intmap overflow_tried;      /* by object */
    unsigned overflow_attempts; /* in this entry */
};

/* One way in which an access can be wrong. */
typedef struct {
    finding_kind kind;
    term *bad;
    const window *window;
    term *offset, *limit;
    const char *missing_check; /* if the case that is judged needs it to be missing */
} hazard;

typedef struct {
    access_outcome outcome;
    const char *reason;
    fault *fault;
} result;

static const char *why_unknown(const query *q)
{
    const char *why = term_opaque_reason(q->bad);
    terms slice = query_slice(q);
    VEC_EACH (fact, slice)
        why = why ? why : term_opaque_reason(*fact);
    VEC_FREE(slice);
    VEC_EACH (fact, q->facts)
        why = why ? why : term_opaque_reason(*fact);
    return why ? why : solver_limit;
}

/* With WARPSAN_CHECK_TRACE set, shows the question behind each verdict other than safe. */
static void trace_query(const decider *d, const obligation *o, const query *q, result r)
{
    if (r.outcome < UNKNOWN || !getenv("WARPSAN_CHECK_TRACE"))
        return;
    fprintf(stderr, "line %u: %s\n",
            ir_place_of(d->mem, site_in_user_code(o->site)->instruction).line,
            r.reason ? r.reason : "faulty");
    terms slice = query_slice(q);
    VEC_EACH (fact, slice) {
        strbuf text = {0};
        term_print(&text, *fact);
        fprintf(stderr, "    %s\n", text.at);
        strbuf_free(&text);
    }
    VEC_FREE(slice);
}

static str check_key(const decider *d, const char *missing_check)
{
    return str_of(arena_printf(d->mem, "%p %s", (void *)d->trace->entry, missing_check));
}

/* Each check that an operator lacks is told once. */
static answer find_fault(decider *d, query *q, const hazard *h, fault *f, result *out)
{
    if (d->trace->tensors.count && h->kind == KIND_OUT_OF_BOUNDS && q->scope != ALL_INPUTS)
        f->missing_check = h->missing_check
                               ? h->missing_check
                               : missing_check_of(d->mem, q, f->access->target.object,
                                                  q->shown.at[AT_OFFSET], q->shown.at[AT_LIMIT]);
    f->is_note = f->missing_check != NULL;
    bool is_shown = !f->is_note || !strmap_get(&d->checks_reported, check_key(d, f->missing_check));
    answer found = witness_find(d->mem, d->trace, q, d->options.effort, is_shown, f);
    if (found == ANSWER_YES)
        *out = (result){f->is_note ? LACKS_CHECK : FAULTY, NULL,
                        is_shown ? arena_copy(d->mem, f, sizeof *f) : NULL};
    return found;
}

/* A line is reported once for each object and kind of fault. */
static void add_fault(decider *d, fault *f)
{
    ir_place place = ir_place_of(d->mem, site_in_user_code(f->access->site)->instruction);
    const object *held = f->access->target.object;
    unsigned origin =
        held && held->allocated
            ? ir_place_of(d->mem, site_in_user_code(held->allocated)->instruction).line
            : 0;
    if (f->missing_check)
        strmap_put(d->mem, &d->checks_reported, check_key(d, f->missing_check), f);
    str key = str_of(arena_printf(d->mem, "%s:%u %d %d %u %s", place.file ? place.file : "",
                                  place.line, f->kind, f->is_note + (f->missing_check != NULL),
                                  origin, held && held->name ? held->name : ""));
    if (!strmap_get(&d->lines_reported, key)) {
        strmap_put(d->mem, &d->lines_reported, key, f);
        VEC_PUSH(d->mem, d->all->faults, f);
    }
}

static result judge_under(decider *d, const obligation *o, const hazard *h, input_scope scope)
{
    query q = query_create(o, h->bad, witness_terms(o, h->offset, h->limit), scope);
    result r = {q.assumes_no_overflow ? SAFE_UNLESS_OVERFLOW : SAFE};
    answer possible = query_refute(
        &q, (proof_limits){d->options.effort, PROOF_ROUNDS, scope == ALL_INPUTS ? 0 : SPLITS_MAX});
    if (possible != ANSWER_NO && !query_is_unreachable(&q, d->options.effort)) {
        fault f = {h->kind, o, h->window};
        answer found = find_fault(d, &q, h, &f, &r);
        bool is_exact = term_is(query_certainty(&q), 1);
        if (found == ANSWER_UNKNOWN || (found == ANSWER_NO && !is_exact))
            r = (result){UNKNOWN,
                         possible == ANSWER_YES && !is_exact ? why_unknown(&q) : solver_limit};
        if (r.outcome == UNKNOWN && term_opaque_reason(q.bad))
            r.reason = term_opaque_reason(q.bad);
    }
    trace_query(d, o, &q, r);
    query_free(&q);
    return r;
}

/* One note for each buffer says enough, and the search for it is the dearest. */
static bool should_try_overflow(decider *d, const obligation *o)
{
    if (d->options.overflow_is_error)
        return true;
    const object *held = o->target.object;
    uintptr_t key = !held ? 0 : held->tensor ? (uintptr_t)held->tensor : (uintptr_t)held->allocated;
    if (!o->launch || !key || intmap_get(&d->overflow_tried, key) ||
        d->overflow_attempts == OVERFLOW_ATTEMPTS_MAX)
        return false;
    intmap_put(&d->overflow_tried, key, d);
    d->overflow_attempts++;
    return true;
}

static result judge_case(decider *d, const obligation *o, const hazard *h)
{
    if (term_is(h->bad, 0))
        return (result){SAFE};
    /* Error handling is where a buffer is most often freed twice. */
    bool is_temporal = h->kind == KIND_DOUBLE_FREE || h->kind == KIND_USE_AFTER_FREE;
    result modest = judge_under(d, o, h, is_temporal ? MODEST_INPUTS_AND_FAILURES : MODEST_INPUTS);
    if (modest.outcome != SAFE_UNLESS_OVERFLOW || h->missing_check || !should_try_overflow(d, o))
        return modest;
    result any = judge_under(d, o, h, ALL_INPUTS);
    if (d->options.overflow_is_error || any.outcome == SAFE)
        return any;
    if (any.fault)
        any.fault->is_note = true;
    return (result){SAFE_UNLESS_OVERFLOW, NULL, any.fault};
}

static const obligation *narrowed(decider *d, const obligation *o, term *condition)
{
    obligation *copy = arena_copy(d->mem, o, sizeof *o);
    copy->target.guard = term_and(o->target.guard, condition);
    return copy;
}

/* First with the tensors that bear on it contiguous, then with each of them not. */
static result judge(decider *d, const obligation *o, const hazard *h)
{
    term *all_dense = term_bool(true);
    VEC_EACH (t, d->trace->tensors)
        if (term_mentions(h->bad, (*t)->is_contiguous))
            all_dense = term_and(all_dense, term_nonzero((*t)->is_contiguous));
    if (term_is(all_dense, 1))
        return judge_case(d, o, h);
    result worst = judge_case(d, narrowed(d, o, all_dense), h);
    VEC_EACH (t, d->trace->tensors) {
        term *is_strided = path_settle(o->path, term_eq((*t)->is_contiguous, term_const(0)));
        if (worst.outcome >= LACKS_CHECK || term_is(is_strided, 0) ||
            !term_mentions(h->bad, (*t)->is_contiguous))
            continue;
        hazard strided = *h;
        strided.missing_check = arena_printf(d->mem, "that %s is contiguous", (*t)->name);
        result r = judge_case(d, narrowed(d, o, is_strided), &strided);
        if (r.outcome > worst.outcome && worst.fault)
            add_fault(d, worst.fault);
        worst = r.outcome > worst.outcome ? r : worst;
    }
    return worst;
}

static term *outside(term *offset, term *size, term *limit)
{
    term *before = term_lt(offset, term_const(0));
    term *leaves = term_or(before, term_lt(limit, term_add(offset, size)));
    return term_and(term_lt(term_const(0), size), leaves);
}

static size_t list_access_hazards(const obligation *o, hazard *out)
{
    const object *held = o->target.object;
    const window *w = o->target.window;
    term *offset = term_wrap(o->target.offset, 64, true);
    term *touches = term_lt(term_const(0), o->size);
    size_t count = 0;
    if (!held) {
        out[0] = (hazard){KIND_WILD_ACCESS, touches, NULL, offset, term_const(0)};
        return 1;
    }
    bool is_local = held->kind == OBJECT_STACK || held->kind == OBJECT_PARAMETER;
    out[count++] = (hazard){is_local ? KIND_USE_AFTER_SCOPE : KIND_USE_AFTER_FREE,
                            term_and(touches, term_nonzero(o->freed)), NULL, offset, held->size};
    term *exists = term_ge(term_const(object_bytes_max), held->size);
    out[count++] =
        (hazard){KIND_OUT_OF_BOUNDS, term_and(exists, outside(offset, o->size, held->size)), NULL,
                 offset, held->size};
    /* An access that is wider than its field is meant to cover the neighbours. */
    bool spans = w && w->size && term_is(term_lt(w->size, o->size), 1);
    if (w && !w->doubtful && !w->is_swept && !spans &&
        !(window_start(w, held)->flags & HAS_POINTER)) {
        term *inside = term_wrap(term_sub(o->target.offset, window_start(w, held)), 64, true);
        term *limit = w->size ? w->size : partition_size(w, held);
        out[count++] =
            (hazard){KIND_OUT_OF_BOUNDS, outside(inside, o->size, limit), w, inside, limit};
    }
    return count;
}

static size_t list_hazards(const obligation *o, hazard *out)
{
    if (o->access != ACCESS_FREE)
        return list_access_hazards(o, out);
    const object *held = o->target.object;
    term *offset = o->target.offset, *limit = held ? held->size : term_const(0);
    term *invalid = o->wrong_family ? term_bool(true) : term_nonzero(offset);
    out[0] = (hazard){KIND_INVALID_FREE, invalid, NULL, offset, limit};
    out[1] = (hazard){KIND_DOUBLE_FREE, held ? term_nonzero(o->freed) : term_bool(false), NULL,
                      offset, limit};
    return 2;
}

static bool can_happen(decider *d, const obligation *o, term *condition)
{
    query q = query_create(o, condition, (terms){0}, MODEST_INPUTS);
    bool possible =
        query_refute(&q, (proof_limits){d->options.effort, PROOF_ROUNDS}) != ANSWER_NO &&
        !query_is_unreachable(&q, d->options.effort);
    query_free(&q);
    return possible;
}

/* Two variables for one place mean that the memory is reused under another layout. A variable that
 * is indexed backwards is a cursor. Either way the whole allocation is the bound. */
static void doubt_partitions(decider *d, const obligation *o)
{
    window *w = o->target.window;
    if (!w || w->kind != OBJECT_PARTITION || w->doubtful || o->unknown)
        return;
    VEC_EACH (other, w->launch->partitions)
        if (*other != w && (*other)->used && (*other)->pointer == w->pointer)
            VEC_EACH (each, w->launch->partitions)
                (*each)->doubtful = true;
    term *inside = term_sub(o->target.offset, window_start(w, o->target.object));
    if (!w->doubtful && !(inside->flags & HAS_OPAQUE))
        w->doubtful = can_happen(d, o, term_lt(term_wrap(inside, 64, true), term_const(0)));
}

/* Whether, with the inputs of a witness, some access through the partition goes far into the next.
 */
static bool sweeps(decider *d, const fault *f, neighbour next)
{
    const object *held = f->access->target.object;
    term *start = window_start(f->window, held);
    term *far = term_add(term_add(start, partition_size(f->window, held)), next.spill_max);
    VEC_EACH (o, d->trace->obligations) {
        if (o->target.window != f->window || o->unknown || o->target.offset->flags & HAS_OPAQUE)
            continue;
        term *end = term_add(term_wrap(o->target.offset, 64, true), o->size);
        if (can_happen(d, o, term_and(f->inputs_are, term_lt(far, end))))
            return true;
    }
    return false;
}

/* The next partition may be a second name for a part of this one, so only a spill is an error, not
 * a sweep of both. It takes a neighbour of some size to tell them apart. The smallest inputs may
 * leave the partition all but empty, so a spill by the last thread is tried too. */
static result judge_spill(decider *d, const obligation *o, hazard h, result found)
{
    enum { TELLING_ELEMENTS = 16 };
    neighbour next = partition_neighbour(h.window, o->target.object);
    term *is_telling = term_ge(next.size, term_scale(o->size, TELLING_ELEMENTS));
    if (!can_happen(d, o, term_and(h.bad, is_telling)))
        return found;
    term *is_last = term_eq(term_plus(o->launch->thread_index[0], 1), o->launch->block[0]);
    term *is_near = term_ge(term_add(h.limit, next.spill_max), term_add(h.offset, o->size));
    term *attempts[] = {is_telling, term_and(is_last, is_near)};
    for (size_t i = 0; i < COUNT_OF(attempts); i++) {
        h.bad = term_and(h.bad, attempts[i]);
        found = judge(d, o, &h);
        if (found.outcome == UNKNOWN || (found.outcome == FAULTY && !sweeps(d, found.fault, next)))
            return found;
    }
    o->target.window->is_swept = true;
    return (result){SAFE};
}

static str key_of(arena *mem, const void *a, const void *b, uintptr_t c)
{
    uintptr_t parts[] = {(uintptr_t)a, (uintptr_t)b, c};
    return (str){arena_copy(mem, parts, sizeof parts), sizeof parts};
}

static access_verdict *verdict_for(decider *d, const obligation *o)
{
    str key =
        key_of(d->mem, o->site->instruction, site_in_user_code(o->site)->instruction, o->access);
    access_verdict *v = strmap_get(&d->by_access, key);
    if (!v) {
        v = ARENA_NEW(d->mem, access_verdict);
        v->site = o->site;
        strmap_put(d->mem, &d->by_access, key, v);
        VEC_PUSH(d->mem, d->all->accesses, v);
    }
    return v;
}

static void record(decider *d, access_verdict *v, result r)
{
    if (r.outcome > v->outcome) {
        v->outcome = r.outcome;
        v->reason = r.reason;
    }
    v->limits_hit += r.reason == solver_limit;
    if (r.fault)
        add_fault(d, r.fault);
}

static void decide_one(decider *d, const obligation *o)
{
    access_verdict *v = verdict_for(d, o);
    if (v->outcome == FAULTY || v->limits_hit >= LIMITS_PER_ACCESS_MAX * d->options.effort)
        return;
    if (d->trace->expected_ranks && v->outcome >= LACKS_CHECK)
        return;
    if (o->unknown) {
        if (v->outcome != UNKNOWN && (!o->path || can_happen(d, o, term_bool(true))))
            record(d, v, (result){UNKNOWN, o->unknown});
        return;
    }
    hazard hazards[3];
    size_t count = list_hazards(o, hazards);
    for (size_t i = 0; i < count && v->outcome != FAULTY; i++) {
        const window *w = hazards[i].window;
        if (d->trace->expected_ranks)
            hazards[i].missing_check = missing_rank_check(d->mem, d->trace, o, hazards[i].bad);
        result r = judge(d, o, &hazards[i]);
        bool enters_neighbour = r.outcome == FAULTY && w && w->kind == OBJECT_PARTITION;
        record(d, v, enters_neighbour ? judge_spill(d, o, hazards[i], r) : r);
    }
}

decider *decider_create(arena *mem, decide_options options, verdicts *out)
{
    return arena_copy(mem, &(decider){mem, .options = options, out}, sizeof(decider));
}

void decide_trace(void *context, const trace *t)
{
    decider *d = context;
    if (!d->trace || d->trace->entry != t->entry)
        d->overflow_attempts = 0;
    d->trace = t;
    VEC_EACH (o, t->obligations)
        doubt_partitions(d, o);
    for (size_t i = 0; i < t->obligations.count; i++) {
        progress_report("deciding case", i + 1, t->obligations.count);
        decide_one(d, &t->obligations.at[i]);
    }
    intmap_free(&d->overflow_tried);
}
