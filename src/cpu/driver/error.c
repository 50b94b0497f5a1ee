/* The names and descriptions of the driver's error codes. */
#include "cpu/driver/driver.h"

static const char *const names[CUDA_ERROR_UNKNOWN + 1] = {
#define ERROR(name) [name] = #name,
#include "driver_errors.def"
};

/* Programs and scripts match the wording of the commonest. The rest are described by their names.
 */
static const char *const descriptions[CUDA_ERROR_UNKNOWN + 1] = {
    [CUDA_SUCCESS] = "no error",
    [CUDA_ERROR_INVALID_VALUE] = "invalid argument",
    [CUDA_ERROR_OUT_OF_MEMORY] = "out of memory",
    [CUDA_ERROR_NOT_INITIALIZED] = "initialization error",
    [CUDA_ERROR_NO_DEVICE] = "no CUDA-capable device is detected",
    [CUDA_ERROR_INVALID_DEVICE] = "invalid device ordinal",
    [CUDA_ERROR_INVALID_IMAGE] = "device kernel image is invalid",
    [CUDA_ERROR_INVALID_CONTEXT] = "invalid device context",
    [CUDA_ERROR_NO_BINARY_FOR_GPU] = "no kernel image is available for execution on the device",
    [CUDA_ERROR_INVALID_PTX] = "a PTX JIT compilation failed",
    [CUDA_ERROR_FILE_NOT_FOUND] = "file not found",
    [CUDA_ERROR_INVALID_HANDLE] = "invalid resource handle",
    [CUDA_ERROR_NOT_FOUND] = "named symbol not found",
    [CUDA_ERROR_NOT_READY] = "device not ready",
    [CUDA_ERROR_ILLEGAL_ADDRESS] = "an illegal memory access was encountered",
    [CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES] = "too many resources requested for launch",
    [CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED] = "peer access is already enabled",
    [CUDA_ERROR_ASSERT] = "device-side assert triggered",
    [CUDA_ERROR_ILLEGAL_INSTRUCTION] = "an illegal instruction was encountered",
    [CUDA_ERROR_MISALIGNED_ADDRESS] = "misaligned address",
    [CUDA_ERROR_INVALID_PC] = "invalid program counter",
    [CUDA_ERROR_LAUNCH_FAILED] = "unspecified launch failure",
    [CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE] = "too many blocks in cooperative launch",
    [CUDA_ERROR_NOT_PERMITTED] = "operation not permitted",
    [CUDA_ERROR_NOT_SUPPORTED] = "operation not supported",
    [CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED] = "operation not permitted when stream is capturing",
    [CUDA_ERROR_UNKNOWN] = "unknown error",
};

CUresult cuGetErrorName(CUresult error, const char **name)
{
    REQUIRE(name);
    *name = (size_t)error < COUNT_OF(names) ? names[error] : NULL;
    return *name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult error, const char **text)
{
    TRY(cuGetErrorName(error, text));
    if (descriptions[error])
        *text = descriptions[error];
    return CUDA_SUCCESS;
}

/* The log of errors stays empty. */
CUresult cuLogsRegisterCallback(CUlogsCallback callback, void *data, CUlogsCallbackHandle *handle)
{
    (void)data;
    REQUIRE(callback);
    if (handle)
        *handle = (CUlogsCallbackHandle)callback;
    return CUDA_SUCCESS;
}

CUresult cuLogsUnregisterCallback(CUlogsCallbackHandle handle)
{
    REQUIRE(handle);
    return CUDA_SUCCESS;
}
