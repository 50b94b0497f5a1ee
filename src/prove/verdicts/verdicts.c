/* A verdict matches any launch whose buffers are large enough, and whose numbers lie in its sets.
 * When none matches, we first try to prove the launch together with those that seem to be coming.
 */
#include "prove/verdicts/verdicts.h"

#include "prove/algebra/form.h"
#include "prove/verdicts/forecast.h"

/* Work is in units of about ten nanoseconds. */
enum {
    MAX_VERDICTS = 64,
    INITIAL_CREDIT = 5000000,
    MAX_DEBT = 500000, /* for rough verdicts alone */
    CREDIT_PER_LAUNCH = 300,
    THREADS_PER_CREDIT = 1000,
    WORK_PER_GUESS = 20000, /* and so many times what one launch takes: */
    GUESS_WORK_RATIO = 8,
    MAX_PAUSE_BITS = 8,
};

enum { NO_CLOCK = UINT32_MAX };

/* A kind of guess that keeps failing is tried ever more rarely. */
typedef struct {
    unsigned failures, pause;
} patience;

struct verdict_memory {
    const prover *prover;
    size_t input_count;
    verdict *verdicts[MAX_VERDICTS]; /* the most recently used first */
    size_t count;
    verdict *rough;       /* for when the credit is spent; or NULL */
    verdict *last_resort; /* holds for every launch */
    input_list telling;
    bool *is_telling; /* by input */

    int64_t credit, work_alone;
    forecast *forecast;
    patience guesses[GUESS_ROUGH];
};

verdict_memory *verdicts_create(const prover *p)
{
    verdict_memory *memory = heap_alloc(sizeof *memory);
    *memory = (verdict_memory){.prover = p,
                               .input_count = GRID_INPUTS + p->slots.count,
                               .is_telling = heap_alloc(GRID_INPUTS + p->slots.count),
                               .credit = INITIAL_CREDIT,
                               .forecast = forecast_create(p)};
    return memory;
}

static void discard(verdict *v)
{
    if (!v)
        return;
    proof_free(&v->proof);
    free(v->launches.inputs);
    VEC_FREE(v->read);
    free(v);
}

void verdicts_forget(verdict_memory *memory)
{
    while (memory->count)
        discard(memory->verdicts[--memory->count]);
    memory->credit = INITIAL_CREDIT;
}

void verdicts_destroy(verdict_memory *memory)
{
    verdicts_forget(memory);
    discard(memory->rough);
    discard(memory->last_resort);
    forecast_destroy(memory->forecast);
    VEC_FREE(memory->telling);
    free(memory->is_telling);
    free(memory);
}

/* How many steps the launch lies from the verdict's first, by the first number that drifts. */
static wide steps_taken(const verdict *v, const proof_launch *launch)
{
    if (v->clock == NO_CLOCK)
        return 0;
    const proof_input *proved = &v->launches.inputs[v->clock];
    wide distance = (wide)launch->inputs[v->clock].numbers.lo - proved->numbers.lo;
    return wide_floor_div(proved->number_drift < 0 ? -distance : distance,
                          wide_abs(proved->number_drift));
}

static bool number_matches(const proof_input *proved, int64_t value, int64_t steps)
{
    return proved->number_drift ? value == proved->numbers.lo + (wide)steps * proved->number_drift
                                : set_holds(proved->numbers, value);
}

static bool input_matches(const verdict_memory *memory, const proof_input *proved,
                          const input_use *use, const proof_input *now, int64_t steps)
{
    if (proved->is_pointer != now->is_pointer ||
        ((!now->is_pointer || proved->is_exact) && !number_matches(proved, now->numbers.lo, steps)))
        return false;
    if (!now->is_pointer)
        return true;
    wide before = now->room.before - (wide)steps * proved->room_drift.before;
    wide after = now->room.after - (wide)steps * proved->room_drift.after;
    /* A proof that failed for want of room deserves another try when there is more. */
    if (use->was_too_small && memory->credit > 0 &&
        (before > proved->room.before || after > proved->room.after))
        return false;
    return now->align_bytes >= proved->align_bytes && before >= use->reached.before &&
           after >= use->reached.after;
}

static bool matches(const verdict_memory *memory, const verdict *v, const proof_launch *launch)
{
    wide steps = steps_taken(v, launch);
    if (steps < 0 || steps > v->launches.steps ||
        memcmp(v->launches.block, launch->block, sizeof launch->block) != 0 ||
        v->launches.shared_bytes + steps * v->launches.shared_drift != launch->shared_bytes)
        return false;
    VEC_EACH (i, v->read)
        if (!input_matches(memory, &v->launches.inputs[*i], &v->proof.uses[*i], &launch->inputs[*i],
                           (int64_t)steps))
            return false;
    return true;
}

