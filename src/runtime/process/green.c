/* Hooks on green contexts. */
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
    LOCKED;
    context_set_green(handle, primary);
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
