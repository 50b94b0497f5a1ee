/* Follows contexts from their first use to their end. */
#include "runtime/core/context.h"

#include "cpu/runnable.h"
#include "runtime/code/modules.h"
#include "runtime/objects/findings.h"
#include "runtime/guarded/canaries.h"
#include "runtime/guarded/recent.h"
#include "runtime/memory/allocate.h"
#include "runtime/objects/range_table.h"
#include "runtime/process/process.h"
#include "runtime/host/order.h"
#include "runtime/memory/textures.h"

#include <sys/mman.h>
#include <unistd.h>

enum { RELEASE_PATIENCE_MS = 200 };

static context_list contexts;
static context_list ended; /* a thread that waits without the lock may still point to one */

const context_list *all_contexts(void)
{
    static const context_list none;
    return is_forked_child() ? &none : &contexts;
}

context_visit context_enter(const context *c)
{
    CUcontext current = NULL;
    DRIVER(cuCtxGetCurrent)(&current);
    bool is_pushed = current != c->handle && DRIVER(cuCtxPushCurrent_v2)(c->handle) == CUDA_SUCCESS;
    return (context_visit){relax_capture(), is_pushed};
}

void context_leave(context_visit visit)
{
    CUcontext ignored;
    restore_capture(visit.mode);
    if (visit.is_pushed)
        DRIVER(cuCtxPopCurrent_v2)(&ignored);
}

CUcontext stream_context(CUstream stream)
{
    CUcontext handle = NULL;
    if (stream && stream != CU_STREAM_LEGACY && stream != CU_STREAM_PER_THREAD)
        DRIVER(cuStreamGetCtx)(stream, &handle);
    return handle;
}

bool context_switch_to(CUcontext handle)
{
    CUcontext current;
    if (!handle || DRIVER(cuCtxGetCurrent)(&current) != CUDA_SUCCESS || current == handle)
        return false;
    shim_lock();
    handle = green_primary_of(handle);
    current = green_primary_of(current);
    shim_unlock();
    return current != handle && DRIVER(cuCtxPushCurrent_v2)(handle) == CUDA_SUCCESS;
}

void context_end_switch(const bool *is_switched)
{
    CUcontext ignored;
    if (*is_switched)
        DRIVER(cuCtxPopCurrent_v2)(&ignored);
}

CUevent context_record_event(const context *c)
{
    CUevent event;
    if (any_stream_is_capturing() || DRIVER(cuEventCreate)(&event, CU_EVENT_DISABLE_TIMING))
        return NULL;
    if (DRIVER(cuCtxRecordEvent)(c->handle, event) == CUDA_SUCCESS)
        return event;
    DRIVER(cuEventDestroy_v2)(event);
    return NULL;
}

bool context_stays_busy(const context *c, unsigned patience_ms)
{
    context_visit visit = context_enter(c);
    CUevent done = context_record_event(c);
    bool is_busy;
    while ((is_busy = done && DRIVER(cuEventQuery)(done) == CUDA_ERROR_NOT_READY) && patience_ms--)
        usleep(1000);
    if (done)
        DRIVER(cuEventDestroy_v2)(done);
    context_leave(visit);
    return is_busy;
}

CUresult context_finish_work(context *c)
{
    shim_lock();
    if (c->has_ended) {
        shim_unlock();
        return CUDA_ERROR_CONTEXT_IS_DESTROYED;
    }
    context_visit visit = context_enter(c);
    uint64_t launches = c->twin_launches;
    shim_unlock();
    CUresult result = DRIVER(cuCtxSynchronize)();
    shim_lock();
    result = findings_collect(c, result);
    if (result == CUDA_SUCCESS) {
        recent_note_done(c, NULL);
        canaries_after_wait(c, NULL, true);
    }
    c->has_unread_work &= c->twin_launches != launches;
    order_note_stream_done(NULL);
    shim_unlock();
    context_leave(visit);
    return result;
}