static verdict *new_verdict(const verdict_memory *memory, const proof_launch *launch)
{
    size_t size_bytes = memory->input_count * sizeof(proof_input);
    verdict *v = heap_alloc(sizeof *v);
    v->launches = *launch;
    v->launches.inputs = memcpy(heap_alloc(size_bytes), launch->inputs, size_bytes);
    return v;
}

static void note_inputs(verdict_memory *memory, verdict *v)
{
    v->clock = NO_CLOCK;
    for (uint32_t i = 0; i < memory->input_count; i++) {
        if (v->clock == NO_CLOCK && v->launches.steps && v->launches.inputs[i].number_drift)
            v->clock = i;
        if (v->proof.uses[i].was_read)
            VEC_PUSH(NULL, v->read, i);
        if ((v->proof.uses[i].was_read || v->clock == i) && !memory->is_telling[i]) {
            memory->is_telling[i] = true;
            VEC_PUSH(NULL, memory->telling, i);
        }
    }
}

static verdict *attempt(verdict_memory *memory, verdict *v)
{
    prove(memory->prover, &v->launches, &v->proof);
    v->launches.steps = v->proof.steps;
    memory->credit -= v->proof.work;
    note_inputs(memory, v);
    return v;
}

/* Pointers into one object, such as a begin and an end, are related only through their values. */
static bool expose_related_pointers(const verdict_memory *memory, const proof *first, verdict *v)
{
    bool found = false;
    proof_input *inputs = v->launches.inputs;
    for (size_t i = 0; i < memory->input_count; i++)
        for (size_t j = 0; j < i && inputs[i].is_pointer && first->uses[i].was_read; j++)
            if (inputs[j].is_pointer && first->uses[j].was_read &&
                inputs[i].numbers.lo - inputs[i].room.before ==
                    inputs[j].numbers.lo - inputs[j].room.before)
                found = inputs[i].is_exact = inputs[j].is_exact = true;
    return found;
}

static verdict *prove_alone(verdict_memory *memory, const proof_launch *launch)
{
    verdict *v = attempt(memory, new_verdict(memory, launch));
    memory->work_alone = v->proof.work;
    if (!v->proof.unproved_count)
        return v;
    verdict *exact = new_verdict(memory, launch);
    bool is_better = expose_related_pointers(memory, &v->proof, exact) &&
                     attempt(memory, exact)->proof.unproved_count < v->proof.unproved_count;
    discard(is_better ? v : exact);
    return is_better ? exact : v;
}

/* A verdict for the launch and for more; NULL if the guess offers none. */
static verdict *prove_guess(verdict_memory *memory, guess_kind kind, const proof_launch *launch)
{
    const verdict *latest = memory->verdicts[0];
    verdict *v = new_verdict(memory, launch);
    for (size_t i = 0; i < memory->input_count; i++)
        v->launches.inputs[i].is_exact =
            latest->launches.inputs[i].is_exact && launch->inputs[i].is_pointer;
    unsigned failures = kind < GUESS_ROUGH ? memory->guesses[kind].failures : 0;
    v->launches.work_limit = (WORK_PER_GUESS + GUESS_WORK_RATIO * memory->work_alone)
                             << MIN(failures, 2);
    if (forecast_guess(memory->forecast, kind, latest->proof.uses, &v->launches))
        return attempt(memory, v);
    discard(v);
    return NULL;
}

static bool is_as_good(const verdict_memory *memory, const proof *p, const proof *other)
{
    for (uint32_t i = 0; i < memory->prover->program->site_count; i++)
        if (p->needs[i] & ~other->needs[i])
            return false;
    return true;
}

/* Whether other arguments are unlikely to cure what is unproved. */
static bool doubts_are_lasting(const verdict_memory *memory, const proof *p)
{
    for (uint32_t i = 0; i < memory->prover->program->site_count; i++)
        if (p->doubts[i] == DOUBT_RANGE || p->doubts[i] == DOUBT_ALIGNMENT ||
            p->doubts[i] == DOUBT_NO_OBJECT || p->doubts[i] == DOUBT_EFFORT)
            return false;
    return true;
}

/* Proves the launch on its own only where that is needed to tell. */
static bool loses_nothing(verdict_memory *memory, const verdict *v, const proof_launch *launch,
                          verdict **alone)
{
    if (!matches(memory, v, launch))
        return false;
    if (doubts_are_lasting(memory, &v->proof) &&
        is_as_good(memory, &v->proof, &memory->verdicts[0]->proof))
        return true;
    *alone = *alone ? *alone : prove_alone(memory, launch);
    return is_as_good(memory, &v->proof, &(*alone)->proof);
}

