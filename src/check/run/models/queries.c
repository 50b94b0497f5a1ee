/* The calls of the CUDA runtime and driver that touch no buffer: they ask, configure, wait, or
 * handle things whose own accesses are unknown. A call that is in no table may do anything; see
 * foreign.c. Roles: 4 and 8 receive that many bytes, and w receives more. */
#include "check/run/models/models.h"

static term *run_query(machine *m, const call *c)
{
    for (size_t i = 0; c->roles[i]; i++) {
        if (c->roles[i] == 'w')
            call_write_through(m, c, i);
        else if (c->roles[i] != '-' && c->arg[i]->flags & HAS_POINTER)
            memory_fill(m, c->arg[i], term_const(c->roles[i] - '0'),
                        content_opaque(arena_printf(m->mem, "what %s answers", api_name(m, c))));
    }
    return term_const(0);
}

/* The work may always be done already; whether it can still be under way is opaque. */
static term *run_poll(machine *m, const call *c)
{
    enum { NOT_READY = 600 };
    (void)m, (void)c;
    term *is_busy = term_nonzero(term_opaque((range){0, 1}, "the timing of a stream", NULL));
    return term_scale(term_flag(term_and(term_choice(), is_busy)), NOT_READY);
}

/* The first argument receives a record of the others. */
static term *run_describe_channels(machine *m, const call *c)
{
    for (size_t i = 1; i < c->count; i++)
        memory_store(m, term_plus(c->arg[0], (i - 1) * sizeof(int)), sizeof(int), c->arg[i]);
    return NULL;
}

/* clang-format off */
#define RUNTIME(name, letters) {"cuda" name, run_query, .roles = (letters)}
#define DRIVER(name, letters) {"cu" name, run_query, .roles = (letters)}
#define BOTH(name, letters) BOTH_APIS(name, run_query, 0, letters)
/* clang-format on */

