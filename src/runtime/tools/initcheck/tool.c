/* What initcheck does for a launch that has been planned: gives the twin its shadows, counts as
 * written what no twin sees, and asks afterwards what is left unwritten. */
#include "runtime/core/unknown.h"
#include "runtime/tools/initcheck/blanks.h"
#include "runtime/tools/initcheck/initcheck.h"
#include "runtime/tools/initcheck/unseen.h"

typedef struct {
    uint64_t base;
    trial_key filling; /* or 0 */
} used_blank;

/* What this thread does once its launch, or its graph, has been queued. */
static _Thread_local struct {
    VEC(used_blank) blanks;
    VEC(question) questions;
} afterwards;

/* ---- Twins ---- */

static status make_pass(twin_draft *draft, const launch_plan *plan, twin_pass **out,
                        __attribute__((unused)) diag *d)
{
    *out = initcheck_pass(draft->program, plan ? plan->needs : NULL);
    return ST_OK;
}

/* Where it stores through pointers that it loads, its arguments are the best guess. */
static void spoil_targets(const initcheck_launch *l, const habits *h)
{
    pointer_set spoiled = l->list->spoiled;
    EACH_POINTER (i, spoiled & OTHER_POINTERS ? h->written : spoiled)
        blank_to_spoil(l->pointers[i]);
}

static void pass_shared(const tool_launch *launch, initcheck_launch *l, const twin *t,
                        shadow_launch *passed)
{
    uint32_t asked_bytes = launch->request->shared_bytes;
    CUdeviceptr alarm = 0;
    passed->shared_offset_bytes = ALIGN_UP(asked_bytes, SHARED_SHADOW_ALIGNMENT);
    passed->shared_size_bytes =
        grown_shared_bytes(t->spare_shared_bytes, asked_bytes) - passed->shared_offset_bytes;
    if (trial_is_wanted(l->shared_key))
        l->alarm = question_open(launch->context, &alarm);
    passed->alarm = alarm;
}

static void pass_arguments(tool_launch *launch, const twin *t,
                           __attribute__((unused)) const twin_entry *entry, void *data)
{
    initcheck_launch *l = (initcheck_launch *)launch->state;
    shadow_launch *passed = data;
    store *s = store_if_open(launch->context);
    if (!l->list->plan)
        return;
    spoil_targets(l, habits_of(launch->kernel));
    EACH_POINTER (i, l->list->spans & ~l->filled) {
        blank *b = blank_at(l->pointers[i]);
        if (b && blank_get_shadow(b, s, NULL))
            ((shadow_span *)(passed + 1))[i] = blank_span(b);
        else if (b)
            launch->is_partial = true;
    }
    if (s && l->list->needs_table)
        launch->is_partial |= !table_prepare(s, launch->kernel->program->allocates, &passed->table);
    l->is_unwatched |= l->list->needs_table && !passed->table;
    if (t->spare_shared_bytes)
        pass_shared(launch, l, t, passed);
}

/* ---- Launching ---- */

static void note_use(blank *b, bool may_write, trial_key filling)
{
    if (!b || !b->shadow.address)
        return;
    b->has_changed |= may_write;
    VEC_PUSH(NULL, afterwards.blanks, ((used_blank){b->base, filling}));
}

/* In a graph, other nodes may help to fill a blank before it is scanned. */
static void note_uses(const initcheck_launch *l, const habits *h, bool is_in_graph)
{
    enum { MOST_SCANNED = 16 };
    EACH_POINTER (i, h->read | h->written)
        note_use(blank_at(l->pointers[i]), h->written >> i & 1,
                 is_in_graph ? 0 : l->filling_keys[i]);
    uint64_t from = h->written & OTHER_POINTERS ? 0 : UINT64_MAX;
    blank *b;
    for (int i = 0; i < MOST_SCANNED && (b = blank_overlapping(from, UINT64_MAX)); i++) {
        from = b->base + b->size_bytes;
        note_use(b, true, 0);
    }
}

/* A kernel that waits for work may be told to write to memory that is younger than its launch. */
static void allow_for_waiting(const tool_run *run)
{
    const kernel *k = run->kernel;
    CUdeviceptr unused;
    if (!k || !k->prover || !k->flags.may_poll || !habits_of(run->kernel)->writes_anywhere)
        return;
    question has_ended = question_open(run->context, &unused);
    VEC_PUSH(NULL, afterwards.questions, has_ended);
    blanks_suspend(has_ended);
}

static void prepare_twin(const tool_run *run, initcheck_launch *l)
{
    store *s = store_if_open(run->context);
    if (s && store_stream_for(s, run->stream) != run->stream)
        DRIVER(cuStreamSynchronize)(s->stream);
    note_uses(l, habits_of(run->kernel), run->request->is_in_graph);
    if (l->alarm) {
        trial_begin(l->shared_key, l->alarm);
        VEC_PUSH(NULL, afterwards.questions, l->alarm);
    }
    l->alarm = 0;
}

static void before_launch(const tool_run *run)
{
    initcheck_launch *l = run->is_followed ? (initcheck_launch *)run->state : NULL;
    bool is_outdated = l && run->request->is_in_graph && l->births != blanks_births();
    if (driver_use_is_unknown())
        blanks_forgive_all(run->stream);
    forgive_writes(run, l && !l->is_unwatched && !is_outdated);
    allow_for_waiting(run);
    EACH_POINTER (i, l ? l->filled : 0)
        if (blank_at(l->pointers[i]))
            blank_forgive(blank_at(l->pointers[i]), run->stream);
    if (l && l->list->plan && l->list->plan->needs_twin)
        prepare_twin(run, l);
}

ON(launch_queued, CUstream stream, bool has_started)
{
    for (size_t i = 0; has_started && i < afterwards.questions.count; i++)
        question_close(afterwards.questions.at[i], stream);
    VEC_EACH (used, afterwards.blanks) {
        blank *b = has_started ? blank_at(used->base) : NULL;
        if (b) {
            blank_note_use(b, stream);
            trial_begin(used->filling, b->scan);
        }
    }
    VEC_FREE(afterwards.questions);
    VEC_FREE(afterwards.blanks);
}

ON(tools_wanted, tool_set *set)
{
    static const tool_operations operations = {.plan = initcheck_plan,
                                               .make_pass = make_pass,
                                               .pass_arguments = pass_arguments,
                                               .before_launch = before_launch,
                                               .explain = initcheck_explain};
    if (tool_is_chosen(TOOL_INITCHECK))
        set->operations[TOOL_INITCHECK] = &operations;
}
