/* cudaDeviceProp, filled from the device's attributes. */
#include "cpu/cudart/runtime.h"

#include <string.h>

enum { NO_OFFSET = -1, SIZE_IN_CUDA_12_BYTES = 1032 };

/* The fields that follow totalGlobalMem, in the order of CUDA 12, from which its layout follows. */
static const struct {
    size_t size_bytes;
    ptrdiff_t offset_in_13;
    CUdevice_attribute attribute; /* 0 for a run of ints that are all zero */
} fields[] = {
#define FIELD(name, attribute)                                                             \
    {                                                                                      \
        sizeof(((struct cudaDeviceProp *)0)->name), offsetof(struct cudaDeviceProp, name), \
            CU_DEVICE_ATTRIBUTE_##attribute                                                \
    }
#define ONLY_IN_12(attribute)                                   \
    {                                                           \
        sizeof(int), NO_OFFSET, CU_DEVICE_ATTRIBUTE_##attribute \
    }
#define ZEROS(count)                     \
    {                                    \
        (count) * sizeof(int), NO_OFFSET \
    }
    FIELD(sharedMemPerBlock, MAX_SHARED_MEMORY_PER_BLOCK),
    FIELD(regsPerBlock, MAX_REGISTERS_PER_BLOCK),
    FIELD(warpSize, WARP_SIZE),
    FIELD(memPitch, MAX_PITCH),
    FIELD(maxThreadsPerBlock, MAX_THREADS_PER_BLOCK),
    FIELD(maxThreadsDim[0], MAX_BLOCK_DIM_X),
    FIELD(maxThreadsDim[1], MAX_BLOCK_DIM_Y),
    FIELD(maxThreadsDim[2], MAX_BLOCK_DIM_Z),
    FIELD(maxGridSize[0], MAX_GRID_DIM_X),
    FIELD(maxGridSize[1], MAX_GRID_DIM_Y),
    FIELD(maxGridSize[2], MAX_GRID_DIM_Z),
    ONLY_IN_12(CLOCK_RATE),
    FIELD(totalConstMem, TOTAL_CONSTANT_MEMORY),
    FIELD(major, COMPUTE_CAPABILITY_MAJOR),
    FIELD(minor, COMPUTE_CAPABILITY_MINOR),
    FIELD(textureAlignment, TEXTURE_ALIGNMENT),
    FIELD(texturePitchAlignment, TEXTURE_PITCH_ALIGNMENT),
    ONLY_IN_12(GPU_OVERLAP),
    FIELD(multiProcessorCount, MULTIPROCESSOR_COUNT),
    ONLY_IN_12(KERNEL_EXEC_TIMEOUT),
    FIELD(integrated, INTEGRATED),
    FIELD(canMapHostMemory, CAN_MAP_HOST_MEMORY),
    ONLY_IN_12(COMPUTE_MODE),
#define LIMIT_ONLY_IN_12(name, value) ONLY_IN_12(MAXIMUM_##name),
#define LIMIT(name, value, field) FIELD(field, MAXIMUM_##name),
#include "cpu/texture_limits.def"
    FIELD(surfaceAlignment, SURFACE_ALIGNMENT),
    FIELD(concurrentKernels, CONCURRENT_KERNELS),
    FIELD(ECCEnabled, ECC_ENABLED),
    FIELD(pciBusID, PCI_BUS_ID),
    FIELD(pciDeviceID, PCI_DEVICE_ID),
    FIELD(pciDomainID, PCI_DOMAIN_ID),
    FIELD(tccDriver, TCC_DRIVER),
    FIELD(asyncEngineCount, ASYNC_ENGINE_COUNT),
    FIELD(unifiedAddressing, UNIFIED_ADDRESSING),
    ONLY_IN_12(MEMORY_CLOCK_RATE),
    FIELD(memoryBusWidth, GLOBAL_MEMORY_BUS_WIDTH),
    FIELD(l2CacheSize, L2_CACHE_SIZE),
    FIELD(persistingL2CacheMaxSize, MAX_PERSISTING_L2_CACHE_SIZE),
    FIELD(maxThreadsPerMultiProcessor, MAX_THREADS_PER_MULTIPROCESSOR),
    FIELD(streamPrioritiesSupported, STREAM_PRIORITIES_SUPPORTED),
    FIELD(globalL1CacheSupported, GLOBAL_L1_CACHE_SUPPORTED),
    FIELD(localL1CacheSupported, LOCAL_L1_CACHE_SUPPORTED),
    FIELD(sharedMemPerMultiprocessor, MAX_SHARED_MEMORY_PER_MULTIPROCESSOR),
    FIELD(regsPerMultiprocessor, MAX_REGISTERS_PER_MULTIPROCESSOR),
    FIELD(managedMemory, MANAGED_MEMORY),
    FIELD(isMultiGpuBoard, MULTI_GPU_BOARD),
    FIELD(multiGpuBoardGroupID, MULTI_GPU_BOARD_GROUP_ID),
    FIELD(hostNativeAtomicSupported, HOST_NATIVE_ATOMIC_SUPPORTED),
    ONLY_IN_12(SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO),
    FIELD(pageableMemoryAccess, PAGEABLE_MEMORY_ACCESS),
    FIELD(concurrentManagedAccess, CONCURRENT_MANAGED_ACCESS),
    FIELD(computePreemptionSupported, COMPUTE_PREEMPTION_SUPPORTED),
    FIELD(canUseHostPointerForRegisteredMem, CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM),
    FIELD(cooperativeLaunch, COOPERATIVE_LAUNCH),
    ONLY_IN_12(COOPERATIVE_MULTI_DEVICE_LAUNCH),
    FIELD(sharedMemPerBlockOptin, MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
    FIELD(pageableMemoryAccessUsesHostPageTables, PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES),
    FIELD(directManagedMemAccessFromHost, DIRECT_MANAGED_MEM_ACCESS_FROM_HOST),
    FIELD(maxBlocksPerMultiProcessor, MAX_BLOCKS_PER_MULTIPROCESSOR),
    FIELD(accessPolicyMaxWindowSize, MAX_ACCESS_POLICY_WINDOW_SIZE),
    FIELD(reservedSharedMemPerBlock, RESERVED_SHARED_MEMORY_PER_BLOCK),
    FIELD(hostRegisterSupported, HOST_REGISTER_SUPPORTED),
    FIELD(sparseCudaArraySupported, SPARSE_CUDA_ARRAY_SUPPORTED),
    FIELD(hostRegisterReadOnlySupported, READ_ONLY_HOST_REGISTER_SUPPORTED),
    FIELD(timelineSemaphoreInteropSupported, TIMELINE_SEMAPHORE_INTEROP_SUPPORTED),
    FIELD(memoryPoolsSupported, MEMORY_POOLS_SUPPORTED),
    ZEROS(6), /* RDMA, sharing between processes, and deferred arrays */
    FIELD(clusterLaunch, CLUSTER_LAUNCH),
};

static void store(char *at, size_t size_bytes, int value)
{
    size_t wide = value;
    memcpy(at, size_bytes == sizeof wide ? (void *)&wide : (void *)&value, size_bytes);
}

cudaError_t properties_fill(void *out, int device, int cuda_major)
{
    REQUIRE(out);
    struct cudaDeviceProp *head = out; /* the layouts agree as far as totalGlobalMem */
    memset(out, 0, cuda_major == 12 ? SIZE_IN_CUDA_12_BYTES : sizeof *head);
    TRY(DRIVER_GLOBAL(cuDeviceGetName(head->name, sizeof head->name, device)));
    TRY(runtime_result(cuDeviceGetUuid_v2(&head->uuid, device)));
    TRY(runtime_result(cuDeviceTotalMem_v2(&head->totalGlobalMem, device)));

    size_t end_in_12 = offsetof(struct cudaDeviceProp, sharedMemPerBlock);
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        size_t size_bytes = fields[i].size_bytes;
        size_t align_bytes = fields[i].attribute ? size_bytes : sizeof(int);
        ptrdiff_t offset_in_12 = ALIGN_UP(end_in_12, align_bytes);
        end_in_12 = offset_in_12 + size_bytes;
        ptrdiff_t offset = cuda_major == 12 ? offset_in_12 : fields[i].offset_in_13;
        if (offset == NO_OFFSET || !fields[i].attribute)
            continue;
        int value;
        TRY(runtime_result(cuDeviceGetAttribute(&value, fields[i].attribute, device)));
        store((char *)out + offset, size_bytes, value);
    }
    return cudaSuccess;
}
