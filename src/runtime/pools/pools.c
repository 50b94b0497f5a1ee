/* Turns a pool's events into regions, and reports its bad frees. */
#include "runtime/pools/pools.h"

#include "base/export.h"
#include "base/map.h"
#include "runtime/memory/allocate.h"
#include "runtime/objects/events.h"
#include "runtime/objects/pointers.h"
#include "runtime/objects/regions.h"

/* An empty block may share its address with another block, so it is only counted. */
static intmap empty_blocks; /* by address */

static bool count_empty_block(uint64_t address, int change)
{
    uintptr_t count = (uintptr_t)intmap_remove(&empty_blocks, address);
    if (!count && change < 0)
        return false;
    if (count + change)
        intmap_put(&empty_blocks, address, host_pointer(count + change));
    return true;
}

static void add_block(uint64_t base, size_t size_bytes, const host_stack *stack)
{
    const object *buffer = objects_find(base);
    if (!buffer || buffer->state != STATE_LIVE)
        return; /* a pool of plain host memory, or of what we did not see made */
    if (!size_bytes) {
        count_empty_block(base, 1);
        return;
    }
    const region *r = regions_add(OBJECT_POOLED, base, size_bytes, stack);
    if (r)
        RAISE(region_handed_out, &r->object);
    if (any_stream_is_capturing())
        regions_give_to_graphs(base, base + MIN(size_bytes, buffer->size_bytes));
}

/* A block that we do not know may have been made before the pool began to tell us. */
static void free_block(const char *api, uint64_t address, const host_stack *stack)
{
    region *r = region_at(address);
    bool is_base = r && r->object.base == address, is_live = r && r->object.state == STATE_LIVE;
    if (is_base && is_live)
        region_free(r, stack);
    else if (r && r->object.kind == OBJECT_POOLED && (is_base || is_live))
        findings_report_call((finding){is_base ? KIND_DOUBLE_FREE : KIND_INVALID_FREE,
                                       .access = ACCESS_FREE, .address = address, .api = api},
                             &r->object, stack);
}

void pools_handle(const char *api, int event, const void *pointer, size_t size_bytes)
{
    const host_stack *stack = stack_capture();
    uint64_t address = (uintptr_t)pointer;
    LOCKED;
    region *r = region_with_base(address);
    if (event == WARPSAN_POOL_ALLOCATED)
        add_block(address, size_bytes, stack);
    else if (event == WARPSAN_POOL_RESIZED && r && r->object.state == STATE_LIVE)
        region_resize(r, size_bytes);
    else if (event == WARPSAN_POOL_FREED && !count_empty_block(address, -1))
        free_block(api, address, stack);
    else if (event == WARPSAN_POOL_RESET)
        regions_free_within(address, address + MIN(size_bytes, ~address), stack);
}

EXPORT void warpsan_pool_event(int event, const void *pointer, size_t size_bytes)
{
    pools_handle("warpsan_pool_freed", event, pointer, size_bytes);
}
