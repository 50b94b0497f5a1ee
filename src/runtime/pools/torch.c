/* Makes a region of each tensor in PyTorch's own caching allocator. Any other allocator would take
 * away IPC, memory snapshots or compiled graphs.
 *
 * Two parts of its binary interface are used. The allocator reports each block that it hands out or
 * takes back to a function in another library, which we stand in for. And the size that was asked
 * for is the argument of its first virtual function. */
#include "base/export.h"
#include "base/map.h"
#include "runtime/host/order.h"
#include "runtime/objects/events.h"
#include "runtime/objects/regions.h"
#include "runtime/pools/library_symbols.h"
#include "runtime/pools/loaded_symbol.h"
#include "runtime/pools/torch_allocator.h"
#include "runtime/pools/torch_gaps.h"

/* c10::reportMemoryUsageToProfiler(void *, int64_t, size_t, size_t, c10::Device) */
#define REPORT_SYMBOL "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE"
/* c10::cuda::CUDACachingAllocator::allocator */
#define ALLOCATOR_SYMBOL "_ZN3c104cuda20CUDACachingAllocator9allocatorE"
/* c10::cuda::getCurrentCUDAStream(DeviceIndex), and c10::cuda::CUDAStream::stream() const */
#define CURRENT_STREAM_SYMBOL "_ZN3c104cuda20getCurrentCUDAStreamEa"
#define STREAM_HANDLE_SYMBOL "_ZNK3c104cuda10CUDAStream6streamEv"

enum { ALLOCATE_SLOT = 2 }; /* it follows the two destructors */

typedef struct {
    torch_device device;
    int64_t id;
} torch_stream;

typedef struct {
    size_t size_bytes, gap_bytes;
    const host_stack *stack;
    bool is_for_compiled_graph;
} tensor_request;

static allocate_function *real_allocate;
static torch_stream (*current_stream)(int8_t device);
static CUstream (*stream_handle)(const torch_stream *);
static atomic_bool is_attached;
static _Thread_local const tensor_request *pending; /* that the allocator is answering */

/* torch.compile fills its graphs' pool outside captures too, but never on the default stream. */
static bool is_for_compiled_graph(const host_stack *stack)
{
    static intmap verdicts;
    static char yes, no;
    char *known = stack && order_has_streams() ? intmap_get(&verdicts, (uintptr_t)stack) : &no;
    if (!known) {
        known = stack_passes_through(stack, "/cudagraph_trees.py") ? &yes : &no;
        intmap_put(&verdicts, (uintptr_t)stack, known);
    }
    return known == &yes;
}

/* torch.compile restores its pool from a record of blocks, which does not tell their gaps. */
static tensor_request describe_request(size_t size_bytes)
{
    tensor_request request = {size_bytes, .stack = stack_capture_briefly()};
    LOCKED;
    request.is_for_compiled_graph = is_for_compiled_graph(request.stack);
    request.gap_bytes = request.is_for_compiled_graph ? 0 : torch_gap_for(size_bytes);
    return request;
}

static void end_request(__attribute__((unused)) const tensor_request *request)
{
    pending = NULL;
}

static data_pointer allocate_tensor(void *self, size_t size_bytes)
{
    if (!size_bytes)
        return real_allocate(self, 0);
    /* This file is built with -fexceptions, so the request also ends when memory runs out. */
    __attribute__((cleanup(end_request))) tensor_request request = describe_request(size_bytes);
    pending = &request;
    return real_allocate(self, size_bytes + request.gap_bytes);
}

/* Before a virtual table lies its type's description, whose second word is the type's name. */
bool torch_allocator_is(const void *allocator, const char *class_name)
{
    void *const *table = allocator ? *(void *const *const *)allocator : NULL;
    const char *const *type = table ? table[-1] : NULL;
    return type && strstr(type[1], class_name);
}

bool torch_allocator_replace(void *allocator, allocate_function *ours, allocate_function **real)
{
    void **slot = *(void ***)allocator + ALLOCATE_SLOT;
    *real = *slot;
    return library_replace_slot(slot, ours);
}

