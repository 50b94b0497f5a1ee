/* Primary and created contexts, each thread's stack of them, and their limits. */
#include "cpu/driver/context.h"

#include "cpu/driver/array.h"
#include "cpu/driver/capture.h"
#include "cpu/driver/memory.h"
#include "cpu/driver/module.h"
#include "cpu/driver/pages.h"
#include "cpu/driver/queue.h"

enum { MAX_STACKED_CONTEXTS = 64, MAX_STACK_BYTES = 512 * 1024 };

static const size_t default_limits[CU_LIMIT_MAX] = {
    [CU_LIMIT_STACK_SIZE] = 1024,
    [CU_LIMIT_PRINTF_FIFO_SIZE] = 1 << 20,
    [CU_LIMIT_MALLOC_HEAP_SIZE] = 8 << 20,
    [CU_LIMIT_DEV_RUNTIME_PENDING_LAUNCH_COUNT] = 2048,
    [CU_LIMIT_MAX_L2_FETCH_GRANULARITY] = 64,
};

static struct CUctx_st primaries[MAX_DEVICES];
static _Thread_local CUcontext stack[MAX_STACKED_CONTEXTS];
static _Thread_local unsigned stack_depth;

static void context_start(CUcontext ctx, CUdevice device)
{
    *ctx = (struct CUctx_st){
        .id = driver_new_id(),
        .device = device,
        .flags = ctx->flags,
        .retains = ctx->retains,
        .active = true,
    };
    memcpy(ctx->limits, default_limits, sizeof default_limits);
    ctx->legacy_stream = stream_create(ctx, CU_STREAM_DEFAULT);
    handle_add(ctx, HANDLE_CONTEXT);
}

static void context_stop(CUcontext ctx)
{
    queue_wait_context(ctx);
    if (!ctx->active)
        return;
    ctx->active = false;
    while (ctx->modules.count)
        module_destroy(VEC_LAST(ctx->modules));
    while (ctx->streams.count)
        stream_destroy(VEC_LAST(ctx->streams));
    VEC_FREE(ctx->modules);
    VEC_FREE(ctx->streams);
    textures_free_of(ctx);
    arrays_free_of(ctx);
    allocations_free_of(ctx);
    if (ctx->heap) {
        exec_heap_destroy(ctx->heap);
        pages_free(ctx->heap_pages, ctx->limits[CU_LIMIT_MALLOC_HEAP_SIZE], FOR_DEVICE);
    }
}

static CUcontext primary_started(CUdevice device)
{
    if (!primaries[device].active)
        context_start(&primaries[device], device);
    return &primaries[device];
}

CUcontext context_current(void)
{
    return stack_depth ? stack[stack_depth - 1] : NULL;
}

CUcontext context_on_device(CUdevice device)
{
    CUcontext ctx = context_current();
    return ctx && ctx->active && ctx->device == device ? ctx : primary_started(device);
}

