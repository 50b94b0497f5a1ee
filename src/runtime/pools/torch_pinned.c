/* Makes a region of each pinned tensor, whose block PyTorch rounds up to a power of two and keeps
 * for reuse. That allocator reports nothing, so each block gets a deleter of ours. */
#include "base/map.h"
#include "runtime/objects/pointers.h"
#include "runtime/objects/regions.h"
#include "runtime/pools/loaded_symbol.h"
#include "runtime/pools/torch_allocator.h"

/* at::getHostAllocator(c10::DeviceType), and before 2.8 at::cuda::getCachingHostAllocator() */
#define GETTER_SYMBOL "_ZN2at16getHostAllocatorEN3c1010DeviceTypeE"
#define OLD_GETTER_SYMBOL "_ZN2at4cuda23getCachingHostAllocatorEv"

static allocate_function *real_allocate;
static _Atomic(void (*)(void *)) real_delete;
static intmap bases; /* by the context that a deleter is given */

static void note_free(void *block_context)
{
    const host_stack *stack = stack_capture_briefly();
    LOCKED;
    region *r = region_with_base((uintptr_t)intmap_remove(&bases, (uintptr_t)block_context));
    if (r && r->object.kind == OBJECT_TENSOR && r->object.state == STATE_LIVE)
        region_free(r, stack);
}

static void delete_pinned(void *block_context)
{
    if (!is_forked_child())
        note_free(block_context);
    real_delete(block_context);
}

static data_pointer allocate_pinned(void *self, size_t size_bytes)
{
    data_pointer block = real_allocate(self, size_bytes);
    uint64_t base = (uintptr_t)block.data;
    const host_stack *stack = stack_capture_briefly();
    LOCKED;
    const object *buffer = objects_find(base);
    bool is_known = buffer && buffer->state == STATE_LIVE && object_holds(buffer, base, size_bytes);
    if (!is_known || !block.context || (real_delete && real_delete != block.deleter) ||
        !regions_add(OBJECT_TENSOR, base, size_bytes, stack))
        return block;
    if (any_stream_is_capturing())
        regions_give_to_graphs(base, base + size_bytes);
    intmap_put(&bases, (uintptr_t)block.context, block.data);
    real_delete = block.deleter;
    block.deleter = delete_pinned;
    return block;
}

static void *find_allocator(void)
{
    void *(*getter)(int8_t type) = loaded_symbol("libtorch_cuda.so", GETTER_SYMBOL);
    void *(*old_getter)(void) = loaded_symbol("libtorch_cuda.so", OLD_GETTER_SYMBOL);
    if (getter)
        return getter(TORCH_DEVICE_TYPE_CUDA);
    return old_getter ? old_getter() : NULL;
}

void torch_attach_pinned(void)
{
    static atomic_bool is_attached;
    void *allocator = is_attached ? NULL : find_allocator();
    if (!torch_allocator_is(allocator, "CUDACachingHostAllocator"))
        return;
    LOCKED;
    if (!is_attached)
        is_attached = torch_allocator_replace(allocator, allocate_pinned, &real_allocate);
}