/* Also called from Python, once torch has been imported. */
EXPORT void warpsan_attach_torch(void)
{
    if (settings()->frameworks_off)
        return;
    torch_attach_pinned();
    void **allocator = is_attached ? NULL : loaded_symbol("libc10_cuda.so", ALLOCATOR_SYMBOL);
    if (!allocator || !torch_allocator_is(*allocator, "NativeCachingAllocator"))
        return;
    void *current = loaded_symbol("libc10_cuda.so", CURRENT_STREAM_SYMBOL);
    void *handle = loaded_symbol("libc10_cuda.so", STREAM_HANDLE_SYMBOL);
    LOCKED;
    if (!is_attached) {
        current_stream = current;
        stream_handle = handle;
        is_attached = torch_allocator_replace(*allocator, allocate_tensor, &real_allocate);
    }
    if (!is_attached)
        channel_send_note("PyTorch's allocator could not be followed, so its tensors are not told "
                          "apart; set PYTORCH_CUDA_ALLOC_CONF=backend:cudaMallocAsync");
}

/* A CUDA runtime asks this before anything is allocated. */
HOOK(cuDeviceGetCount, (int *count))
{
    warpsan_attach_torch();
    return DRIVER(cuDeviceGetCount)(count);
}

/* NULL if it cannot be told. */
static CUstream stream_of_allocation(torch_device device)
{
    if (!order_has_streams())
        return CU_STREAM_LEGACY;
    if (!current_stream || !stream_handle)
        return NULL;
    torch_stream stream = current_stream(device.index);
    return explicit_stream(stream_handle(&stream), false);
}

/* What the gaps add to the block that is reported, and to all of the device's. */
typedef struct {
    int64_t change_bytes, total_bytes;
} gap_share;

/* A block that no request explains is scratch memory for a library, or is being restored. */
static gap_share note_allocation(uint64_t base, size_t block_bytes, torch_device device)
{
    bool is_asked = pending && pending->size_bytes + pending->gap_bytes <= block_bytes;
    tensor_request request = is_asked ? *pending : describe_request(block_bytes);
    CUstream stream = stream_of_allocation(device);
    pending = NULL;
    LOCKED;
    region *r =
        regions_add_rounded(OBJECT_TENSOR, base, request.size_bytes, block_bytes, request.stack);
    if (!r)
        return (gap_share){0};
    r->object.stream_id = (uintptr_t)stream;
    r->gap_bytes = is_asked ? request.gap_bytes : 0;
    if (any_stream_is_capturing() || request.is_for_compiled_graph)
        regions_give_to_graphs(base, base + block_bytes);
    if (is_asked)
        RAISE(region_handed_out, &r->object);
    torch_gap_review(request.size_bytes + request.gap_bytes, block_bytes);
    return (gap_share){r->gap_bytes,
                       torch_gaps_count(device.index, (int64_t)block_bytes, r->gap_bytes)};
}

static gap_share note_free(uint64_t base, int64_t block_bytes, torch_device device)
{
    const host_stack *stack = stack_capture_briefly();
    LOCKED;
    region *r = region_with_base(base);
    int64_t gap_bytes = r ? r->gap_bytes : 0;
    if (r && r->object.kind == OBJECT_TENSOR)
        region_free(r, stack);
    else
        regions_free_within(base, base + block_bytes, stack); /* it held a pool of its own */
    return (gap_share){-gap_bytes, torch_gaps_count(device.index, -block_bytes, -gap_bytes)};
}

/* The allocator holds its own lock, so its events arrive in their order. */
static gap_share note_block(uint64_t base, int64_t change_bytes, torch_device device)
{
    if (!is_attached || device.type != TORCH_DEVICE_TYPE_CUDA)
        return (gap_share){0};
    return change_bytes > 0 ? note_allocation(base, change_bytes, device)
                            : note_free(base, -change_bytes, device);
}

typedef void report_function(void *, int64_t, size_t, size_t, torch_device);
EXPORT report_function report_block __asm__(REPORT_SYMBOL);

void report_block(void *pointer, int64_t change_bytes, size_t allocated_bytes,
                  size_t reserved_bytes, torch_device device)
{
    static _Atomic(report_function *) real;
    if (!real)
        real = loaded_symbol("libc10.so", REPORT_SYMBOL);
    if (!real)
        real = dlsym(RTLD_NEXT, REPORT_SYMBOL);
    gap_share gaps = note_block((uintptr_t)pointer, change_bytes, device);
    if (real)
        real(pointer, change_bytes - gaps.change_bytes, allocated_bytes - gaps.total_bytes,
             reserved_bytes, device);
}
