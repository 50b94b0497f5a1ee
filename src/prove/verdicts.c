/* A verdict matches any launch whose buffers are large enough, and whose numbers lie in its sets.
 * When a number changes, we try to prove a range of it at once, and double that on success. */
#include "prove/verdicts.h"

#include "prove/form.h"

/* Work is in units of about ten nanoseconds. */
enum {
    MAX_VERDICTS = 64,
    INITIAL_CREDIT = 2000000,
    CREDIT_PER_LAUNCH = 150,
    THREADS_PER_CREDIT = 1000,
    FIRST_LOOKAHEAD = 16,
    MAX_LOOKAHEAD = 1 << 20,
};

struct verdict_memory {
    const prover *prover;
    size_t input_count;
    verdict *verdicts[MAX_VERDICTS]; /* the most recently used first */
    size_t count;
    verdict *last_resort; /* holds for every launch */

    int64_t credit;
    proof_input *previous; /* of the last launch that needed a proof */
    number_set *seen;      /* the values that each input has had in such launches */
    int64_t lookahead;     /* how many strides past them the next range reaches */
    unsigned failures, launches_to_skip;
};

verdict_memory *verdicts_create(const prover *p)
{
    verdict_memory *memory = heap_alloc(sizeof *memory);
    *memory = (verdict_memory){.prover = p,
                               .input_count = GRID_INPUTS + p->slots.count,
                               .credit = INITIAL_CREDIT,
                               .lookahead = FIRST_LOOKAHEAD};
    return memory;
}

static void discard(verdict *v)
{
    if (!v)
        return;
    proof_free(&v->proof);
    free(v->launches.inputs);
    free(v);
}

void verdicts_forget(verdict_memory *memory)
{
    while (memory->count)
        discard(memory->verdicts[--memory->count]);
    free(memory->previous);
    free(memory->seen);
    memory->previous = NULL;
    memory->seen = NULL;
    memory->credit = INITIAL_CREDIT;
}

void verdicts_destroy(verdict_memory *memory)
{
    verdicts_forget(memory);
    discard(memory->last_resort);
    free(memory);
}

static bool set_holds(number_set set, int64_t value)
{
    return value == set.lo ||
           (value > set.lo && value <= set.hi &&
            (set.stride == 1 || ((uint64_t)value - set.lo) % (uint64_t)set.stride == 0));
}

static bool input_matches(const proof_input *proved, const input_use *use, const proof_input *now)
{
    if (!use->was_read)
        return true;
    if (proved->is_pointer != now->is_pointer)
        return false;
    if (!now->is_pointer || proved->is_exact) {
        if (!set_holds(proved->numbers, now->numbers.lo))
            return false;
    }
    if (!now->is_pointer)
        return true;
    return now->align_bytes >= proved->align_bytes && now->room.before >= use->reached.before &&
           now->room.after >= use->reached.after;
}

/* A proof that failed for want of room or alignment deserves another try when there is more. */
static bool could_do_better(const proof_input *proved, const input_use *use, const proof_input *now)
{
    return use->was_too_small && now->is_pointer &&
           (now->room.before > proved->room.before || now->room.after > proved->room.after);
}

