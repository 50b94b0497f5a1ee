/* Keeps a record of each context in use, and makes our own driver calls in it. */
#include "runtime/core/context.h"

#include "base/map.h"
#include "cpu/runnable.h"
#include "runtime/core/events.h"

#include <sys/mman.h>
#include <unistd.h>

typedef struct {
    context record;
    atomic_uint references; /* the list's is one */
} counted_context;

static context_list contexts;
static intmap primaries; /* from the CUcontext of each green context */
static bool is_forked;

bool is_forked_child(void)
{
    return is_forked;
}

void contexts_disown(void)
{
    is_forked = true;
}

context *context_hold(context *c)
{
    if (c)
        ((counted_context *)c)->references++;
    return c;
}

void context_release(context *const *c)
{
    if (*c && !--((counted_context *)*c)->references)
        free(*c);
}

void context_set_green(CUcontext handle, CUcontext primary)
{
    intmap_remove(&primaries, (uintptr_t)handle);
    if (primary)
        intmap_put(&primaries, (uintptr_t)handle, primary);
}

static CUcontext green_primary_of(CUcontext handle)
{
    CUcontext primary = intmap_get(&primaries, (uintptr_t)handle);
    return primary ? primary : handle;
}

const context_list *all_contexts(void)
{
    static const context_list none;
    return is_forked_child() ? &none : &contexts;
}

bool context_push(const context *c)
{
    CUcontext current = NULL;
    DRIVER(cuCtxGetCurrent)(&current);
    return current != c->handle && DRIVER(cuCtxPushCurrent_v2)(c->handle) == CUDA_SUCCESS;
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
    assert_lock(false);
    VISITING(c);
    CUevent done = context_record_event(c);
    bool is_busy;
    while ((is_busy = done && DRIVER(cuEventQuery)(done) == CUDA_ERROR_NOT_READY) && patience_ms--)
        usleep(1000);
    if (done)
        DRIVER(cuEventDestroy_v2)(done);
    return is_busy;
}

CUresult context_finish_work(context *c)
{
    assert_lock(false);
    LOCKED;
    if (c->has_ended)
        return CUDA_ERROR_CONTEXT_IS_DESTROYED;
    VISITING(c);
    uint64_t launches = c->twin_launches;
    shim_unlock();
    CUresult result = DRIVER(cuCtxSynchronize)();
    shim_lock();
    RAISE(context_drained, c, &result);
    c->has_unread_work &= c->twin_launches != launches;
    return result;
}

void context_forget(context *c)
{
    size_t kept = 0;
    VEC_EACH (other, contexts)
        if (*other != c)
            contexts.at[kept++] = *other;
    contexts.count = kept;
    RAISE(context_ended, c);
    *c = (context){.handle = c->handle,
                   .id = c->id,
                   .device = c->device,
                   .has_ended = true,
                   .is_broken = true};
    context_release(&c);
}

int device_attribute(CUdevice device, CUdevice_attribute which)
{
    int value = 0;
    DRIVER(cuDeviceGetAttribute)(&value, which, device);
    return value;
}

bool is_primary_active(CUdevice device)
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
bool device_is_cpu(CUdevice device)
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
    context *c = context_hold(heap_alloc(sizeof(counted_context)));
    *c = (context){.handle = handle, .id = id, .device = device};
    c->sm = 10 * device_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
            device_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    c->reaches_host_memory = device_attribute(device, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS);
    c->is_primary = is_primary(handle, device);
    c->is_cpu_device = device_is_cpu(device);
    VEC_PUSH(NULL, contexts, c);
    RAISE(context_made);
    return c;
}

context *context_find(CUcontext handle)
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
    context *c = context_find(handle);
    if (c && c->id == id)
        return c;
    if (c)
        context_forget(c);
    return adopt(handle, id);
}

context *context_of_handle(CUcontext handle)
{
    IN_CONTEXT(handle);
    return context_current();
}

static CUresult then_wait(const context *c, CUresult result)
{
    return result == CUDA_SUCCESS ? DRIVER(cuStreamSynchronize)(c->stream) : result;
}

CUresult context_write(const context *c, CUdeviceptr to, const void *from, size_t size_bytes)
{
    return then_wait(c, DRIVER(cuMemcpyHtoDAsync_v2)(to, from, size_bytes, c->stream));
}

CUresult context_read(const context *c, void *to, CUdeviceptr from, size_t size_bytes)
{
    return then_wait(c, DRIVER(cuMemcpyDtoHAsync_v2)(to, from, size_bytes, c->stream));
}

CUresult context_create_stream(const context *c, CUstream *out)
{
    VISITING(c);
    return DRIVER(cuStreamCreate)(out, CU_STREAM_NON_BLOCKING);
}

CUresult context_allocate_zeroed(context *c, CUdeviceptr *out, size_t size_bytes)
{
    CUresult result = c->stream ? CUDA_SUCCESS : context_create_stream(c, &c->stream);
    if (result == CUDA_SUCCESS)
        result = DRIVER(cuMemAlloc_v2)(out, size_bytes);
    return result ? result : then_wait(c, DRIVER(cuMemsetD8Async)(*out, 0, size_bytes, c->stream));
}

CUresult context_map_pages(size_t size_bytes, void **out, CUdeviceptr *on_device)
{
    void *pages = mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        return CUDA_ERROR_OUT_OF_MEMORY;
    CUresult result = DRIVER(cuMemHostRegister_v2)(pages, size_bytes, CU_MEMHOSTREGISTER_DEVICEMAP);
    if (result != CUDA_SUCCESS) {
        munmap(pages, size_bytes);
        return result;
    }
    *out = pages;
    return DRIVER(cuMemHostGetDevicePointer_v2)(on_device, pages, 0);
}
