/* Running kernels may be probing a table while we change it, so entries never move: removal leaves
 * a marker, and growth makes a new table. */
#include "runtime/objects/range_table.h"

#include "runtime/objects/address_space.h"

enum { FIRST_LENGTH_BITS = 12, PAGE_ENTRIES = 256, MAX_COPIES = 8, REMOVED = 1 };

typedef struct range_table {
    bool is_filled; /* it mirrors the objects; not until a launch first needs it */
    range_entry *entries;
    unsigned length_bits;
    size_t live_count, used_count; /* the latter counts markers too */
    uint32_t levels;

    CUdeviceptr on_device;
    uint32_t levels_on_device;
    bool needs_new_copy;
    size_t dirty_pages[MAX_COPIES];
    size_t dirty_count; /* above MAX_COPIES, all pages are dirty */
    VEC(CUdeviceptr) replaced;
} range_table;

static uint64_t uses;
static size_t populations[LANE_OUTSIDE + 1];

uint64_t range_table_uses(void)
{
    return uses;
}

static size_t length_of(const range_table *t)
{
    return (size_t)1 << t->length_bits;
}

static void set_entry(range_table *t, size_t index, range_entry value)
{
    t->entries[index] = value;
    for (size_t i = 0; i < MIN(t->dirty_count, MAX_COPIES); i++)
        if (t->dirty_pages[i] == index / PAGE_ENTRIES)
            return;
    if (t->dirty_count < MAX_COPIES)
        t->dirty_pages[t->dirty_count] = index / PAGE_ENTRIES;
    t->dirty_count++;
}

static void insert_cell(range_table *t, size_t index, range_entry value)
{
    while (t->entries[index].lo > REMOVED)
        index = (index + 1) % length_of(t);
    t->used_count += !t->entries[index].lo;
    t->live_count++;
    set_entry(t, index, value);
}

static void remove_cell(range_table *t, size_t index, range_entry value)
{
    for (; t->entries[index].lo; index = (index + 1) % length_of(t)) {
        range_entry at = t->entries[index];
        if (MIN(at.lo, at.hi) == MIN(value.lo, value.hi)) {
            bool ends_chain = !t->entries[(index + 1) % length_of(t)].lo;
            set_entry(t, index, ends_chain ? (range_entry){0} : (range_entry){REMOVED, REMOVED});
            t->used_count -= ends_chain;
            t->live_count--;
            return;
        }
    }
}

/* The device takes an arena address's level from the address. Only for an alias is that not the
 * level of its size. */
static unsigned level_of(const object *o)
{
    return address_space_holds(o->base) ? address_space_lane_of(o->base) / LANES_PER_LEVEL
                                        : range_level_of_size(o->size_bytes);
}

static void for_each_cell(range_table *t, const object *o,
                          void (*apply)(range_table *, size_t, range_entry))
{
    int64_t lo = (int64_t)o->base, hi = (int64_t)(o->base + o->size_bytes);
    unsigned level = level_of(o), shift = range_cell_shift(level);
    range_entry value = range_entry_of(o);
    for (int64_t cell = lo >> shift; lo < hi && cell <= (hi - 1) >> shift; cell++)
        apply(t, range_first_entry((uint64_t)cell << shift, level, t->length_bits), value);
    if (address_space_holds(o->base))
        return;
    t->levels |= 1U << level;
    if (level)
        apply(t, range_first_entry(o->base, 0, t->length_bits), value);
}

/* A table a quarter full at most leaves nearly every entry in its first bucket. */
static void refill(range_table *t)
{
    object_list all = objects_all();
    size_t cells = 0;
    VEC_EACH (o, all)
        if ((*o)->is_listed)
            cells +=
                3 + ((*o)->size_bytes >> range_cell_shift(range_level_of_size((*o)->size_bytes)));
    for (t->length_bits = FIRST_LENGTH_BITS; length_of(t) < 4 * cells;)
        t->length_bits++;
    free(t->entries);
    t->entries = heap_alloc(length_of(t) * sizeof *t->entries);
    t->live_count = t->used_count = 0;
    VEC_EACH (o, all)
        if ((*o)->is_listed)
            for_each_cell(t, *o, insert_cell);
    t->is_filled = t->needs_new_copy = true;
    VEC_FREE(all);
}

void range_tables_add(object *o)
{
    range_tables_remove(o);
    o->is_listed = true;
    populations[address_space_lane_of(o->base)]++;
    VEC_EACH (c, *all_contexts()) {
        range_table *t = (*c)->ranges;
        if (!t || !t->is_filled || !(*c)->mail)
            continue;
        (*c)->mail->ranges_are_stale = 1;
        if (3 * t->used_count > length_of(t))
            t->is_filled = false;
        else
            for_each_cell(t, o, insert_cell);
    }
}