static bool matches(const verdict_memory *memory, const verdict *v, const proof_launch *launch)
{
    if (memcmp(v->launches.block, launch->block, sizeof launch->block) != 0 ||
        v->launches.shared_bytes != launch->shared_bytes)
        return false;
    for (size_t i = 0; i < memory->input_count; i++) {
        const proof_input *proved = &v->launches.inputs[i], *now = &launch->inputs[i];
        if (!input_matches(proved, &v->proof.uses[i], now) ||
            (memory->credit > 0 && could_do_better(proved, &v->proof.uses[i], now)))
            return false;
    }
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

static verdict *attempt(verdict_memory *memory, verdict *v)
{
    prove(memory->prover, &v->launches, &v->proof);
    memory->credit -= v->proof.work;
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
    if (!v->proof.unproved_count)
        return v;
    verdict *exact = new_verdict(memory, launch);
    bool is_better = expose_related_pointers(memory, &v->proof, exact) &&
                     attempt(memory, exact)->proof.unproved_count < v->proof.unproved_count;
    discard(is_better ? v : exact);
    return is_better ? exact : v;
}

static void record_values(verdict_memory *memory, const proof_launch *launch)
{
    bool is_first = !memory->seen;
    if (is_first) {
        memory->seen = heap_alloc(memory->input_count * sizeof *memory->seen);
        memory->previous = heap_alloc(memory->input_count * sizeof *memory->previous);
    }
    for (size_t i = 0; i < memory->input_count; i++) {
        number_set *seen = &memory->seen[i];
        int64_t value = launch->inputs[i].numbers.lo;
        wide stride = is_first ? 0 : wide_gcd(seen->stride, (wide)value - seen->lo);
        *seen = (number_set){is_first ? value : MIN(seen->lo, value),
                             is_first ? value : MAX(seen->hi, value),
                             stride > INT32_MAX ? 1 : (int64_t)stride};
    }
}

/* From the values seen so far, on in the direction of the last move, but not across zero. */
static number_set look_ahead(const verdict_memory *memory, size_t input, int64_t value,
                             bool from_history)
{
    number_set set = memory->seen[input];
    int64_t before = memory->previous[input].numbers.lo;
    if (!from_history)
        set.lo = set.hi = value;
    bool is_wide = input >= GRID_INPUTS && memory->prover->slots.at[input - GRID_INPUTS].may_point;
    wide most = is_wide ? POW2(62) : INT32_MAX, least = set.lo < 0 ? -most : input < GRID_INPUTS;
    if (!set.stride || value == before || set.lo < least || set.hi > most)
        return set;
    wide room = (value > before ? most - set.hi : set.lo - least) / set.stride;
    int64_t distance = (int64_t)(MIN(room, memory->lookahead) * set.stride);
    set.hi += value > before ? distance : 0;
    set.lo -= value < before ? distance : 0;
    return set;
}

/* Returns a verdict for a range of launches that is as good as `alone`; or NULL. */
static verdict *prove_range(verdict_memory *memory, const verdict *alone, bool from_history)
{
    verdict *v = new_verdict(memory, &alone->launches);
    bool is_wider = false;
    for (size_t i = 0; i < memory->input_count; i++) {
        proof_input *input = &v->launches.inputs[i];
        if (input->is_pointer || memory->previous[i].is_pointer || !alone->proof.uses[i].was_read)
            continue;
        input->numbers = look_ahead(memory, i, input->numbers.lo, from_history);
        is_wider |= input->numbers.lo < input->numbers.hi;
    }
    if (is_wider && memcmp(attempt(memory, v)->proof.needs, alone->proof.needs,
                           memory->prover->program->site_count) == 0)
        return v;
    discard(v);
    return NULL;
}

static verdict *generalise(verdict_memory *memory, verdict *alone)
{
    if (memory->launches_to_skip) {
        memory->launches_to_skip--;
        return alone;
    }
    verdict *v = prove_range(memory, alone, true);
    if (!v && memory->failures)
        v = prove_range(memory, alone, false);
    if (!v) {
        if (memory->lookahead == 1)
            memory->launches_to_skip = 1U << MIN(memory->failures / 2, 10);
        memory->failures++;
        memory->lookahead = MAX(memory->lookahead / 4, 1);
        return alone;
    }
    memory->failures = 0;
    memory->lookahead = MIN(memory->lookahead * 4, MAX_LOOKAHEAD);
    discard(alone);
    return v;
}

static verdict *prove_launch(verdict_memory *memory, const proof_launch *launch)
{
    bool has_history = memory->seen != NULL;
    record_values(memory, launch);
    verdict *v = prove_alone(memory, launch);
    if (has_history)
        v = generalise(memory, v);
    memcpy(memory->previous, launch->inputs, memory->input_count * sizeof *launch->inputs);
    return v;
}

static verdict *last_resort(verdict_memory *memory)
{
    if (!memory->last_resort) {
        proof *result = &(memory->last_resort = heap_alloc(sizeof(verdict)))->proof;
        prove(memory->prover, NULL, result);
        for (uint32_t i = 0; i < memory->prover->program->site_count; i++)
            if (result->doubts[i] && result->doubts[i] != DOUBT_INSTRUCTION)
                result->doubts[i] = DOUBT_EFFORT;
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

verdict *verdicts_find(verdict_memory *memory, const proof_launch *launch)
{
    if (!launch)
        return last_resort(memory);
    memory->credit = MIN(memory->credit + credit_of(launch), INITIAL_CREDIT);
    size_t at = 0;
    while (at < memory->count && !matches(memory, memory->verdicts[at], launch))
        at++;
    if (at == memory->count) {
        if (memory->credit <= 0)
            return last_resort(memory);
        if (at == MAX_VERDICTS)
            discard(memory->verdicts[--at]);
        memory->verdicts[at] = prove_launch(memory, launch);
        memory->count = at + 1;
    }
    verdict *found = memory->verdicts[at];
    memmove(memory->verdicts + 1, memory->verdicts, at * sizeof *memory->verdicts);
    return memory->verdicts[0] = found;
}
