/* What becomes of a freed buffer's memory: it goes back to where it came from, or waits first. */
#include "runtime/core/tool_choice.h"
#include "runtime/memory/allocate.h"
#include "runtime/memory/carve.h"
#include "runtime/memory/seals.h"
#include "runtime/objects/events.h"
#include "runtime/objects/physical.h"
#include "runtime/objects/pointers.h"
#include "runtime/objects/range_table.h"

enum { QUARANTINE_BLOCKS = 2048, QUARANTINE_BYTES = 8 << 20, SHORTAGE_PATIENCE_MS = 500 };

/* Freed blocks of the driver's, held back so that their addresses stay dead for a while. */
static struct {
    object *blocks[QUARANTINE_BLOCKS];
    size_t first, count;
    uint64_t bytes;
} quarantine;

typedef struct {
    const context *context;
    uint64_t base;
    bool is_pinned;
} unwanted_block;

typedef VEC(unwanted_block) unwanted_list;
static unwanted_list unwanted; /* they are released, but the driver has not been told */

static void mark_released(object *o)
{
    range_tables_remove(o);
    o->is_held = false;
    o->context = NULL;
    /* Pools keep their addresses to themselves, and so does the arena. */
    o->state = object_is_in_arena(o) || o->source == FROM_POOL ? STATE_FREED : STATE_RELEASED;
}

static void release_from_arena(object *o)
{
    ipc_withdraw(o);
    if (o->source == FROM_PEER)
        ipc_release(o);
    else if (active_tools()->layout)
        active_tools()->layout->release(o);
    else
        carve_release(o);
}

static void set_aside(object *o)
{
    if (o->context)
        VEC_PUSH(NULL, unwanted, (unwanted_block){o->context, o->base, o->kind == OBJECT_PINNED});
    mark_released(o);
}

static unwanted_list take_unwanted(const context *c)
{
    unwanted_list taken = {0};
    for (size_t i = unwanted.count; i--;) {
        if (unwanted.at[i].context == c) {
            VEC_PUSH(NULL, taken, unwanted.at[i]);
            unwanted.at[i] = VEC_POP(unwanted);
        }
    }
    return taken;
}

void return_blocks_to_driver(context *c)
{
    assert_lock(false);
    shim_lock();
    unwanted_list taken = take_unwanted(c);
    shim_unlock();
    VEC_EACH (one, taken) {
        VISITING(c);
        if (one->is_pinned)
            DRIVER(cuMemFreeHost)(host_pointer(one->base));
        else
            DRIVER(cuMemFree_v2)(one->base);
    }
    VEC_FREE(taken);
}

static bool quarantine_is_within(uint64_t most_bytes, size_t most_blocks)
{
    return quarantine.bytes <= most_bytes && quarantine.count <= most_blocks;
}

static void shrink_quarantine(uint64_t most_bytes, size_t most_blocks)
{
    while (!quarantine_is_within(most_bytes, most_blocks)) {
        object *oldest = quarantine.blocks[quarantine.first];
        quarantine.first = (quarantine.first + 1) % QUARANTINE_BLOCKS;
        quarantine.count--;
        quarantine.bytes -= oldest->end - oldest->start;
        unseal_block(oldest);
        set_aside(oldest);
    }
}

void dispose_block(object *o)
{
    uint64_t footprint_bytes = o->end - o->start;
    assert(o->state == STATE_FREED);
    RAISE(buffer_released, o);
    if (object_is_in_arena(o)) {
        release_from_arena(o);
        mark_released(o);
    } else if (o->source == FROM_POOL) {
        pool_usage_note_disposal(o);
        mark_released(o);
    } else if (footprint_bytes > QUARANTINE_BYTES) {
        set_aside(o);
    } else {
        shrink_quarantine(QUARANTINE_BYTES - footprint_bytes, QUARANTINE_BLOCKS - 1);
        quarantine.blocks[(quarantine.first + quarantine.count++) % QUARANTINE_BLOCKS] = o;
        quarantine.bytes += footprint_bytes;
        o->is_held = true;
        range_tables_add(o);
        seal_block(o);
        assert(quarantine_is_within(QUARANTINE_BYTES, QUARANTINE_BLOCKS));
    }
}

void allocations_end_with(context *c)
{
    abandon_async_frees(c);
    object_list all = objects_all();
    /* Recording a free can make us forget an older one, so only the live ones stay in the list. */
    VEC_EACH (o, all) {
        bool ends = (*o)->context == c && (*o)->state == STATE_LIVE && (*o)->source != FROM_POOL;
        (*o)->context = (*o)->context == c ? NULL : (*o)->context;
        *o = ends ? *o : NULL;
    }
    VEC_EACH (o, all) {
        if (!*o)
            continue;
        objects_mark_freed(*o, STATE_FREED, NULL);
        if (object_is_in_arena(*o))
            release_from_arena(*o);
        (*o)->ended_with_context = true;
        mark_released(*o);
    }
    VEC_FREE(all);
    shrink_quarantine(0, 0);
    unwanted_list gone = take_unwanted(c);
    VEC_FREE(gone);
    carve_trim(c->device);
}

/* To free the driver's blocks or to lower the stack limit is to wait for the device. An allocation
 * that fails does not wait, and the program may have to go on for its kernels to end. */
void give_back_spare_memory(context *c)
{
    shim_lock();
    retire_async_frees(true);
    shrink_quarantine(0, 0);
    bool needs_idle_device = unwanted.count || c->raised_stack_bytes;
    shim_unlock();
    bool is_idle = needs_idle_device && !context_stays_busy(c, SHORTAGE_PATIENCE_MS);
    shim_lock();
    retire_async_frees(true);
    if (is_idle)
        RAISE(memory_is_short, c);
    carve_trim(c->device);
    shim_unlock();
    if (is_idle)
        return_blocks_to_driver(c);
}

bool quarantine_if_reused(context *c, object_kind kind, uint64_t address, uint64_t size_bytes)
{
    object *old = objects_find(address);
    if (!old || !old->ended_with_context || old->state != STATE_RELEASED || old->base != address ||
        old->kind != kind || old->source != FROM_DRIVER || old->size_bytes != size_bytes)
        return false;
    old->ended_with_context = false;
    if (old->end - old->start > QUARANTINE_BYTES - quarantine.bytes)
        return false;
    old->context = c;
    old->state = STATE_FREED;
    dispose_block(old);
    return true;
}

/* Programs size their buffers by the answer. */
NOTING_HOOK(cuMemGetInfo_v2, (size_t * free_bytes, size_t *total_bytes), (free_bytes, total_bytes),
            physical_shrink())

HOOK(cuMemCreate, (CUmemGenericAllocationHandle * out, size_t size_bytes,
                   const CUmemAllocationProp *properties, unsigned long long flags))
{
    CUresult result = DRIVER(cuMemCreate)(out, size_bytes, properties, flags);
    shim_lock();
    bool has_more_room = result == CUDA_ERROR_OUT_OF_MEMORY && physical_shrink();
    shim_unlock();
    return has_more_room ? DRIVER(cuMemCreate)(out, size_bytes, properties, flags) : result;
}