bool context_has_news(const context *c)
{
    shim_lock();
    bool has_any = c->has_unread_work || canaries_are_unread(c);
    shim_unlock();
    return has_any;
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
    shim_lock();
    if (!c->has_ended) {
        context_visit visit = context_enter(c);
        findings_note_heap_leaks(c);
        context_leave(visit);
    }
    shim_unlock();
}

static void forget(context *c)
{
    size_t kept = 0;
    VEC_EACH (other, contexts)
        if (*other != c)
            contexts.at[kept++] = *other;
    contexts.count = kept;
    findings_collect_news(c);
    findings_report_leaks(c);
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
    *c = (context){.handle = c->handle,
                   .id = c->id,
                   .device = c->device,
                   .has_ended = true,
                   .is_broken = true};
    VEC_PUSH(NULL, ended, c);
}

int device_attribute(CUdevice device, CUdevice_attribute which)
{
    int value = 0;
    DRIVER(cuDeviceGetAttribute)(&value, which, device);
    return value;
}

static bool is_primary_active(CUdevice device)
{
    unsigned flags;
    int is_active = 0;
    DRIVER(cuDevicePrimaryCtxGetState)(device, &flags, &is_active);
    return is_active;
}

static bool is_primary(CUcontext handle, CUdevice device)
{
    CUcontext primary = NULL;
    if (is_primary_active(device) &&
        DRIVER(cuDevicePrimaryCtxRetain)(&primary, device) == CUDA_SUCCESS)
        DRIVER(cuDevicePrimaryCtxRelease_v2)(device);
    return primary == handle;
}

/* Tests have it taken for a GPU, to reach the guarded route without one. */
static bool is_cpu_device(CUdevice device)
{
    if (getenv("WARPSAN_AS_GPU"))
        return false;
    char name[sizeof CPU_DEVICE_NAME + 1] = "";
    DRIVER(cuDeviceGetName)(name, sizeof name, device);
    return text_is(name, CPU_DEVICE_NAME);
}

static context *adopt(CUcontext handle, unsigned long long id)
{
    CUdevice device;
    if (DRIVER(cuCtxGetDevice)(&device) != CUDA_SUCCESS)
        return NULL;
    context *c = heap_alloc(sizeof *c);
    *c = (context){.handle = handle, .id = id, .device = device};
    c->sm = 10 * device_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
            device_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    c->reaches_host_memory = device_attribute(device, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS);
    c->is_primary = is_primary(handle, device);
    c->is_cpu_device = is_cpu_device(device);
    VEC_PUSH(NULL, contexts, c);
    process_follow();
    return c;
}

static context *find_by_handle(CUcontext handle)
{
    VEC_EACH (c, *all_contexts())
        if ((*c)->handle == handle)
            return *c;
    return NULL;
}

context *context_current(void)
{
    CUcontext handle = NULL;
    unsigned long long id;
    if (is_forked_child() || DRIVER(cuCtxGetCurrent)(&handle) != CUDA_SUCCESS || !handle ||
        DRIVER(cuCtxGetId)(handle = green_primary_of(handle), &id) != CUDA_SUCCESS)
        return NULL;
    context *c = find_by_handle(handle);
    if (c && c->id == id)
        return c;
    if (c)
        forget(c);
    return adopt(handle, id);
}

context *context_of_handle(CUcontext handle)
{
    IN_CONTEXT(handle);
    return context_current();
}

static context *find_locked(CUcontext handle, CUdevice primary_of)
{
    shim_lock();
    context *found = find_by_handle(handle);
    VEC_EACH (c, *all_contexts())
        if (!handle && (*c)->is_primary && (*c)->device == primary_of)
            found = *c;
    shim_unlock();
    return found;
}

static void after_end(context *c)
{
    shim_lock();
    if (c && find_by_handle(c->handle) == c)
        forget(c);
    shim_unlock();
}

static CUresult destroy(CUresult (*real)(CUcontext), CUcontext handle)
{
    context *c = handle ? find_locked(handle, 0) : NULL;
    context_before_end(c);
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
    context *c = find_locked(NULL, device);
    if (c && (is_reset || is_worth_finishing(c)))
        context_before_end(c);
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
