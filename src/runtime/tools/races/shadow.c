/* Each context's pool of shadow pages, and how much of it a launch needs. The pool only grows, and
 * one that has been outgrown stays until the context ends, since work may still be using it. */
#include "runtime/tools/races/racecheck.h"

#include "runtime/core/events.h"
#include "runtime/objects/objects.h"

enum {
    PAGE_BYTES = PAGE_CELLS * sizeof(race_cell),
    LEAST_PAGES = 1024,
    MOST_PAGES = 1 << 21,
    GROWTH = 4,
    FREE_MEMORY_SHARE = 4, /* a pool takes at most this part of what is free */
    LARGEST_CLUSTER = 16,
    RESIDENT_BLOCKS = 32,
    RESIDENT_THREADS = 2048,
    RESIDENT_SHARED_BYTES = 228 << 10, /* all three on one multiprocessor */
};
#define OBJECTS_BYTES (sizeof(sync_object) << SYNC_OBJECT_BITS)

typedef struct {
    CUdeviceptr memory; /* the sync objects, the pages, and their keys */
    uint64_t pages;
    bool is_at_limit;
    uint32_t generation;
} pool;

static intmap pools; /* from a context */

ON(context_ended, context *c)
{
    free(intmap_remove(&pools, (uintptr_t)c));
}

/* ---- What a launch needs ---- */

static void note_global_root(shadow_use *use, const kernel *k, const site *s, const root *r)
{
    bool writes = s->role != ADDR_READ;
    for (size_t i = 0; r && r->kind == ROOT_ARGUMENT && i < k->pointer_slots.count; i++) {
        if (k->prover->slots.at[k->pointer_slots.at[i]].offset_bytes == r->offset_bytes) {
            use->is_touched[i] = true;
            use->is_written[i] |= writes;
            return;
        }
    }
    use->writes_elsewhere |= writes;
}

static uint64_t shared_bytes_among(const ptx_symbols *variables)
{
    uint64_t size_bytes = 0;
    VEC_EACH (v, *variables)
        size_bytes += (*v)->space == SPACE_SHARED ? ptx_symbol_size(*v) : 0;
    return size_bytes;
}

shadow_use shadow_use_of(const kernel *k, const site_needs *needs)
{
    shadow_use use = {ARENA_ARRAY(k->mem, bool, k->pointer_slots.count + 1),
                      ARENA_ARRAY(k->mem, bool, k->pointer_slots.count + 1),
                      .static_shared_bytes = shared_bytes_among(&k->program->module->variables)};
    races_choose_granules(k->program, needs, use.granule_shifts);
    VEC_EACH (r, k->program->routines) {
        use.static_shared_bytes += shared_bytes_among(&(*r)->f->variables);
        VEC_EACH (s, (*r)->sites) {
            use.touches_shared |= needs[s->id] && site_may_be_shared(s);
            if (needs[s->id] && site_may_be_global(s))
                note_global_root(&use, k, s, s->root);
        }
    }
    return use;
}

static uint64_t pages_for(uint64_t size_bytes, unsigned granule_shift)
{
    return (size_bytes >> granule_shift) / PAGE_CELLS + 2;
}

static uint64_t live_bytes(void)
{
    static uint64_t generation = UINT64_MAX, size_bytes;
    if (generation == objects_generation())
        return size_bytes;
    object_list all = objects_all();
    generation = objects_generation();
    size_bytes = 0;
    VEC_EACH (o, all)
        size_bytes += (*o)->state == STATE_LIVE ? (*o)->size_bytes : 0;
    VEC_FREE(all);
    return size_bytes;
}

static void order_global(shadow_order *order, const shadow_use *use, const kernel *k,
                         const argument *arguments)
{
    int64_t start = INT64_MAX, end = 0;
    bool is_anywhere = use->writes_elsewhere;
    for (size_t i = 0; i < k->pointer_slots.count; i++) {
        bounds b = arguments[i].bounds;
        if (!use->is_touched[i] || b.lo >= b.hi)
            continue;
        is_anywhere |= use->is_written[i] && arguments[i].is_unchecked;
        if (!arguments[i].is_unchecked)
            order->pages += pages_for(b.hi - b.lo, use->granule_shifts[0]);
        start = use->is_written[i] ? MIN(start, b.lo) : start;
        end = use->is_written[i] ? MAX(end, b.hi) : end;
    }
    order->data.watched_start = is_anywhere ? 0 : start;
    order->data.watched_bytes = is_anywhere ? INT64_MAX : MAX(end - start, 0);
    if (use->writes_elsewhere)
        order->pages = MAX(order->pages, pages_for(live_bytes(), use->granule_shifts[0]));
}