static verdict *try_guess(verdict_memory *memory, guess_kind kind, const proof_launch *launch,
                          verdict **alone)
{
    patience *with = &memory->guesses[kind];
    if (with->pause) {
        with->pause--;
        return NULL;
    }
    verdict *v = prove_guess(memory, kind, launch);
    if (!v)
        return NULL;
    bool is_kept =
        (kind > GUESS_SCALED || v->launches.steps) && loses_nothing(memory, v, launch, alone);
    forecast_learn(memory->forecast, kind, is_kept ? &v->launches : NULL);
    with->failures = is_kept ? with->failures / 2 : MIN(with->failures + 1, MAX_PAUSE_BITS);
    with->pause = is_kept ? 0 : (1U << with->failures) / 2 - 1;
    if (is_kept)
        return v;
    discard(v);
    return NULL;
}

static verdict *prove_launch(verdict_memory *memory, const proof_launch *launch)
{
    verdict *alone = NULL;
    for (guess_kind kind = 0; memory->count && kind < GUESS_ROUGH; kind++) {
        verdict *v = try_guess(memory, kind, launch, &alone);
        if (v) {
            discard(alone);
            return v;
        }
    }
    forecast_learn(memory->forecast, GUESS_MOVED, launch);
    return alone ? alone : prove_alone(memory, launch);
}

/* A site that a proof for too many launches left open might have been proved with more time. */
static void blame_effort(const verdict_memory *memory, proof *p)
{
    for (uint32_t i = 0; i < memory->prover->program->site_count; i++)
        if (p->doubts[i] && p->doubts[i] != DOUBT_INSTRUCTION)
            p->doubts[i] = DOUBT_EFFORT;
}

static verdict *last_resort(verdict_memory *memory)
{
    if (!memory->last_resort) {
        memory->last_resort = heap_alloc(sizeof(verdict));
        prove(memory->prover, NULL, &memory->last_resort->proof);
        blame_effort(memory, &memory->last_resort->proof);
    }
    return memory->last_resort;
}

static int64_t credit_of(const proof_launch *launch)
{
    double threads = 1;
    for (int axis = 0; axis < GRID_INPUTS; axis++)
        threads *= (double)launch->block[axis] * (double)launch->inputs[axis].numbers.lo;
    return CREDIT_PER_LAUNCH + (int64_t)MIN(threads / THREADS_PER_CREDIT, INITIAL_CREDIT);
}

/* Still proves what depends only on the block's shape and on the arguments that never change. */
static verdict *settle_for_less(verdict_memory *memory, const proof_launch *launch)
{
    if (memory->rough && matches(memory, memory->rough, launch))
        return memory->rough;
    if (memory->credit <= -MAX_DEBT)
        return last_resort(memory);
    discard(memory->rough);
    memory->rough = prove_guess(memory, GUESS_ROUGH, launch);
    blame_effort(memory, &memory->rough->proof);
    return memory->rough;
}

const input_list *verdicts_telling_inputs(const verdict_memory *memory)
{
    return &memory->telling;
}

static verdict *bring_forward(verdict_memory *memory, size_t at)
{
    verdict *found = memory->verdicts[at];
    memmove(memory->verdicts + 1, memory->verdicts, at * sizeof *memory->verdicts);
    return memory->verdicts[0] = found;
}

verdict *verdicts_recall(verdict_memory *memory, const proof_launch *launch)
{
    memory->credit = MIN(memory->credit + credit_of(launch), INITIAL_CREDIT);
    for (size_t at = 0; at < memory->count; at++)
        if (matches(memory, memory->verdicts[at], launch))
            return bring_forward(memory, at);
    return NULL;
}

verdict *verdicts_prove(verdict_memory *memory, const proof_launch *launch)
{
    forecast_observe(memory->forecast, launch);
    if (memory->credit <= 0)
        return settle_for_less(memory, launch);
    if (memory->count == MAX_VERDICTS)
        discard(memory->verdicts[--memory->count]);
    verdict *made = prove_launch(memory, launch);
    memory->verdicts[memory->count] = made;
    return bring_forward(memory, memory->count++);
}

verdict *verdicts_find(verdict_memory *memory, const proof_launch *launch)
{
    if (!launch)
        return last_resort(memory);
    verdict *known = verdicts_recall(memory, launch);
    return known ? known : verdicts_prove(memory, launch);
}