void range_tables_remove(object *o)
{
    VEC_EACH (c, *all_contexts())
        if (o->is_listed && (*c)->ranges && (*c)->ranges->is_filled)
            for_each_cell((*c)->ranges, o, remove_cell);
    if (o->is_listed)
        populations[address_space_lane_of(o->base)]--;
    o->is_listed = false;
}

bool range_tables_list_neighbours(const object *o)
{
    return populations[address_space_lane_of(o->base)] > (o->is_listed ? 1 : 0);
}

/* Equals take turns, so that no lane wraps long before the others. */
unsigned range_tables_emptiest_lane(unsigned level)
{
    static unsigned latest[RANGE_LEVELS];
    const size_t *counts = &populations[(size_t)level * LANES_PER_LEVEL];
    unsigned best = (latest[level] + 1) % LANES_PER_LEVEL;
    for (unsigned i = 1, first = best; i < LANES_PER_LEVEL; i++)
        if (counts[(first + i) % LANES_PER_LEVEL] < counts[best])
            best = (first + i) % LANES_PER_LEVEL;
    return latest[level] = best;
}

static CUresult send_new_copy(context *c, range_table *t)
{
    CUdeviceptr copy;
    size_t size_bytes = length_of(t) * sizeof *t->entries;
    CUresult result = DRIVER(cuMemAlloc_v2)(&copy, size_bytes);
    if (result != CUDA_SUCCESS)
        return result;
    if (t->on_device)
        VEC_PUSH(NULL, t->replaced, t->on_device);
    t->on_device = copy;
    uint64_t name = copy + t->length_bits;
    result = DRIVER(cuMemcpyHtoDAsync_v2)(copy, t->entries, size_bytes, c->stream);
    return result ? result
                  : context_write(c, c->state + offsetof(device_state, ranges), &name, sizeof name);
}

static CUresult send_changes(context *c, range_table *t)
{
    size_t page_bytes = PAGE_ENTRIES * sizeof *t->entries;
    if (t->dirty_count > MAX_COPIES)
        return context_write(c, t->on_device, t->entries, length_of(t) * sizeof *t->entries);
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; result == CUDA_SUCCESS && i < t->dirty_count; i++)
        result = DRIVER(cuMemcpyHtoDAsync_v2)(t->on_device + t->dirty_pages[i] * page_bytes,
                                              t->entries + t->dirty_pages[i] * PAGE_ENTRIES,
                                              page_bytes, c->stream);
    return result ? result : DRIVER(cuStreamSynchronize)(c->stream);
}

CUresult range_table_send(context *c)
{
    range_table *t = c->ranges;
    uses++;
    if (!t->is_filled)
        refill(t);
    if (!t->needs_new_copy && !t->dirty_count)
        return CUDA_SUCCESS;
    CAPTURE_RELAXED;
    CUresult result = t->needs_new_copy ? send_new_copy(c, t) : send_changes(c, t);
    if (result == CUDA_SUCCESS && t->levels != t->levels_on_device)
        result = context_write(c, c->state + offsetof(device_state, range_levels), &t->levels,
                               sizeof t->levels);
    if (result == CUDA_SUCCESS) {
        t->levels_on_device = t->levels;
        t->dirty_count = t->needs_new_copy = false;
        c->mail->ranges_are_stale = 0;
    }
    return result;
}

/* Until a launch needs more, the device has an empty table. */
CUresult range_table_create(context *c)
{
    range_table *t = heap_alloc(sizeof *t);
    t->length_bits = FIRST_LENGTH_BITS;
    t->entries = heap_alloc(length_of(t) * sizeof *t->entries);
    c->ranges = t;
    CUresult result = send_new_copy(c, t);
    if (result != CUDA_SUCCESS)
        range_table_destroy(c);
    return result;
}

void range_table_trim(context *c)
{
    assert_lock(false);
    LOCKED;
    while (c->ranges && c->ranges->replaced.count && !c->has_unread_work) {
        CUdeviceptr table = VEC_POP(c->ranges->replaced);
        shim_unlock();
        DRIVER(cuMemFree_v2)(table);
        shim_lock();
    }
}

void range_table_destroy(context *c)
{
    if (!c->ranges)
        return;
    VEC_FREE(c->ranges->replaced);
    free(c->ranges->entries);
    free(c->ranges);
    c->ranges = NULL;
}
