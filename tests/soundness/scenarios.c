/* Chooses arguments, grids and the sizes of objects. */
#include "soundness/scenarios.h"

#include <inttypes.h>
#include <stdio.h>

#define MAX_BUFFER_BYTES (1LL << 40)
enum { MAX_LOCAL_BYTES = 2048 };

static int32_t some_value(dice *d, unsigned wildness)
{
    static const int32_t edges[] = {0, 0, INT32_MAX, INT32_MIN, 1 << 30, 1 << 16, 1 << 29, 46341};
    if (!one_in(d, wildness))
        return (int32_t)(one_in(d, 4) ? 1U << roll(d, 8) : 1 + roll(d, one_in(d, 3) ? 130 : 20));
    uint32_t edge = ROLL_AMONG(d, edges);
    return (int32_t)(edge + roll(d, 9) - 5);
}

scenario scenario_create(dice *d)
{
    static const uint32_t blocks[] = {1, 2, 4, 7, 8, 16, 32, 32, 33, 64};
    static const uint32_t grids[] = {9, 1000, 65536, 1 << 25, (1 << 26) + 1, 1 << 27, INT32_MAX};
    unsigned wildness = one_in(d, 3) ? 2 : 20;
    scenario s = {0};
    s.grid[0] = one_in(d, 2 * wildness) ? ROLL_AMONG(d, grids) : 1 + roll(d, MAX_BLOCKS_RUN);
    s.grid[1] = 1 + one_in(d, 6);
    s.block[0] = ROLL_AMONG(d, blocks);
    s.block[1] = s.block[0] <= 16 ? 1 + roll(d, 3) : 1;
    for (int i = 0; i < NUMBER_COUNT; i++)
        s.numbers[i] = some_value(d, wildness);
    s.wide_number = some_value(d, wildness);
    if (one_in(d, 2 * wildness))
        s.wide_number = (int64_t)((uint64_t)s.wide_number + (1ULL << (31 + roll(d, 33))));
    s.end_bytes = 16 * (int64_t)roll(d, 12);
    for (int i = 0; i < BUFFER_COUNT; i++)
        s.skew[i] = one_in(d, 4 * wildness) ? 1U << roll(d, 4) : 0;
    return s;
}

drift drift_create(dice *d)
{
    static const int steps[] = {1, 1, 1, 2, 4, 16, -1, -1, -4, 1 << 28};
    drift by = {one_in(d, 3) ? 0 : roll(d, NUMBER_COUNT + 3)};
    by.step = ROLL_AMONG(d, steps);
    return by;
}

void scenario_advance(scenario *s, drift by)
{
    if (by.input < NUMBER_COUNT)
        s->numbers[by.input] = (int32_t)((uint32_t)s->numbers[by.input] + by.step);
    else if (by.input == NUMBER_COUNT)
        s->wide_number = (int64_t)((uint64_t)s->wide_number + by.step);
    else if (by.input == NUMBER_COUNT + 1)
        s->end_bytes += by.step % 32 * 4;
    else
        s->grid[0] = MIN(MAX((int64_t)s->grid[0] + by.step, 1), INT32_MAX);
}

static reach most_room(object_id object)
{
    if (object < BUFFER_COUNT)
        return (reach){MAX_BUFFER_BYTES, MAX_BUFFER_BYTES};
    return (reach){0, object == OBJECT_LOCAL ? MAX_LOCAL_BYTES : WINDOW_REACH};
}

void scenario_open(scenario *s, unsigned count)
{
    for (object_id i = 0; i < count; i++)
        s->rooms[i] = most_room(i);
}

/* Of all accesses that stay within `most`, or only of some. */
static reach room_needed(const account *seen, object_id object, unsigned access_count, reach most,
                         dice *skips)
{
    reach room = {0, 0};
    for (unsigned n = 0; n < access_count; n++) {
        const tally *t = &seen->tallies[n][object];
        if (!t->runs || (skips && one_in(skips, 2)))
            continue;
        if (t->lowest >= -most.before)
            room.before = MAX(room.before, -t->lowest);
        if (t->highest <= most.after)
            room.after = MAX(room.after, t->highest);
    }
    return room;
}

void scenario_fit(scenario *s, unsigned count, const account *seen, unsigned access_count, dice *d)
{
    bool is_tight = !one_in(d, 3), is_small = one_in(d, 2);
    for (object_id i = 0; i < count; i++) {
        reach most = most_room(i);
        if (is_small)
            most = (reach){MIN(most.before, WINDOW_REACH), MIN(most.after, WINDOW_REACH)};
        reach room = room_needed(seen, i, access_count, most, is_tight && one_in(d, 2) ? d : NULL);
        if (!is_tight)
            room.after += one_in(d, 2) ? 0 : (int64_t)roll(d, 2 * room.after + 64);
        else if (room.before && one_in(d, 3))
            room.before--;
        else if (!one_in(d, 3))
            room.after--;
        s->rooms[i] = (reach){room.before, MIN(MAX(room.after, 1), most.after)};
    }
}

void scenario_print(const scenario *s)
{
    fprintf(stderr, "grid %u x %u, block %u x %u, m = %" PRId64 ", end = b0 + %" PRId64, s->grid[0],
            s->grid[1], s->block[0], s->block[1], s->wide_number, s->end_bytes);
    for (int i = 0; i < NUMBER_COUNT; i++)
        fprintf(stderr, ", n%d = %d", i, s->numbers[i]);
    for (int i = 0; i < BUFFER_COUNT; i++)
        fprintf(stderr, "\nb%d = %u modulo 16, with %" PRId64 " bytes before and %" PRId64 " after",
                i, s->skew[i], s->rooms[i].before, s->rooms[i].after);
    fprintf(stderr, "\n%" PRId64 " bytes of dynamic shared memory\n",
            s->rooms[OBJECT_DYNAMIC].after);
}
