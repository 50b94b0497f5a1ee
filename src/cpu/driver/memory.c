/* The table of allocations, and the calls that allocate, register and free at once. */
#include "cpu/driver/memory.h"

#include "cpu/driver/capture.h"
#include "cpu/driver/pages.h"
#include "cpu/driver/queue.h"

#include <search.h>
#include <sys/mman.h>
#include <unistd.h>

static void *table; /* a tsearch tree; ranges that overlap compare as equal */

static int compare_ranges(const void *left, const void *right)
{
    const allocation *a = left, *b = right;
    if (a->base < b->base)
        return b->base - a->base < a->size_bytes ? 0 : -1;
    return a->base - b->base < b->size_bytes ? 0 : 1;
}

allocation *allocation_overlapping(CUdeviceptr base, size_t size_bytes)
{
    allocation key = {.base = base, .size_bytes = size_bytes};
    allocation **found = tfind(&key, &table, compare_ranges);
    return found ? *found : NULL;
}

allocation *allocation_record(memory_kind kind, CUdeviceptr base, size_t size_bytes, CUcontext ctx)
{
    allocation *a = heap_alloc(sizeof *a);
    *a = (allocation){
        .base = base,
        .size_bytes = size_bytes,
        .kind = kind,
        .id = driver_new_id(),
        .ctx = ctx,
        .device = ctx ? ctx->device : 0,
        .preferred_location = CU_DEVICE_INVALID,
        .prefetch_location = CU_DEVICE_INVALID,
    };
    tsearch(a, &table, compare_ranges);
    return a;
}

void allocation_forget(allocation *a)
{
    tdelete(a, &table, compare_ranges);
    free(a);
}

allocation *allocation_create_for(page_audience audience, memory_kind kind, size_t size_bytes,
                                  CUcontext ctx)
{
    void *block = pages_alloc(size_bytes, audience);
    allocation *a = block ? allocation_record(kind, address_of(block), size_bytes, ctx) : NULL;
    if (a)
        a->audience = audience;
    return a;
}

allocation *allocation_create(memory_kind kind, size_t size_bytes, CUcontext ctx)
{
    return allocation_create_for(kind == MEMORY_DEVICE ? FOR_DEVICE : FOR_HOST_TOO, kind,
                                 size_bytes, ctx);
}

static bool is_writable_registration(unsigned flags)
{
    return !(flags & CU_MEMHOSTREGISTER_READ_ONLY);
}

void allocation_free(allocation *a)
{
    if (a->holds) {
        a->dormant = true;
        return;
    }
    if (a->pool)
        pool_refund(a->pool, a->size_bytes);
    if (a->kind == MEMORY_REGISTERED)
        exec_memory_unmap(pages_visible(), a->base, a->size_bytes,
                          is_writable_registration(a->flags));
    else
        pages_free(pointer_at(a->base), a->size_bytes, a->audience);
    allocation_forget(a);
}

void allocation_drop_hold(allocation *a)
{
    if (!--a->holds && a->dormant)
        allocation_free(a);
}

typedef struct {
    CUcontext ctx;
    VEC(allocation *) found;
} owner_search;

static void collect_owned(const void *node, VISIT visit, void *context)
{
    owner_search *search = context;
    allocation *a = *(allocation *const *)node;
    if ((visit == leaf || visit == postorder) && a->ctx == search->ctx)
        VEC_PUSH(NULL, search->found, a);
}

void allocations_free_of(CUcontext ctx)
{
    owner_search search = {ctx};
    twalk_r(table, collect_owned, &search);
    VEC_EACH (a, search.found)
        allocation_free(*a);
    VEC_FREE(search.found);
}

allocation *allocation_freeable(CUdeviceptr base)
{
    allocation *a = allocation_at(base);
    bool freeable = a && a->base == base && !a->is_variable && !a->dormant &&
                    (a->kind == MEMORY_DEVICE || a->kind == MEMORY_MANAGED);
    return freeable ? a : NULL;
}

bool device_may_copy(CUdevice device, CUdeviceptr address)
{
    const allocation *a = allocation_at(address);
    return !a || a->kind != MEMORY_MAPPED || a->granted[device];
}

bool memory_is_usable(CUdeviceptr base, size_t size_bytes, bool for_writing)
{
    CUmemAccess_flags needed =
        for_writing ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE : CU_MEM_ACCESS_FLAGS_PROT_READ;
    const allocation *a = allocation_at(base);
    if (a && a->kind != MEMORY_MAPPED)
        return size_bytes <= a->base + a->size_bytes - base;
    while (a && a->kind == MEMORY_MAPPED && a->access >= needed) {
        CUdeviceptr end = a->base + a->size_bytes;
        if (size_bytes <= end - base)
            return true;
        a = allocation_at(end);
    }
    return false;
}

static CUresult allocate(CUdeviceptr *address, memory_kind kind, size_t size_bytes, unsigned flags)
{
    ENTER_CONTEXT(ctx);
    REQUIRE(address && size_bytes);
    TRY(capture_check_unsafe_call());
    allocation *a = allocation_create(kind, size_bytes, ctx);
    REQUIRE_OR(a, CUDA_ERROR_OUT_OF_MEMORY);
    a->flags = flags;
    ANSWER(address, a->base);
}

CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t size_bytes)
{
    return allocate(address, MEMORY_DEVICE, size_bytes, 0);
}

CUresult cuMemAllocPitch_v2(CUdeviceptr *address, size_t *pitch, size_t width_bytes, size_t height,
                            unsigned element_bytes)
{
    REQUIRE(pitch && (element_bytes == 4 || element_bytes == 8 || element_bytes == 16));
    REQUIRE(width_bytes <= INT32_MAX);
    *pitch = ALIGN_UP(width_bytes, PITCH_ALIGNMENT_BYTES);
    size_t size_bytes;
    REQUIRE_OR(!__builtin_mul_overflow(*pitch, height, &size_bytes), CUDA_ERROR_OUT_OF_MEMORY);
    return allocate(address, MEMORY_DEVICE, size_bytes, 0);
}

CUresult cuMemAllocManaged(CUdeviceptr *address, size_t size_bytes, unsigned flags)
{
    REQUIRE(flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST);
    return allocate(address, MEMORY_MANAGED, size_bytes, flags);
}

CUresult cuMemHostAlloc(void **pointer, size_t size_bytes, unsigned flags)
{
    REQUIRE(pointer && !(flags & ~(CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP |
                                   CU_MEMHOSTALLOC_WRITECOMBINED)));
    CUdeviceptr address = 0;
    if (size_bytes)
        TRY(allocate(&address, MEMORY_PINNED, size_bytes, flags));
    ANSWER(pointer, pointer_at(address));
}

CUresult cuMemAllocHost_v2(void **pointer, size_t size_bytes)
{
    return cuMemHostAlloc(pointer, size_bytes, 0);
}

/* Programs rely on a free waiting for the work that may use the memory. */
static CUresult wait_before_free(void)
{
    CUcontext ctx;
    TRY(context_get(NULL, &ctx));
    TRY(capture_check_unsafe_call());
    return queue_wait_context(ctx);
}

CUresult cuMemFree_v2(CUdeviceptr address)
{
    ENTER_CONTEXT(ctx);
    if (!address)
        return CUDA_SUCCESS;
    allocation *a = allocation_freeable(address);
    if (!a || !a->pool) {
        TRY(wait_before_free());
        a = allocation_freeable(address);
    }
    REQUIRE(a);
    allocation_free(a);
    return CUDA_SUCCESS;
}

static CUresult free_host_memory(const void *pointer, memory_kind kind, CUresult if_unknown)
{
    ENTER();
    TRY(wait_before_free());
    allocation *a = allocation_at(address_of(pointer));
    REQUIRE_OR(a && a->kind == kind && a->base == address_of(pointer), if_unknown);
    allocation_free(a);
    return CUDA_SUCCESS;
}

CUresult cuMemFreeHost(void *pointer)
{
    if (!pointer)
        return CUDA_SUCCESS;
    return free_host_memory(pointer, MEMORY_PINNED, CUDA_ERROR_INVALID_VALUE);
}

CUresult cuMemHostUnregister(void *pointer)
{
    REQUIRE(pointer);
    return free_host_memory(pointer, MEMORY_REGISTERED, CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED);
}

/* Whether a kernel could use the pages without a signal. Linux before 5.14 tells only whether they
 * are mapped. */
static bool host_pages_allow(CUdeviceptr base, size_t size_bytes, bool writing)
{
    enum { POPULATE_READ = 22, POPULATE_WRITE = 23 };
    size_t lead_bytes = base % sysconf(_SC_PAGESIZE);
    void *page = pointer_at(base - lead_bytes);
    if (size_bytes > UINT64_MAX - base)
        return false;
    if (madvise(page, 0, POPULATE_READ) != 0)
        return msync(page, lead_bytes + size_bytes, MS_ASYNC) == 0;
    return madvise(page, lead_bytes + size_bytes, writing ? POPULATE_WRITE : POPULATE_READ) == 0;
}

CUresult cuMemHostRegister_v2(void *pointer, size_t size_bytes, unsigned flags)
{
    ENTER_CONTEXT(ctx);
    CUdeviceptr base = address_of(pointer);
    bool writable = is_writable_registration(flags);
    REQUIRE(pointer && size_bytes && flags < 2 * CU_MEMHOSTREGISTER_READ_ONLY);
    const allocation *known = allocation_overlapping(base, size_bytes);
    if (known)
        return known->kind == MEMORY_REGISTERED ? CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED
                                                : CUDA_ERROR_INVALID_VALUE;
    REQUIRE(host_pages_allow(base, size_bytes, writable));
    exec_memory_map(pages_visible(), base, size_bytes, writable);
    allocation_record(MEMORY_REGISTERED, base, size_bytes, ctx)->flags = flags;
    return CUDA_SUCCESS;
}

CUresult cuMemGetInfo_v2(size_t *free_bytes, size_t *total_bytes)
{
    ENTER_CONTEXT(ctx);
    OFFER(free_bytes, pages_free_bytes());
    OFFER(total_bytes, devices.memory_bytes);
    return CUDA_SUCCESS;
}