/* Like context_get, for the calls that still work after a fault. */
static CUresult context_find(CUcontext given, CUcontext *out)
{
    *out = given ? given : context_current();
    REQUIRE_OR(*out && handle_is(*out, HANDLE_CONTEXT), CUDA_ERROR_INVALID_CONTEXT);
    return (*out)->active ? CUDA_SUCCESS : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

CUresult context_get(CUcontext given, CUcontext *out)
{
    TRY(context_find(given, out));
    return (*out)->fault;
}

CUresult context_need_heap(CUcontext ctx)
{
    size_t size_bytes = ctx->limits[CU_LIMIT_MALLOC_HEAP_SIZE];
    if (ctx->heap || !size_bytes)
        return CUDA_SUCCESS;
    ctx->heap_pages = pages_alloc(size_bytes, FOR_DEVICE);
    REQUIRE_OR(ctx->heap_pages, CUDA_ERROR_OUT_OF_MEMORY);
    ctx->heap = exec_heap_create(ctx->heap_pages, size_bytes);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *out, CUdevice device)
{
    ENTER_DEVICE(device);
    REQUIRE(out);
    *out = primary_started(device);
    (*out)->retains++;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device)
{
    ENTER_DEVICE(device);
    REQUIRE_OR(primaries[device].retains, CUDA_ERROR_INVALID_CONTEXT);
    if (!--primaries[device].retains)
        context_stop(&primaries[device]);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxReset_v2(CUdevice device)
{
    ENTER_DEVICE(device);
    context_stop(&primaries[device]);
    primaries[device].flags = 0;
    if (primaries[device].retains)
        primary_started(device);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxSetFlags_v2(CUdevice device, unsigned flags)
{
    ENTER_DEVICE(device);
    REQUIRE(!(flags & ~CU_CTX_FLAGS_MASK));
    primaries[device].flags = flags;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *active)
{
    ENTER_DEVICE(device);
    OFFER(flags, primaries[device].flags);
    ANSWER(active, primaries[device].active);
}

CUresult cuCtxCreate_v2(CUcontext *out, unsigned flags, CUdevice device)
{
    ENTER_DEVICE(device);
    REQUIRE(out && !(flags & ~CU_CTX_FLAGS_MASK));
    *out = heap_alloc(sizeof **out);
    (*out)->flags = flags;
    context_start(*out, device);
    return cuCtxPushCurrent_v2(*out);
}

CUresult cuCtxCreate_v3(CUcontext *out, CUexecAffinityParam *affinities, int affinity_count,
                        unsigned flags, CUdevice device)
{
    REQUIRE_OR(!affinities || !affinity_count, CUDA_ERROR_UNSUPPORTED_EXEC_AFFINITY);
    return cuCtxCreate_v2(out, flags, device);
}

CUresult cuCtxCreate_v4(CUcontext *out, CUctxCreateParams *params, unsigned flags, CUdevice device)
{
    if (!params)
        return cuCtxCreate_v2(out, flags, device);
    return cuCtxCreate_v3(out, params->execAffinityParams, params->numExecAffinityParams, flags,
                          device);
}

CUresult cuCtxDestroy_v2(CUcontext ctx)
{
    ENTER();
    REQUIRE(ctx);
    TRY(context_find(ctx, &ctx));
    REQUIRE_OR(ctx != &primaries[ctx->device], CUDA_ERROR_INVALID_CONTEXT);
    context_stop(ctx);
    if (context_current() == ctx)
        stack_depth--;
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent_v2(CUcontext ctx)
{
    ENTER();
    REQUIRE_OR(handle_is(ctx, HANDLE_CONTEXT), CUDA_ERROR_INVALID_CONTEXT);
    REQUIRE_OR(stack_depth < MAX_STACKED_CONTEXTS, CUDA_ERROR_OUT_OF_MEMORY);
    stack[stack_depth++] = ctx;
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent_v2(CUcontext *out)
{
    ENTER();
    REQUIRE_OR(stack_depth, CUDA_ERROR_INVALID_CONTEXT);
    OFFER(out, context_current());
    stack_depth--;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext ctx)
{
    ENTER();
    REQUIRE_OR(!ctx || handle_is(ctx, HANDLE_CONTEXT), CUDA_ERROR_INVALID_CONTEXT);
    if (stack_depth)
        stack_depth--;
    return ctx ? cuCtxPushCurrent_v2(ctx) : CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *out)
{
    ENTER();
    ANSWER(out, context_current());
}

CUresult cuCtxGetDevice_v2(CUdevice *device, CUcontext ctx)
{
    ENTER();
    TRY(context_find(ctx, &ctx));
    ANSWER(device, ctx->device);
}

CUresult cuCtxGetDevice(CUdevice *device)
{
    return cuCtxGetDevice_v2(device, NULL);
}

CUresult cuCtxGetId(CUcontext ctx, unsigned long long *id)
{
    ENTER();
    TRY(context_find(ctx, &ctx));
    ANSWER(id, ctx->id);
}

CUresult cuCtxGetApiVersion(CUcontext ctx, unsigned *version)
{
    ENTER();
    TRY(context_find(ctx, &ctx));
    ANSWER(version, 3020);
}

CUresult cuCtxGetFlags(unsigned *flags)
{
    ENTER_CONTEXT(ctx);
    ANSWER(flags, ctx->flags);
}

CUresult cuCtxSetFlags(unsigned flags)
{
    ENTER_CONTEXT(ctx);
    REQUIRE(!(flags & ~CU_CTX_FLAGS_MASK));
    ctx->flags = flags;
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize_v2(CUcontext ctx)
{
    ENTER();
    TRY(context_find(ctx, &ctx));
    TRY(capture_check_context_wait(ctx));
    return queue_wait_context(ctx);
}

CUresult cuCtxSynchronize(void)
{
    return cuCtxSynchronize_v2(NULL);
}

CUresult cuCtxGetLimit(size_t *value, CUlimit limit)
{
    ENTER_CONTEXT(ctx);
    REQUIRE_OR((unsigned)limit < CU_LIMIT_MAX, CUDA_ERROR_UNSUPPORTED_LIMIT);
    ANSWER(value, ctx->limits[limit]);
}

CUresult cuCtxSetLimit(CUlimit limit, size_t value)
{
    ENTER_CONTEXT(ctx);
    REQUIRE_OR((unsigned)limit < CU_LIMIT_MAX, CUDA_ERROR_UNSUPPORTED_LIMIT);
    REQUIRE(limit != CU_LIMIT_STACK_SIZE || value <= MAX_STACK_BYTES);
    if (limit == CU_LIMIT_MALLOC_HEAP_SIZE) {
        REQUIRE(!ctx->heap);
        REQUIRE_OR(value <= devices.memory_bytes, CUDA_ERROR_OUT_OF_MEMORY);
    }
    ctx->limits[limit] = value;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCacheConfig(CUfunc_cache *config)
{
    ENTER_CONTEXT(ctx);
    ANSWER(config, ctx->cache_config);
}

CUresult cuCtxSetCacheConfig(CUfunc_cache config)
{
    ENTER_CONTEXT(ctx);
    REQUIRE((unsigned)config <= CU_FUNC_CACHE_PREFER_EQUAL);
    ctx->cache_config = config;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetSharedMemConfig(CUsharedconfig *config)
{
    ENTER_CONTEXT(ctx);
    ANSWER(config, CU_SHARED_MEM_CONFIG_FOUR_BYTE_BANK_SIZE);
}

/* The size of a bank is fixed, as on every GPU since Maxwell. */
CUresult cuCtxSetSharedMemConfig(CUsharedconfig config)
{
    ENTER_CONTEXT(ctx);
    REQUIRE((unsigned)config <= CU_SHARED_MEM_CONFIG_EIGHT_BYTE_BANK_SIZE);
    return CUDA_SUCCESS;
}

CUresult cuCtxResetPersistingL2Cache(void)
{
    ENTER_CONTEXT(ctx);
    return CUDA_SUCCESS;
}

CUresult cuCtxGetStreamPriorityRange(int *least, int *greatest)
{
    ENTER_CONTEXT(ctx);
    OFFER(least, 0);
    OFFER(greatest, HIGHEST_STREAM_PRIORITY);
    return CUDA_SUCCESS;
}

/* All devices share the host's memory, so peer access is only recorded. */
static CUresult set_peer_access(CUcontext peer, bool enabled)
{
    ENTER_CONTEXT(ctx);
    REQUIRE_OR(peer, CUDA_ERROR_INVALID_CONTEXT);
    TRY(context_find(peer, &peer));
    REQUIRE_OR(peer->device != ctx->device, CUDA_ERROR_INVALID_DEVICE);
    unsigned bit = 1U << peer->device;
    if ((bool)(ctx->peers & bit) == enabled)
        return enabled ? CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED
                       : CUDA_ERROR_PEER_ACCESS_NOT_ENABLED;
    ctx->peers ^= bit;
    return CUDA_SUCCESS;
}

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned flags)
{
    REQUIRE(!flags);
    return set_peer_access(peer, true);
}

CUresult cuCtxDisablePeerAccess(CUcontext peer)
{
    return set_peer_access(peer, false);
}
