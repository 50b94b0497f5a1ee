/* Keeps each input's last moves and the range in which it was last proved, and extends them.
 *
 * Take fill(float *p, int n), and launches that no verdict has covered:
 *
 * STEADY  n = 10, 20, 30 in one buffer of 1 MB. n has moved by 10 twice, so the guess is
 *         n = 30 + 10 k, for k up to FIRST_STEPS. If that is proved whole, the next such guess
 *         reaches 16 times as far; if it fails, a quarter as far.
 * SCALED  n = 1000 with 4000 bytes after p, and then n = 1500 with 6000. The moves, 500 and 2000,
 *         have the divisor 500, so a step is 1 in n and 4 in room. There are 1500 steps back to
 *         n = 0, of which 1494 are taken: the guess is n = 6 + k with 24 + 4 k bytes.
 * WIDER   n was proved in {8, 16} and is now 40. The stride stays 8, and the 4 strides from 8 to 40
 *         are followed by 16 times as many: 8, 16, ... 552. After a failure it would be 8 more
 *         strides, up to 104.
 * MOVED   n is just 40, and the other inputs keep the ranges in which they were proved.
 * ROUGH   n is anything from 0 to INT32_MAX. */
#include "prove/verdicts/forecast.h"

#include "prove/algebra/form.h"

enum {
    FIRST_STEPS = 4096,
    MAX_STEPS = 1 << 24,
    MAX_SCALED_STEPS = 1 << 28,
    MAX_SHYNESS = 8,
    MAX_MOVE = INT32_MAX,
};

/* A quantity in the launches that were observed. A move that is too large to follow is 0. */
typedef struct {
    int64_t value, move, earlier_move;
} track;

typedef struct {
    track number, before, after;
    number_set proved;
    int64_t proved_drift; /* in the last steady guess that was kept */
    bool has_changed;
} input_history;

struct forecast {
    const prover *prover;
    size_t input_count, observed;
    int64_t steps;    /* how far a steady guess reaches */
    unsigned shyness; /* a range grows by 16 times its width, halved this often */
    track shared;
    int64_t proved_shared_drift;
    input_history inputs[];
};

forecast *forecast_create(const prover *p)
{
    size_t count = GRID_INPUTS + p->slots.count;
    forecast *f = heap_alloc(sizeof *f + count * sizeof(input_history));
    f->prover = p;
    f->input_count = count;
    f->steps = FIRST_STEPS;
    return f;
}

void forecast_destroy(forecast *f)
{
    free(f);
}

static void follow(const forecast *f, track *t, int64_t value)
{
    wide move = (wide)value - t->value;
    move = f->observed && wide_abs(move) <= MAX_MOVE ? move : 0;
    *t = (track){value, (int64_t)move, f->observed > 1 ? t->move : (int64_t)move};
}

void forecast_observe(forecast *f, const proof_launch *launch)
{
    for (size_t i = 0; i < f->input_count; i++) {
        const proof_input *input = &launch->inputs[i];
        input_history *h = &f->inputs[i];
        if (!f->observed)
            h->proved = input->numbers;
        h->has_changed |= f->observed && h->number.value != input->numbers.lo;
        follow(f, &h->number, input->numbers.lo);
        follow(f, &h->before, input->room.before);
        follow(f, &h->after, input->room.after);
    }
    follow(f, &f->shared, launch->shared_bytes);
    f->observed++;
}

/* What an input can be, without changing its sign unless it has been negative. */
static interval limits_of(const forecast *f, size_t input, int64_t lowest)
{
    if (input < GRID_INPUTS)
        return (interval){1, input ? UINT16_MAX : INT32_MAX};
    wide most = POW2(8 * MIN(f->prover->slots.at[input - GRID_INPUTS].width_bytes, 8) - 1) - 1;
    return (interval){lowest < 0 ? -most - 1 : 0, most};
}

