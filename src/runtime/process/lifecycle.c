/* Hooks that end contexts: the last wait for their work, and the end of all that we keep for them.
 */
#include "runtime/process/process.h"

#include "runtime/code/modules.h"
#include "runtime/collect/collect.h"
#include "runtime/core/events.h"
#include "runtime/guarded/canaries.h"
#include "runtime/memory/allocate.h"
#include "runtime/memory/seals.h"
#include "runtime/memory/textures.h"
#include "runtime/objects/range_table.h"

#include <sys/mman.h>

enum { RELEASE_PATIENCE_MS = 200 };

bool context_has_news(const context *c)
{
    LOCKED;
    return c->has_unread_work || canaries_are_unread(c);
}

void context_finish_and_scan(context *c)
{
    shim_lock();
    uint64_t launches = c->unchecked_launches;
    shim_unlock();
    if (context_finish_work(c) == CUDA_SUCCESS)
        canaries_check_all(c, launches);
}

void context_before_end(context *c)
{
    if (!c || !(c->mail || context_has_news(c)))
        return;
    context_finish_and_scan(c);
    LOCKED;
    if (!c->has_ended) {
        VISITING(c);
        leaks_read_heap(c);
    }
}

/* One listener, since the order matters: the last reports still name the context's buffers. */
ON(context_ended, context *c)
{
    collect_news(c);
    leaks_report(c);
    range_table_destroy(c);
    canaries_end_with(c);
    allocations_end_with(c);
    modules_end_with(c);
    textures_end_with(c);
    if (c->mail)
        munmap(c->mail, sizeof *c->mail);
    free(c->recent);
    free(c->reported_counts);
    VEC_FREE(c->heap_leaks);
}

static context *find_and_hold(CUcontext handle, CUdevice primary_of)
{
    LOCKED;
    context *found = context_find(handle);
    VEC_EACH (c, *all_contexts())
        if (!handle && (*c)->is_primary && (*c)->device == primary_of)
            found = *c;
    return context_hold(found);
}

static void after_end(context *c)
{
    LOCKED;
    if (c && !c->has_ended)
        context_forget(c);
}

static void release_seals(void)
{
    LOCKED;
    unseal_all_blocks();
}

static CUresult destroy(CUresult (*real)(CUcontext), CUcontext handle)
{
    HELD context *c = handle ? find_and_hold(handle, 0) : NULL;
    context_before_end(c);
    release_seals();
    CUresult result = real(handle);
    after_end(result == CUDA_SUCCESS ? c : NULL);
    return result;
}

HOOK(cuCtxDestroy, (CUcontext handle))
{
    return destroy(DRIVER(cuCtxDestroy), handle);
}

HOOK(cuCtxDestroy_v2, (CUcontext handle))
{
    return destroy(DRIVER(cuCtxDestroy_v2), handle);
}

/* A release may be one of many, which waits for nothing. And a wait would spoil a capture. */
static bool is_worth_finishing(const context *c)
{
    return (context_has_news(c) || (c->heap && settings()->leak_check)) &&
           !any_stream_is_capturing() && !context_stays_busy(c, RELEASE_PATIENCE_MS);
}

static CUresult end_primary(CUresult (*real)(CUdevice), CUdevice device, bool is_reset)
{
    HELD context *c = find_and_hold(NULL, device);
    if (c && (is_reset || is_worth_finishing(c)))
        context_before_end(c);
    release_seals();
    CUresult result = real(device);
    after_end(result == CUDA_SUCCESS && (is_reset || !is_primary_active(device)) ? c : NULL);
    return result;
}

HOOK(cuDevicePrimaryCtxRelease, (CUdevice device))
{
    return end_primary(DRIVER(cuDevicePrimaryCtxRelease), device, false);
}

CUresult context_release_primary(CUdevice device)
{
    return end_primary(DRIVER(cuDevicePrimaryCtxRelease_v2), device, false);
}

HOOK(cuDevicePrimaryCtxRelease_v2, (CUdevice device))
{
    return context_release_primary(device);
}

HOOK(cuDevicePrimaryCtxReset, (CUdevice device))
{
    return end_primary(DRIVER(cuDevicePrimaryCtxReset), device, true);
}

HOOK(cuDevicePrimaryCtxReset_v2, (CUdevice device))
{
    return end_primary(DRIVER(cuDevicePrimaryCtxReset_v2), device, true);
}