const model query_models[] = {
    {"cudaGetLastError", api_status},
    {"cudaDeviceSynchronize", api_status},
    {"cudaStreamSynchronize", api_status},
    {"cudaGetErrorName", call_ignore},
    {"cudaGetErrorString", call_ignore},
    {"cudaCreateChannelDesc", run_describe_channels, 6},
    BOTH_APIS("StreamQuery", run_poll, 0, ""),
    BOTH_APIS("EventQuery", run_poll, 0, ""),

    /* Errors and profiling. */
    RUNTIME("PeekAtLastError", ""),
    RUNTIME("ThreadSynchronize", ""),
    DRIVER("GetErrorName", "-8"),
    DRIVER("GetErrorString", "-8"),
    DRIVER("Init", ""),
    BOTH("ProfilerStart", ""),
    BOTH("ProfilerStop", ""),

    /* Devices and contexts. */
    RUNTIME("InitDevice", ""),
    RUNTIME("ChooseDevice", "4"),
    RUNTIME("SetDeviceFlags", ""),
    RUNTIME("GetDeviceFlags", "4"),
    RUNTIME("DeviceSetLimit", ""),
    RUNTIME("DeviceGetLimit", "8"),
    RUNTIME("DeviceSetCacheConfig", ""),
    RUNTIME("DeviceGetCacheConfig", "4"),
    RUNTIME("DeviceSetSharedMemConfig", ""),
    RUNTIME("DeviceGetSharedMemConfig", "4"),
    RUNTIME("DeviceGetStreamPriorityRange", "44"),
    BOTH("DeviceGetByPCIBusId", "4"),
    BOTH("DeviceGetPCIBusId", "w"),
    BOTH("DeviceGetP2PAttribute", "4"),
    BOTH("DeviceCanAccessPeer", "4"),
    RUNTIME("DeviceEnablePeerAccess", ""),
    RUNTIME("DeviceDisablePeerAccess", ""),
    BOTH("CtxResetPersistingL2Cache", ""),
    DRIVER("DeviceGet", "4"),
    DRIVER("DeviceGetName", "w"),
    DRIVER("DeviceGetUuid", "w"),
    DRIVER("DevicePrimaryCtxRetain", "8"),
    DRIVER("DevicePrimaryCtxSetFlags", ""),
    DRIVER("DevicePrimaryCtxGetState", "-44"),
    DRIVER("CtxCreate", "8"),
    DRIVER("CtxPushCurrent", ""),
    DRIVER("CtxPopCurrent", "8"),
    DRIVER("CtxSetCurrent", ""),
    DRIVER("CtxGetCurrent", "8"),
    DRIVER("CtxGetDevice", "4"),
    DRIVER("CtxGetFlags", "4"),
    DRIVER("CtxGetApiVersion", "-4"),
    DRIVER("CtxSynchronize", ""),
    DRIVER("CtxSetLimit", ""),
    DRIVER("CtxGetLimit", "8"),
    DRIVER("CtxSetCacheConfig", ""),
    DRIVER("CtxGetCacheConfig", "4"),
    DRIVER("CtxGetStreamPriorityRange", "44"),
    DRIVER("CtxEnablePeerAccess", ""),
    DRIVER("CtxDisablePeerAccess", ""),

    /* Streams and events. */
    DRIVER("StreamSynchronize", ""),
    BOTH("StreamDestroy", ""),
    BOTH("StreamGetPriority", "-4"),
    BOTH("StreamGetFlags", "-4"),
    BOTH("StreamGetId", "-8"),
    BOTH("StreamGetDevice", "-4"),
    BOTH("StreamGetAttribute", "--w"),
    BOTH("StreamSetAttribute", ""),
    BOTH("StreamCopyAttributes", ""),
    BOTH("ThreadExchangeStreamCaptureMode", "4"),
    BOTH("EventSynchronize", ""),
    BOTH("EventDestroy", ""),
    BOTH("EventElapsedTime", "4"),
    BOTH("IpcGetEventHandle", "w"),
    BOTH("IpcOpenEventHandle", "8"),

    /* Kernels and modules. A launch of a module's kernel is unknown. */
    BOTH("FuncSetAttribute", ""),
    BOTH("FuncSetCacheConfig", ""),
    BOTH("FuncSetSharedMemConfig", ""),
    BOTH("FuncGetName", "8"),
    RUNTIME("FuncGetAttributes", "w"),
    DRIVER("FuncGetAttribute", "4"),
    BOTH("OccupancyMaxActiveBlocksPerMultiprocessor", "4"),
    BOTH("OccupancyMaxActiveBlocksPerMultiprocessorWithFlags", "4"),
    BOTH("OccupancyAvailableDynamicSMemPerBlock", "8"),
    BOTH("OccupancyMaxActiveClusters", "4"),
    BOTH("OccupancyMaxPotentialClusterSize", "4"),
    DRIVER("ModuleLoad", "8"),
    DRIVER("ModuleLoadData", "8"),
    DRIVER("ModuleLoadFatBinary", "8"),
    DRIVER("ModuleUnload", ""),
    DRIVER("ModuleGetFunction", "8"),
    DRIVER("ModuleGetGlobal", "88"),
    BOTH("LibraryLoadData", "8"),
    BOTH("LibraryLoadFromFile", "8"),
    BOTH("LibraryUnload", ""),
    BOTH("LibraryGetKernel", "8"),
    BOTH("LibraryGetGlobal", "88"),
    DRIVER("KernelGetFunction", "8"),

    /* Pointers and pools. Destroying a pool frees nothing that is in use. */
    RUNTIME("PointerGetAttributes", "w"),
    DRIVER("PointerGetAttribute", "w"),
    RUNTIME("HostGetFlags", "4"),
    BOTH("MemRangeGetAttribute", "w"),
    BOTH("IpcGetMemHandle", "w"),
    BOTH("DeviceGetDefaultMemPool", "8"),
    BOTH("DeviceGetMemPool", "8"),
    BOTH("DeviceSetMemPool", ""),
    BOTH("MemPoolCreate", "8"),
    BOTH("MemPoolDestroy", ""),
    BOTH("MemPoolTrimTo", ""),
    BOTH("MemPoolSetAttribute", ""),
    BOTH("MemPoolGetAttribute", "--w"),
    BOTH("MemPoolSetAccess", ""),
    BOTH("DeviceGraphMemTrim", ""),

    /* Memory of other origins. Its address is opaque, so an access to it is unknown. */
    BOTH("IpcOpenMemHandle", "8"),
    BOTH("IpcCloseMemHandle", ""),
    BOTH("GraphicsMapResources", ""),
    BOTH("GraphicsUnmapResources", ""),
    BOTH("GraphicsUnregisterResource", ""),
    BOTH("GraphicsResourceGetMappedPointer", "88"),
    DRIVER("MemGetAllocationGranularity", "8"),
    DRIVER("MemAddressReserve", "8"),
    DRIVER("MemAddressFree", ""),
    DRIVER("MemCreate", "8"),
    DRIVER("MemRelease", ""),
    DRIVER("MemMap", ""),
    DRIVER("MemUnmap", ""),
    DRIVER("MemSetAccess", ""),

    /* Other arrays, textures and surfaces. Each access to one is unknown. */
    RUNTIME("MallocMipmappedArray", "8"),
    RUNTIME("GetMipmappedArrayLevel", "8"),
    RUNTIME("FreeMipmappedArray", ""),
    RUNTIME("GetChannelDesc", "w"),
    RUNTIME("ArrayGetInfo", "ww4"),
    RUNTIME("CreateTextureObject", "8"),
    RUNTIME("DestroyTextureObject", ""),
    RUNTIME("CreateSurfaceObject", "8"),
    RUNTIME("DestroySurfaceObject", ""),
    DRIVER("ArrayCreate", "8"),
    DRIVER("Array3DCreate", "8"),
    DRIVER("ArrayDestroy", ""),
    DRIVER("TexObjectCreate", "8"),
    DRIVER("TexObjectDestroy", ""),
    DRIVER("SurfObjectCreate", "8"),
    DRIVER("SurfObjectDestroy", ""),
    DRIVER("TensorMapEncodeTiled", "w"),
    DRIVER("TensorMapEncodeIm2col", "w"),

    /* Graphs. */
    BOTH("GraphDestroy", ""),
    BOTH("GraphExecDestroy", ""),
    BOTH("GraphUpload", ""),
    BOTH("GraphDebugDotPrint", ""),
    BOTH("GraphGetNodes", "-w8"),
    BOTH("GraphGetRootNodes", "-w8"),
    BOTH("GraphNodeGetType", "-4"),
    BOTH("GraphKernelNodeGetParams", "-w"),
    BOTH("GraphKernelNodeSetAttribute", ""),
    {NULL},
};
