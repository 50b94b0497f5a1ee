/* Device queries. */
#include "cpu/driver/device.h"
#include "cpu/runnable.h"

#include "base/str.h"
#include "cpu/failure.h"

#include <stdio.h>
#include <unistd.h>

device_settings devices;

/* Attributes that are not listed are 0: the device lacks mipmaps, interoperation and the like. */
static const int attributes[CU_DEVICE_ATTRIBUTE_MAX] = {
#define ATTRIBUTE(name) [CU_DEVICE_ATTRIBUTE_##name]
    ATTRIBUTE(MAX_THREADS_PER_BLOCK) = MAX_BLOCK_THREADS,
    ATTRIBUTE(MAX_BLOCK_DIM_X) = MAX_BLOCK_THREADS,
    ATTRIBUTE(MAX_BLOCK_DIM_Y) = MAX_BLOCK_THREADS,
    ATTRIBUTE(MAX_BLOCK_DIM_Z) = MAX_BLOCK_DEPTH,
    ATTRIBUTE(MAX_GRID_DIM_X) = MAX_GRID_WIDTH,
    ATTRIBUTE(MAX_GRID_DIM_Y) = MAX_GRID_HEIGHT,
    ATTRIBUTE(MAX_GRID_DIM_Z) = MAX_GRID_HEIGHT,
    ATTRIBUTE(WARP_SIZE) = WARP_THREADS,
    ATTRIBUTE(MULTIPROCESSOR_COUNT) = MULTIPROCESSORS,
    ATTRIBUTE(MAX_THREADS_PER_MULTIPROCESSOR) = THREADS_PER_MULTIPROCESSOR,
    ATTRIBUTE(MAX_BLOCKS_PER_MULTIPROCESSOR) = BLOCKS_PER_MULTIPROCESSOR,
    ATTRIBUTE(MAX_REGISTERS_PER_BLOCK) = 65536,
    ATTRIBUTE(MAX_REGISTERS_PER_MULTIPROCESSOR) = 65536,
    ATTRIBUTE(MAX_SHARED_MEMORY_PER_BLOCK) = DEFAULT_SHARED_BYTES,
    ATTRIBUTE(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN) = MAX_SHARED_BYTES,
    ATTRIBUTE(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR) = MAX_SHARED_BYTES + RESERVED_SHARED_BYTES,
    ATTRIBUTE(RESERVED_SHARED_MEMORY_PER_BLOCK) = RESERVED_SHARED_BYTES,
    ATTRIBUTE(TOTAL_CONSTANT_MEMORY) = 65536,
    ATTRIBUTE(MAX_PITCH) = INT32_MAX,
    ATTRIBUTE(TEXTURE_ALIGNMENT) = PITCH_ALIGNMENT_BYTES,
    ATTRIBUTE(TEXTURE_PITCH_ALIGNMENT) = TEXTURE_PITCH_UNIT_BYTES,
#define LIMIT_ONLY_IN_12(name, value) ATTRIBUTE(MAXIMUM_##name) = (value),
#define LIMIT(name, value, field) LIMIT_ONLY_IN_12(name, value)
#include "cpu/texture_limits.def"
    ATTRIBUTE(SURFACE_ALIGNMENT) = PITCH_ALIGNMENT_BYTES,
    ATTRIBUTE(CLOCK_RATE) = 1000000,
    ATTRIBUTE(MEMORY_CLOCK_RATE) = 1000000,
    ATTRIBUTE(GLOBAL_MEMORY_BUS_WIDTH) = 128,
    ATTRIBUTE(L2_CACHE_SIZE) = 4 << 20,
    ATTRIBUTE(MAX_PERSISTING_L2_CACHE_SIZE) = 2 << 20,
    ATTRIBUTE(MAX_ACCESS_POLICY_WINDOW_SIZE) = 128 << 20,
    ATTRIBUTE(SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO) = 2,
    ATTRIBUTE(ASYNC_ENGINE_COUNT) = 2,
    ATTRIBUTE(MEM_SYNC_DOMAIN_COUNT) = 1,
    ATTRIBUTE(NUMA_ID) = -1,
    ATTRIBUTE(GPU_OVERLAP) = true,
    ATTRIBUTE(CONCURRENT_KERNELS) = true,
    ATTRIBUTE(STREAM_PRIORITIES_SUPPORTED) = true,
    ATTRIBUTE(COMPUTE_PREEMPTION_SUPPORTED) = true,
    ATTRIBUTE(COOPERATIVE_LAUNCH) = true,
    ATTRIBUTE(CLUSTER_LAUNCH) = true,
    ATTRIBUTE(GLOBAL_L1_CACHE_SUPPORTED) = true,
    ATTRIBUTE(LOCAL_L1_CACHE_SUPPORTED) = true,
    ATTRIBUTE(UNIFIED_ADDRESSING) = true,
    ATTRIBUTE(CAN_MAP_HOST_MEMORY) = true,
    ATTRIBUTE(HOST_REGISTER_SUPPORTED) = true,
    ATTRIBUTE(READ_ONLY_HOST_REGISTER_SUPPORTED) = true,
    ATTRIBUTE(CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM) = true,
    ATTRIBUTE(HOST_NATIVE_ATOMIC_SUPPORTED) = true,
    ATTRIBUTE(MANAGED_MEMORY) = true,
    ATTRIBUTE(CONCURRENT_MANAGED_ACCESS) = true,
    ATTRIBUTE(VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED) = true,
    ATTRIBUTE(HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED) = true,
    ATTRIBUTE(MEMORY_POOLS_SUPPORTED) = true,
#undef ATTRIBUTE
};