/* The proved range, grown past a value that left it. */
static number_set grow(const forecast *f, size_t input)
{
    number_set set = f->inputs[input].proved;
    int64_t value = f->inputs[input].number.value;
    wide stride = wide_gcd(set.lo < set.hi ? set.stride : 0, (wide)value - set.lo);
    stride = stride > MAX_MOVE ? 1 : stride;
    interval range = {MIN(set.lo, value), MAX(set.hi, value)};
    interval limits = interval_hull(range, limits_of(f, input, (int64_t)range.lo));
    wide strides = (range.hi - range.lo) / stride * 16 >> f->shyness;
    if (value > set.hi)
        range.hi += MIN(strides, (limits.hi - range.hi) / stride) * stride;
    if (value < set.lo)
        range.lo -= MIN(strides, (range.lo - limits.lo) / stride) * stride;
    return (number_set){(int64_t)range.lo, (int64_t)range.hi, (int64_t)stride};
}

/* Returns whether any range is new. */
static bool widen(const forecast *f, bool may_grow, const input_use *uses, proof_launch *launches)
{
    bool is_wide = false, has_left = false;
    for (size_t i = 0; i < f->input_count; i++) {
        proof_input *input = &launches->inputs[i];
        if (input->is_pointer || input->number_drift || !uses[i].was_read)
            continue;
        bool is_inside = set_holds(f->inputs[i].proved, input->numbers.lo);
        if (is_inside || may_grow)
            input->numbers = is_inside ? f->inputs[i].proved : grow(f, i);
        is_wide |= input->numbers.lo < input->numbers.hi;
        has_left |= !is_inside;
    }
    return is_wide && (has_left || may_grow);
}

/* How many steps in a direction, 1 or -1, leave the numbers within their limits. */
static int64_t count_steps(const forecast *f, const proof_launch *launches, int direction,
                           wide most)
{
    for (size_t i = 0; i < f->input_count; i++) {
        wide value = launches->inputs[i].numbers.lo;
        wide drift = (wide)direction * launches->inputs[i].number_drift;
        interval limits = limits_of(f, i, (int64_t)value);
        wide room_drift = (wide)direction * launches->inputs[i].room_drift.after;
        if (room_drift < 0)
            most = MIN(most, launches->inputs[i].room.after / -room_drift);
        if (drift)
            most = MIN(most, ((drift > 0 ? limits.hi : limits.lo) - value) / drift);
    }
    if (direction * launches->shared_drift < 0)
        most = MIN(most, launches->shared_bytes / wide_abs(launches->shared_drift));
    return (int64_t)MAX(most, 0);
}

static int64_t steady_move(track t)
{
    return t.move == t.earlier_move ? t.move : 0;
}

static void set_room_drift(proof_input *input, reach drift)
{
    input->room_drift = drift;
    if (drift.before)
        input->align_bytes = (uint32_t)MIN(input->align_bytes, drift.before & -drift.before);
}

/* If nothing moves steadily just now, as when a sweep begins again, the last drift is resumed. */
static bool guess_steady(const forecast *f, const input_use *uses, proof_launch *launches)
{
    bool drifts = false, resumes = false;
    for (size_t i = 0; i < f->input_count; i++) {
        proof_input *input = &launches->inputs[i];
        const input_history *h = &f->inputs[i];
        if (uses[i].was_read && (!input->is_pointer || input->is_exact))
            input->number_drift = steady_move(h->number);
        if (input->is_pointer)
            set_room_drift(input, (reach){steady_move(h->before), steady_move(h->after)});
        drifts |= input->number_drift != 0;
    }
    for (size_t i = 0; !drifts && i < f->input_count; i++) {
        launches->inputs[i].number_drift =
            launches->inputs[i].is_pointer ? 0 : f->inputs[i].proved_drift;
        launches->inputs[i].room_drift = (reach){0};
        resumes |= launches->inputs[i].number_drift != 0;
    }
    launches->shared_drift = drifts ? steady_move(f->shared) : f->proved_shared_drift;
    launches->steps = count_steps(f, launches, 1, f->steps);
    return (drifts || resumes) && launches->steps;
}

/* The grid is left out, as it is usually rounded up. So is a number that varies on its own. */
static int64_t scaled_move(const forecast *f, size_t index, const proof_input *input)
{
    const input_history *h = &f->inputs[index];
    if (input->is_pointer)
        return h->after.move;
    bool is_free = h->proved.lo < h->proved.hi && set_holds(h->proved, h->number.value);
    return index < GRID_INPUTS || is_free ? 0 : h->number.move;
}

