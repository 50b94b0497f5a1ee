/* The state of each thread: its last error and its device. */
#include "cpu/cudart/runtime.h"

#include <pthread.h>

enum { MAX_DEVICES = 64 };

_Thread_local bool runtime_per_thread;
_Thread_local cudaError_t runtime_last_error;

static _Thread_local int chosen_device;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static CUcontext primaries[MAX_DEVICES];

cudaError_t cudaPeekAtLastError(void)
{
    return runtime_last_error;
}

cudaError_t cudaGetLastError(void)
{
    cudaError_t error = runtime_last_error;
    runtime_last_error = cudaSuccess;
    return error;
}

const char *cudaGetErrorName(cudaError_t error)
{
    switch (error) {
#define ERROR(name) \
    case name:      \
        return #name;
#include "runtime_errors.def"
    }
    return "unrecognized error code";
}

const char *cudaGetErrorString(cudaError_t error)
{
    const char *text;
    switch (error) {
    case cudaErrorInvalidConfiguration:
        return "invalid configuration argument";
    case cudaErrorInvalidPitchValue:
        return "invalid pitch argument";
    case cudaErrorInvalidSymbol:
        return "invalid device symbol";
    case cudaErrorInvalidMemcpyDirection:
        return "invalid copy direction for memcpy";
    case cudaErrorInvalidDeviceFunction:
        return "invalid device function";
    default:
        return cuGetErrorString((CUresult)error, &text) ? cudaGetErrorName(error) : text;
    }
}

cudaError_t runtime_start(void)
{
    static _Atomic bool started;
    if (!started) {
        TRY(runtime_result(cuInit(0)));
        started = true;
    }
    return cudaSuccess;
}

cudaError_t runtime_primary_context(int device, CUcontext *out)
{
    TRY(runtime_start());
    TRY(runtime_result(cuDeviceGet(&device, device)));
    pthread_mutex_lock(&lock);
    CUresult result =
        primaries[device] ? CUDA_SUCCESS : cuDevicePrimaryCtxRetain(&primaries[device], device);
    *out = primaries[device];
    pthread_mutex_unlock(&lock);
    return runtime_result(result);
}

cudaError_t runtime_current_context(CUcontext *out)
{
    TRY(DRIVER_GLOBAL(cuCtxGetCurrent(out)));
    if (*out)
        return cudaSuccess;
    TRY(runtime_primary_context(chosen_device, out));
    return runtime_result(cuCtxSetCurrent(*out));
}

cudaError_t runtime_enter(void)
{
    CUcontext ctx;
    return runtime_current_context(&ctx);
}

cudaError_t cudaSetDevice(int device)
{
    CUcontext ctx;
    TRY(runtime_primary_context(device, &ctx));
    chosen_device = device;
    return runtime_result(cuCtxSetCurrent(ctx));
}

cudaError_t cudaGetDevice(int *device)
{
    CUcontext ctx;
    REQUIRE(device);
    TRY(DRIVER_GLOBAL(cuCtxGetCurrent(&ctx)));
    *device = chosen_device;
    return ctx ? runtime_result(cuCtxGetDevice(device)) : cudaSuccess;
}

cudaError_t cudaInitDevice(int device, unsigned device_flags, unsigned flags)
{
    CUcontext ctx;
    TRY(runtime_primary_context(device, &ctx));
    if (!(flags & cudaInitDeviceFlagsAreValid))
        return cudaSuccess;
    return runtime_result(cuDevicePrimaryCtxSetFlags_v2(device, device_flags));
}

/* All devices are alike, so the first that is offered is as good as any. */
cudaError_t cudaChooseDevice(int *device, const struct cudaDeviceProp *wanted)
{
    REQUIRE(device && wanted);
    *device = 0;
    return runtime_start();
}

cudaError_t cudaSetValidDevices(int *devices, int count)
{
    REQUIRE(devices || !count);
    CUdevice device;
    for (int i = 0; i < count; i++)
        TRY(DRIVER_GLOBAL(cuDeviceGet(&device, devices[i])));
    chosen_device = count > 0 ? devices[0] : 0;
    return cudaSuccess;
}

cudaError_t cudaSetDeviceFlags(unsigned flags)
{
    int device;
    TRY(cudaGetDevice(&device));
    return runtime_result(cuDevicePrimaryCtxSetFlags_v2(device, flags));
}

cudaError_t cudaGetDeviceFlags(unsigned *flags)
{
    int device, active;
    REQUIRE(flags);
    TRY(cudaGetDevice(&device));
    TRY(runtime_result(cuDevicePrimaryCtxGetState(device, flags, &active)));
    *flags |= cudaDeviceMapHost;
    return cudaSuccess;
}

cudaError_t cudaDeviceReset(void)
{
    int device;
    TRY(cudaGetDevice(&device));
    runtime_last_error = cudaSuccess;
    return runtime_result(cuDevicePrimaryCtxReset_v2(device));
}

cudaError_t cudaDeviceEnablePeerAccess(int device, unsigned flags)
{
    CUcontext peer;
    TRY(runtime_primary_context(device, &peer));
    return DRIVER(cuCtxEnablePeerAccess(peer, flags));
}

cudaError_t cudaDeviceDisablePeerAccess(int device)
{
    CUcontext peer;
    TRY(runtime_primary_context(device, &peer));
    return DRIVER(cuCtxDisablePeerAccess(peer));
}

cudaError_t cudaDriverGetVersion(int *version)
{
    return runtime_result(cuDriverGetVersion(version));
}

cudaError_t cudaGetDriverEntryPointByVersion(const char *name, void **address,
                                             unsigned cuda_version, unsigned long long flags,
                                             enum cudaDriverEntryPointQueryResult *found)
{
    if (flags == cudaEnableDefault)
        flags = runtime_per_thread ? cudaEnablePerThreadDefaultStream : cudaEnableLegacyStream;
    return DRIVER_GLOBAL(cuGetProcAddress_v2(name, address, cuda_version, flags,
                                             (CUdriverProcAddressQueryResult *)found));
}

cudaError_t cudaGetDriverEntryPoint(const char *name, void **address, unsigned long long flags,
                                    enum cudaDriverEntryPointQueryResult *found)
{
    int version;
    TRY(cudaRuntimeGetVersion(&version));
    return cudaGetDriverEntryPointByVersion(name, address, version, flags, found);
}

/* There is no profiler to start or stop. */
EXPORT cudaError_t cudaProfilerStart(void)
{
    return cudaSuccess;
}

EXPORT cudaError_t cudaProfilerStop(void)
{
    return cudaSuccess;
}
