/* Linear-scan allocation. Lanes have their own columns in a row, so two registers can share one
 * whenever no single thread needs both, however the warp's lanes have parted. */
#include "cpu/exec/slots.h"

#define NOWHERE UINT32_MAX

typedef struct interval {
    uint32_t first, last; /* positions in the code; `first` is NOWHERE if it is never named */
    slot_bank bank;
    bool starts_written; /* its first mention writes it in every lane that gets there */
    uint32_t place;      /* among the rows, or among the predicates */
    struct interval *next_starting, *next_ending;
} interval;

/* What is known of one position in the code. */
typedef struct {
    uint32_t earliest_jump, latest_jump; /* the sources of the jumps to here */
    uint32_t next_target;                /* the first later position that is jumped to */
    uint32_t loop_first, loop_last;      /* the outermost loop around it, or itself */
    interval *starting, *ending;
} position;

typedef struct {
    uint32_t count;
    VEC(uint32_t) spare;
} place_list;

static void mention(interval *intervals, slot s, uint32_t at, bool overwrites)
{
    if (slot_bank_of(s) == BANK_CONSTANT)
        return;
    interval *i = &intervals[slot_offset(s)];
    if (i->first == NOWHERE)
        *i = (interval){.first = at, .bank = slot_bank_of(s), .starts_written = overwrites};
    i->last = at;
}

static interval *find_intervals(arena *mem, virtual_code v)
{
    interval *intervals = ARENA_ARRAY(mem, interval, v.register_count);
    for (uint32_t r = 0; r < v.register_count; r++)
        intervals[r].first = NOWHERE;
    for (uint32_t at = 0; at < v.length; at++) {
        const uop *u = &v.code[at];
        mention(intervals, u->guard, at, false);
        for (unsigned i = 0; i < UOP_INPUTS; i++)
            mention(intervals, u->from[i], at, false);
        for (unsigned i = 0; i < UOP_RESULTS; i++)
            mention(intervals, u->to[i], at, !u->guard);
    }
    return intervals;
}

static void find_outer_loops(virtual_code v, position *positions)
{
    for (uint32_t first = 0; first < v.length;) {
        uint32_t last = first;
        for (uint32_t at = first; at <= last; at++)
            last = MAX(last, positions[at].latest_jump);
        for (uint32_t at = first; at <= last; at++) {
            positions[at].loop_first = first;
            positions[at].loop_last = last;
        }
        first = last + 1;
    }
}

static position *find_jumps(arena *mem, virtual_code v)
{
    position *positions = ARENA_ARRAY(mem, position, v.length);
    for (uint32_t at = 0; at < v.length; at++)
        positions[at].earliest_jump = NOWHERE;
    for (uint32_t at = 0; at < v.length; at++) {
        if (v.code[at].kind != UOP_BRANCH && v.code[at].kind != UOP_LOOP)
            continue;
        position *target = &positions[v.code[at].immediate];
        target->earliest_jump = MIN(target->earliest_jump, at);
        target->latest_jump = at;
    }
    for (uint32_t at = v.length, next = NOWHERE; at--;) {
        positions[at].next_target = next;
        next = positions[at].earliest_jump == NOWHERE ? next : at;
    }
    find_outer_loops(v, positions);
    return positions;
}

/* If a stretch of code can be entered only at a write of the register, the register is dead outside
 * it. Where no such stretch is found, the value may come round any loop that its ends lie in. */
static void widen(interval *i, const position *positions)
{
    bool enclosed = i->starts_written;
    for (uint32_t at = positions[i->first].next_target; enclosed && at <= i->last;
         at = positions[at].next_target) {
        enclosed = positions[at].earliest_jump >= i->first;
        i->last = MAX(i->last, positions[at].latest_jump);
    }
    if (!enclosed) {
        i->first = positions[i->first].loop_first;
        i->last = positions[i->last].loop_last;
    }
}

static void scan(arena *mem, uint32_t length, const position *positions, place_list *places)
{
    for (uint32_t at = 0; at < length; at++) {
        for (interval *i = positions[at].starting; i; i = i->next_starting) {
            place_list *list = &places[i->bank];
            i->place = list->spare.count ? VEC_POP(list->spare) : list->count++;
        }
        for (const interval *i = positions[at].ending; i; i = i->next_ending)
            VEC_PUSH(mem, places[i->bank].spare, i->place);
    }
}

static void rewrite(slot *slots, unsigned count, const interval *intervals, uint32_t rows)
{
    for (slot *s = slots; s < slots + count; s++) {
        slot_bank bank = slot_bank_of(*s);
        if (bank == BANK_CONSTANT)
            continue;
        uint32_t place = intervals[slot_offset(*s)].place;
        *s = slot_make(bank, bank == BANK_ROW ? place * ROW_BYTES
                                              : rows * ROW_BYTES + place * sizeof(lane_mask));
    }
}

uint32_t slots_assign(arena *mem, virtual_code v)
{
    interval *intervals = find_intervals(mem, v);
    position *positions = find_jumps(mem, v);
    for (uint32_t r = 0; r < v.register_count; r++) {
        interval *i = &intervals[r];
        i->place = r;
        if (r < FIXED_ROWS || i->first == NOWHERE)
            continue;
        if (r < v.first_temporary)
            widen(i, positions);
        i->next_starting = positions[i->first].starting;
        i->next_ending = positions[i->last].ending;
        positions[i->first].starting = positions[i->last].ending = i;
    }
    place_list places[BANK_COUNT] = {[BANK_ROW] = {.count = FIXED_ROWS}};
    scan(mem, v.length, positions, places);

    uint32_t rows = places[BANK_ROW].count;
    for (uop *u = v.code; u < v.code + v.length; u++) {
        rewrite(&u->guard, 1, intervals, rows);
        rewrite(u->from, UOP_INPUTS, intervals, rows);
        rewrite(u->to, UOP_RESULTS, intervals, rows);
    }
    return rows * ROW_BYTES + places[BANK_PREDICATE].count * (uint32_t)sizeof(lane_mask);
}