static void step_back(const forecast *f, proof_launch *launches, int64_t steps)
{
    for (proof_input *input = launches->inputs; input < launches->inputs + f->input_count;
         input++) {
        input->numbers.lo = input->numbers.hi -= steps * input->number_drift;
        input->room.before -= steps * input->room_drift.before;
        input->room.after -= steps * input->room_drift.after;
    }
    launches->shared_bytes -= (uint32_t)(steps * launches->shared_drift);
}

/* The line through the last two launches, in its smallest steps, from near where a number is 0. */
static bool guess_scaled(const forecast *f, const input_use *uses, proof_launch *launches)
{
    wide unit = f->shared.move;
    int64_t of_room = f->shared.move, of_number = 0;
    for (size_t i = 0; i < f->input_count; i++) {
        int64_t move = uses[i].was_read ? scaled_move(f, i, &launches->inputs[i]) : 0;
        unit = wide_gcd(wide_gcd(unit, move), move ? f->inputs[i].before.move : 0);
        if (move)
            *(launches->inputs[i].is_pointer ? &of_room : &of_number) = move;
    }
    if (!of_room || !of_number)
        return false;
    int64_t step = (int64_t)(of_room < 0 ? -unit : unit);
    for (size_t i = 0; i < f->input_count; i++) {
        proof_input *input = &launches->inputs[i];
        int64_t move = uses[i].was_read ? scaled_move(f, i, input) : 0;
        if (!input->is_pointer)
            input->number_drift = move / step;
        else if (move)
            set_room_drift(input, (reach){f->inputs[i].before.move / step, move / step});
    }
    launches->shared_drift = f->shared.move / step;
    int64_t back = count_steps(f, launches, -1, MAX_SCALED_STEPS);
    back -= (back + 255) / 256; /* kernels seldom allow for a size of 0 */
    step_back(f, launches, back);
    launches->steps = count_steps(f, launches, 1, MAX(16 * back, FIRST_STEPS));
    return true;
}

static void guess_rough(const forecast *f, proof_launch *launches)
{
    for (size_t i = 0; i < f->input_count; i++) {
        proof_input *input = &launches->inputs[i];
        interval limits = interval_hull(limits_of(f, i, input->numbers.lo),
                                        (interval){input->numbers.lo, input->numbers.lo});
        input->is_exact = false;
        if (f->inputs[i].has_changed && !input->is_pointer)
            input->numbers = (number_set){(int64_t)limits.lo, (int64_t)limits.hi, 1};
    }
}

bool forecast_guess(forecast *f, guess_kind kind, const input_use *uses, proof_launch *launches)
{
    if (kind == GUESS_ROUGH) {
        guess_rough(f, launches);
        return true;
    }
    if (kind == GUESS_WIDER || kind == GUESS_MOVED)
        return widen(f, kind == GUESS_WIDER, uses, launches);
    if (!(kind == GUESS_STEADY ? guess_steady : guess_scaled)(f, uses, launches))
        return false;
    widen(f, true, uses, launches);
    return true;
}

/* All the values that an input takes in these launches. */
static number_set values_taken(const proof_input *input, int64_t steps)
{
    int64_t first = input->numbers.lo, last = first + steps * input->number_drift;
    if (first == last)
        return input->numbers;
    return (number_set){MIN(first, last), MAX(first, last), (int64_t)wide_abs(input->number_drift)};
}

void forecast_learn(forecast *f, guess_kind kind, const proof_launch *kept)
{
    if (kind == GUESS_STEADY && kept && kept->steps == f->steps)
        f->steps = MIN(f->steps * 16, MAX_STEPS);
    else if (kind == GUESS_STEADY && !kept)
        f->steps = MAX(f->steps / 4, FIRST_STEPS / 64);
    if (kind == GUESS_STEADY && kept)
        f->proved_shared_drift = kept->shared_drift;
    if (kind == GUESS_WIDER)
        f->shyness = kept ? f->shyness - (f->shyness > 0) : MIN(f->shyness + 3, MAX_SHYNESS);
    for (size_t i = 0; kept && i < f->input_count; i++) {
        f->inputs[i].proved = values_taken(&kept->inputs[i], kept->steps);
        if (kind == GUESS_STEADY)
            f->inputs[i].proved_drift = kept->inputs[i].number_drift;
    }
}