/* Twice as many blocks as can be resident, so that two that run together seldom share a slot. */
static void order_shared(shadow_order *order, const shadow_use *use, const tool_launch *launch)
{
    const uint32_t *grid = launch->request->grid, *shape = launch->request->block;
    uint64_t size_bytes = use->static_shared_bytes + launch->request->shared_bytes;
    uint64_t each = MIN(RESIDENT_BLOCKS, RESIDENT_THREADS / (shape[0] * shape[1] * shape[2]));
    each = MAX(MIN(each, RESIDENT_SHARED_BYTES / (size_bytes + RESERVED_SHARED_BYTES)), 1);
    uint64_t slots =
        2 * each *
        device_attribute(launch->context->device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    order->data.shared_slots = slots = MAX(slots, LARGEST_CLUSTER);
    if (use->touches_shared && size_bytes)
        order->pages += MIN(slots, (uint64_t)grid[0] * grid[1] * grid[2]) *
                        pages_for(size_bytes, use->granule_shifts[1]);
}

shadow_order shadow_order_for(const shadow_use *use, const tool_launch *launch,
                              const argument *arguments)
{
    shadow_order order = {.data.reports_same_value = settings()->races_of_same_value};
    order_global(&order, use, launch->kernel, arguments);
    order_shared(&order, use, launch);
    order.pages += order.pages / 4; /* the pool is a hash table */
    return order;
}

/* ---- The pool ---- */

static size_t pool_bytes(uint64_t pages)
{
    return OBJECTS_BYTES + pages * (PAGE_BYTES + sizeof(uint64_t));
}

static void grow(context *c, pool *p, uint64_t wanted)
{
    VISITING(c);
    size_t free_bytes = 0, total_bytes;
    DRIVER(cuMemGetInfo_v2)(&free_bytes, &total_bytes);
    uint64_t pages = MAX(MAX(wanted, GROWTH * p->pages), LEAST_PAGES);
    pages = MIN(MIN(pages, MOST_PAGES), free_bytes / FREE_MEMORY_SHARE / PAGE_BYTES);
    CUdeviceptr memory;
    if (pages > 2 * p->pages && !context_allocate_zeroed(c, &memory, pool_bytes(pages))) {
        p->memory = memory;
        p->pages = pages;
    }
    p->is_at_limit = p->pages < wanted;
}

bool shadow_reserve(context *c, const shadow_order *order)
{
    pool *p = intmap_get(&pools, (uintptr_t)c);
    if (!p)
        intmap_put(&pools, (uintptr_t)c, p = heap_alloc(sizeof *p));
    if (!p->pages || (order->pages > p->pages && !p->is_at_limit))
        grow(c, p, order->pages);
    return p->pages;
}

/* Before generations begin anew, nothing of the old ones may be left. */
static void wipe(const context *c, pool *p)
{
    VISITING(c);
    DRIVER(cuMemsetD8Async)(p->memory, 0, pool_bytes(p->pages), c->stream);
    DRIVER(cuStreamSynchronize)(c->stream);
    p->generation = 0;
}

void shadow_hand_out(context *c, race_launch *data)
{
    pool *p = intmap_get(&pools, (uintptr_t)c);
    if (p->generation + 1 == 1 << GENERATION_BITS)
        wipe(c, p);
    CUdeviceptr pages = p->memory + OBJECTS_BYTES, keys = pages + p->pages * PAGE_BYTES;
    memcpy(&data->objects, &p->memory, sizeof p->memory);
    memcpy(&data->pages, &pages, sizeof pages);
    memcpy(&data->page_keys, &keys, sizeof keys);
    data->page_count = p->pages;
    data->generation = ++p->generation;
}
