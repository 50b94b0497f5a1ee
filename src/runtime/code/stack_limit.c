/* The factors come from the frames that ptxas reports for sm_90. In list and tree walks, quicksort
 * and the like, a twin's frame is 1 to 7 times the original's; with many loaded pointers and few
 * registers, up to 16 times. The device runtime's deepest chain of calls takes about 700 bytes. */
#include "runtime/code/stack_limit.h"

#include "runtime/code/modules.h"
#include "runtime/objects/events.h"

enum {
    WANTED_FACTOR = 16,
    LEAST_FACTOR = 7,
    SHALLOW_FACTOR = 2,
    RUNTIME_BYTES = 1024,
    MAX_STACK_BYTES = 500 << 10, /* a thread has 512 KiB of local memory, less the driver's share */
};

/* Every thread that can be resident gets a stack. We take at most half of the free memory. */
static size_t affordable_growth_bytes(const context *c)
{
    size_t free_bytes = 0, total_bytes;
    DRIVER(cuMemGetInfo_v2)(&free_bytes, &total_bytes);
    size_t threads =
        (size_t)device_attribute(c->device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) *
        device_attribute(c->device, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
    return free_bytes / 2 / MAX(threads, 1);
}

/* The driver waits for the device, so the caller claims the limit, and the lock is given up. */
static bool driver_sets_limit(size_t size_bytes)
{
    shim_unlock();
    assert_lock(false);
    CUresult result = DRIVER(cuCtxSetLimit)(CU_LIMIT_STACK_SIZE, size_bytes);
    shim_lock();
    return result == CUDA_SUCCESS;
}

static bool set_limit(context *c, size_t least_bytes, size_t wanted_bytes)
{
    size_t present_bytes = MAX(c->raised_stack_bytes, c->own_stack_bytes);
    size_t most_bytes = present_bytes + affordable_growth_bytes(c);
    size_t size_bytes = MIN(wanted_bytes, MIN(most_bytes, MAX_STACK_BYTES));
    if (size_bytes < least_bytes || !driver_sets_limit(size_bytes))
        return false;
    c->raised_stack_bytes = size_bytes;
    return true;
}

void stack_limit_note_frame(context *c, uint32_t frame_bytes)
{
    if (!c->own_stack_bytes)
        DRIVER(cuCtxGetLimit)(&c->own_stack_bytes, CU_LIMIT_STACK_SIZE);
    if (frame_bytes > c->own_stack_bytes) {
        c->own_stack_bytes = frame_bytes;
        modules_outdate_decisions();
    }
}

static bool tell_own_limit(context *c)
{
    if (c->told_stack_bytes == c->own_stack_bytes)
        return true;
    uint32_t limit_bytes = (uint32_t)c->own_stack_bytes;
    CAPTURE_RELAXED;
    CUresult result = context_write(c, c->state + offsetof(device_state, stack_limit_bytes),
                                    &limit_bytes, sizeof limit_bytes);
    c->told_stack_bytes = result == CUDA_SUCCESS ? limit_bytes : 0;
    return result == CUDA_SUCCESS;
}

bool stack_limit_raise(context *c, stack_use use, CUfunction function)
{
    if (use == STACK_STATIC)
        return true;
    if (!tell_own_limit(c))
        return false;
    int frame_bytes = 0;
    DRIVER(cuFuncGetAttribute)(&frame_bytes, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, function);
    size_t fixed_bytes = (size_t)frame_bytes + RUNTIME_BYTES;
    shim_claim(&c->is_setting_stack_limit);
    bool recurses = use == STACK_RECURSIVE;
    size_t least_bytes =
        fixed_bytes + c->own_stack_bytes * (recurses ? LEAST_FACTOR : SHALLOW_FACTOR);
    size_t wanted_bytes = recurses ? fixed_bytes + c->own_stack_bytes * WANTED_FACTOR : least_bytes;
    bool is_raised = c->raised_stack_bytes >= least_bytes;
    if (!is_raised) {
        CAPTURE_RELAXED;
        is_raised = set_limit(c, least_bytes, wanted_bytes);
    }
    shim_unclaim(&c->is_setting_stack_limit);
    return is_raised;
}

static void forget_raise(context *c)
{
    c->raised_stack_bytes = 0;
    modules_outdate_decisions();
}

/* Gives the memory back, until the next launch that needs it. */
ON(memory_is_short, context *c)
{
    shim_claim(&c->is_setting_stack_limit);
    if (c->raised_stack_bytes && driver_sets_limit(c->own_stack_bytes))
        forget_raise(c);
    shim_unclaim(&c->is_setting_stack_limit);
}

HOOK(cuCtxSetLimit, (CUlimit which, size_t value))
{
    shim_lock();
    HELD context *c = which == CU_LIMIT_STACK_SIZE ? context_hold(context_current()) : NULL;
    if (c)
        shim_claim(&c->is_setting_stack_limit);
    shim_unlock();
    CUresult result = DRIVER(cuCtxSetLimit)(which, value);
    if (!c)
        return result;
    shim_lock();
    if (result == CUDA_SUCCESS) {
        DRIVER(cuCtxGetLimit)(&c->own_stack_bytes, CU_LIMIT_STACK_SIZE);
        forget_raise(c);
    }
    shim_unclaim(&c->is_setting_stack_limit);
    shim_unlock();
    return result;
}

HOOK(cuCtxGetLimit, (size_t * value, CUlimit which))
{
    LOCKED;
    CUresult result = DRIVER(cuCtxGetLimit)(value, which);
    context *c = result == CUDA_SUCCESS && which == CU_LIMIT_STACK_SIZE ? context_current() : NULL;
    if (c && c->own_stack_bytes)
        *value = c->own_stack_bytes;
    return result;
}