static bool is_set(const char *variable)
{
    const char *text = getenv(variable);
    return text && text_is(text, "1");
}

/* Leaves `value` alone if the variable is not set. */
static bool read_number(const char *variable, long least, long most, long *value)
{
    const char *text = getenv(variable);
    if (!text || !*text)
        return true;
    char *end;
    *value = strtol(text, &end, 10);
    if (!*end && *value >= least && *value <= most)
        return true;
    device_fail("%s is '%s', but must be a number from %ld to %ld", variable, text, least, most);
    return false;
}

CUresult devices_configure(void)
{
    long count = 1, sm = 90, memory_mib = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) >> 20;
    if (!read_number("WARPSAN_CPU_DEVICES", 1, MAX_DEVICES, &count) ||
        !read_number("WARPSAN_CPU_MEMORY_MIB", 16, 1 << 20, &memory_mib) ||
        !read_number("WARPSAN_CPU_ARCH", 75, 129, &sm))
        return CUDA_ERROR_NO_DEVICE;
    devices = (device_settings){
        .count = count,
        .sm = sm,
        .launches_block = is_set("CUDA_LAUNCH_BLOCKING"),
        .explains_faults = is_set("WARPSAN_CPU_VERBOSE"),
        .memory_bytes = (uint64_t)memory_mib << 20,
    };
    return CUDA_SUCCESS;
}

static CUresult check_device(CUdevice device)
{
    ENTER_DEVICE(device);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count)
{
    ENTER();
    ANSWER(count, devices.count);
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    TRY(check_device(ordinal));
    ANSWER(device, ordinal);
}

CUresult cuDeviceGetName(char *name, int length, CUdevice device)
{
    TRY(check_device(device));
    REQUIRE(name && length > 0);
    snprintf(name, length, CPU_DEVICE_NAME);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice device)
{
    TRY(check_device(device));
    REQUIRE(uuid);
    *uuid = (CUuuid){"warpsan-cpu"};
    uuid->bytes[sizeof uuid->bytes - 1] = (char)device;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device)
{
    return cuDeviceGetUuid_v2(uuid, device);
}

CUresult cuDeviceTotalMem_v2(size_t *size_bytes, CUdevice device)
{
    TRY(check_device(device));
    ANSWER(size_bytes, devices.memory_bytes);
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    TRY(check_device(device));
    REQUIRE(attribute > 0 && attribute < CU_DEVICE_ATTRIBUTE_MAX);
    switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
        ANSWER(value, devices.sm / 10);
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
        ANSWER(value, devices.sm % 10);
    case CU_DEVICE_ATTRIBUTE_PCI_BUS_ID:
        ANSWER(value, device);
    default:
        ANSWER(value, attributes[attribute]);
    }
}

CUresult cuDeviceComputeCapability(int *major, int *minor, CUdevice device)
{
    TRY(cuDeviceGetAttribute(major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device));
    return cuDeviceGetAttribute(minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
}

CUresult cuDeviceGetPCIBusId(char *id, int length, CUdevice device)
{
    TRY(check_device(device));
    REQUIRE(id && length > 0);
    snprintf(id, length, "0000:%02x:00.0", device);
    return CUDA_SUCCESS;
}

/* The id is [domain:]bus:device[.function]. */
CUresult cuDeviceGetByPCIBusId(CUdevice *device, const char *id)
{
    REQUIRE(id && strchr(id, ':'));
    const char *bus = strchr(id, ':') == strrchr(id, ':') ? id : strchr(id, ':') + 1;
    return cuDeviceGet(device, strtol(bus, NULL, 16));
}

CUresult cuDeviceCanAccessPeer(int *can, CUdevice device, CUdevice peer)
{
    TRY(check_device(device));
    TRY(check_device(peer));
    ANSWER(can, device != peer);
}

CUresult cuDeviceGetP2PAttribute(int *value, CUdevice_P2PAttribute attribute, CUdevice device,
                                 CUdevice peer)
{
    TRY(check_device(device));
    TRY(check_device(peer));
    REQUIRE_OR(device != peer, CUDA_ERROR_INVALID_DEVICE);
    ANSWER(value, attribute == CU_DEVICE_P2P_ATTRIBUTE_ACCESS_SUPPORTED ||
                      attribute == CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED);
}
