/* Hooks on green contexts. */
#include "runtime/host/order.h"
#include "runtime/process/process.h"

/* The green context itself keeps the primary one alive. */
HOOK(cuGreenCtxCreate, (CUgreenCtx * out, CUdevResourceDesc share, CUdevice device, unsigned flags))
{
    CUresult result = DRIVER(cuGreenCtxCreate)(out, share, device, flags);
    CUcontext handle, primary;
    if (result != CUDA_SUCCESS || DRIVER(cuCtxFromGreenCtx)(&handle, *out) ||
        DRIVER(cuDevicePrimaryCtxRetain)(&primary, device))
        return result;
    DRIVER(cuDevicePrimaryCtxRelease_v2)(device);
    shim_lock();
    context_set_green(handle, primary);
    shim_unlock();
    return result;
}

/* It may be the last user of the primary context, whose end our own hook has to see. */
HOOK(cuGreenCtxDestroy, (CUgreenCtx green))
{
    CUcontext handle = NULL, primary;
    CUdevice device;
    if (DRIVER(cuCtxFromGreenCtx)(&handle, green) || DRIVER(cuCtxPushCurrent_v2)(handle))
        return DRIVER(cuGreenCtxDestroy)(green);
    bool is_retained = DRIVER(cuCtxGetDevice)(&device) == CUDA_SUCCESS &&
                       DRIVER(cuDevicePrimaryCtxRetain)(&primary, device) == CUDA_SUCCESS;
    DRIVER(cuCtxPopCurrent_v2)(&handle);
    shim_lock();
    context_set_green(handle, NULL);
    shim_unlock();
    CUresult result = DRIVER(cuGreenCtxDestroy)(green);
    if (is_retained)
        context_release_primary(device);
    return result;
}

/* An event that we have no record of stands for all work so far. */
HOOK(cuGreenCtxRecordEvent, (CUgreenCtx green, CUevent event))
{
    shim_lock();
    order_forget_event(event);
    shim_unlock();
    return DRIVER(cuGreenCtxRecordEvent)(green, event);
}

/* All its later work follows the event, as if the host had waited for that. */
HOOK(cuGreenCtxWaitEvent, (CUgreenCtx green, CUevent event))
{
    shim_lock();
    order_note_event_done(event);
    shim_unlock();
    return DRIVER(cuGreenCtxWaitEvent)(green, event);
}
