/* Makes a region of each tensor in PyTorch's own caching allocator. Any other allocator would take
 * away IPC, memory snapshots or compiled graphs.
 *
 * Two parts of its binary interface are used. The allocator reports each block that it hands out or
 * takes back to a function in another library, which we stand in for. And the size that was asked
 * for is the argument of its first virtual function. */
#include "base/export.h"
#include "base/map.h"
#include "runtime/memory/allocate.h"
#include "runtime/objects/regions.h"
#include "runtime/pools/loaded_symbol.h"

#include <sys/mman.h>
#include <unistd.h>

/* c10::reportMemoryUsageToProfiler(void *, int64_t, size_t, size_t, c10::Device) */
#define REPORT_SYMBOL "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE"
/* c10::cuda::CUDACachingAllocator::allocator */
#define ALLOCATOR_SYMBOL "_ZN3c104cuda20CUDACachingAllocator9allocatorE"

enum { ALLOCATE_SLOT = 2, DEVICE_TYPE_CUDA = 1 }; /* the slot follows the two destructors */

typedef struct {
    int8_t type, index;
} torch_device;

/* c10::DataPtr. Like that, it is returned through memory. */
typedef struct {
    void *data, *deleter, *context;
    torch_device device;
} data_pointer;

static data_pointer (*real_allocate)(void *self, size_t size_bytes);
static atomic_bool is_attached;

static data_pointer allocate_tensor(void *self, size_t size_bytes)
{
    bool is_padded = size_bytes && size_bytes < SIZE_MAX / 2;
    data_pointer block =
        real_allocate(self, size_bytes + (is_padded ? settings()->padding_bytes : 0));
    LOCKED;
    region *r = region_with_base((uintptr_t)block.data);
    if (r && r->object.state == STATE_LIVE && size_bytes < r->object.size_bytes)
        region_resize(r, size_bytes);
    return block;
}

/* Before a virtual table lies its type's description, whose second word is the type's name. */
static bool is_native_allocator(void *const *table)
{
    const char *const *type = table[-1];
    return type && strstr(type[1], "NativeCachingAllocator");
}

/* The page stays writable, since we cannot tell whether it was. */
static bool replace_slot(void **slot, void *function)
{
    size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    if (mprotect((char *)slot - (uintptr_t)slot % page_bytes, page_bytes, PROT_READ | PROT_WRITE))
        return false;
    __atomic_store_n(slot, function, __ATOMIC_RELEASE);
    return true;
}

/* Also called from Python, once torch has been imported. */
EXPORT void warpsan_attach_torch(void)
{
    void ****allocator = is_attached || settings()->frameworks_off
                             ? NULL
                             : loaded_symbol("libc10_cuda.so", ALLOCATOR_SYMBOL);
    void **table = allocator && *allocator ? **allocator : NULL;
    if (!table || !is_native_allocator(table))
        return;
    LOCKED;
    if (!is_attached) {
        real_allocate = table[ALLOCATE_SLOT];
        is_attached = replace_slot(&table[ALLOCATE_SLOT], allocate_tensor);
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

/* torch.compile fills its graphs' pool outside captures too. */
static bool is_for_compiled_graph(const host_stack *stack)
{
    static intmap verdicts;
    static char yes, no;
    char *known = stack ? intmap_get(&verdicts, (uintptr_t)stack) : &no;
    if (!known) {
        known = stack_passes_through(stack, "/cudagraph_trees.py") ? &yes : &no;
        intmap_put(&verdicts, (uintptr_t)stack, known);
    }
    return known == &yes;
}

/* The allocator holds its own lock, so its events arrive in their order. */
static void note_block(uint64_t base, int64_t change_bytes)
{
    const host_stack *stack = stack_capture_briefly();
    LOCKED;
    region *r = change_bytes < 0 ? region_with_base(base) : NULL;
    if (change_bytes > 0) {
        regions_add(OBJECT_TENSOR, base, change_bytes, stack);
        if (any_stream_is_capturing() || is_for_compiled_graph(stack))
            regions_give_to_graphs(base, base + change_bytes);
    } else if (r && r->object.kind == OBJECT_TENSOR) {
        region_free(r, stack);
    } else {
        regions_free_within(base, base - change_bytes, stack); /* it held a pool of its own */
    }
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
    if (is_attached && device.type == DEVICE_TYPE_CUDA)
        note_block((uintptr_t)pointer, change_bytes);
    if (real)
        real(pointer, change_bytes, allocated_bytes, reserved_bytes, device);
}
