/* Memory in the CPU driver. */
#include "cpu/rig.h"

#include <string.h>
#include <sys/mman.h>

static const CUmemAllocationProp on_device = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                              .location = {CU_MEM_LOCATION_TYPE_DEVICE}};

static void map(CUdeviceptr address, CUmemGenericAllocationHandle handle, CUmemAccess_flags access)
{
    WORKS(cuMemMap(address, GRANULE, 0, handle, 0));
    WORKS(cuMemSetAccess(address, GRANULE, &(CUmemAccessDesc){on_device.location, access}, 1));
}

TEST(a_small_overrun_goes_unnoticed_as_on_a_gpu)
{
    WORKS(launch(rig_add, new_word(0) + 4, 1, NULL));
    WORKS(cuCtxSynchronize());
}

TEST(a_kernel_cannot_reach_plain_host_memory_and_its_fault_sticks)
{
    unsigned on_stack = 5;
    CUdeviceptr address;
    WORKS(launch(rig_add, address_of(&on_stack), 1, NULL));
    FAILS(cuCtxSynchronize(), ILLEGAL_ADDRESS);
    FAILS(cuMemAlloc_v2(&address, 4), ILLEGAL_ADDRESS);
    assert_int_equal(on_stack, 5);
}

TEST(bad_copies_and_memsets_fail_and_do_not_stick)
{
    char host[8];
    CUdeviceptr word = new_word(9);
    void *forbidden = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    FAILS(cuMemcpyDtoH_v2(host, word, 5), INVALID_VALUE);
    FAILS(cuMemcpyDtoH_v2(host, word, SIZE_MAX), INVALID_VALUE);
    FAILS(cuMemcpyDtoH_v2(forbidden, word, 4), INVALID_VALUE);
    FAILS(cuMemcpyHtoD_v2(word, forbidden, 4), INVALID_VALUE);
    FAILS(cuMemcpyHtoD_v2(address_of(host), host, 4), INVALID_VALUE);
    FAILS(cuMemsetD8_v2(word + 1, 0, 4), INVALID_VALUE);
    FAILS(cuMemsetD32_v2(word, 0, SIZE_MAX / 4 + 2), INVALID_VALUE);
    FAILS(cuMemHostRegister_v2(forbidden, SIZE_MAX, 0), INVALID_VALUE);
    assert_int_equal(read_word(word), 9);
}

TEST(bad_frees_fail)
{
    CUdeviceptr word = new_word(0), seed;
    WORKS(cuModuleGetGlobal_v2(&seed, NULL, rig_module, "seed"));
    FAILS(cuMemFree_v2(seed), INVALID_VALUE);
    FAILS(cuMemFree_v2(word + 1), INVALID_VALUE);
    FAILS(cuMemFreeHost(pointer_at(word)), INVALID_VALUE);
    WORKS(cuMemFree_v2(word));
    FAILS(cuMemFree_v2(word), INVALID_VALUE);
    FAILS(cuMemAlloc_v2(&word, SIZE_MAX), OUT_OF_MEMORY);
}

TEST(a_box_is_copied_between_pitches)
{
    unsigned char from[2][3][4], to[2][2][2];
    for (size_t i = 0; i < sizeof from; i++)
        ((unsigned char *)from)[i] = i;
    CUdeviceptr device;
    WORKS(cuMemAlloc_v2(&device, sizeof from));
    WORKS(cuMemcpyHtoD_v2(device, from, sizeof from));
    CUDA_MEMCPY3D copy = {
        .srcMemoryType = CU_MEMORYTYPE_DEVICE,
        .srcDevice = device,
        .srcXInBytes = 2,
        .srcY = 1,
        .srcPitch = 4,
        .srcHeight = 3,
        .dstMemoryType = CU_MEMORYTYPE_HOST,
        .dstHost = to,
        .dstPitch = 2,
        .dstHeight = 2,
        .WidthInBytes = 2,
        .Height = 2,
        .Depth = 2,
    };
    WORKS(cuMemcpy3D_v2(&copy));
    assert_memory_equal(to, ((unsigned char[]){6, 7, 10, 11, 18, 19, 22, 23}), sizeof to);
    copy.srcXInBytes++;
    FAILS(cuMemcpy3D_v2(&copy), INVALID_VALUE);
}

TEST(registered_memory_is_visible_until_it_is_unregistered)
{
    static unsigned word;
    WORKS(cuMemHostRegister_v2(&word, sizeof word, 0));
    FAILS(cuMemHostRegister_v2(&word, 1, 0), HOST_MEMORY_ALREADY_REGISTERED);
    WORKS(launch(rig_add, address_of(&word), 2, NULL));
    WORKS(cuMemHostUnregister(&word));
    WORKS(launch(rig_add, address_of(&word), 2, NULL));
    FAILS(cuCtxSynchronize(), ILLEGAL_ADDRESS);
    assert_int_equal(word, 2);
}

TEST(an_interior_pointer_tells_its_allocation)
{
    CUdeviceptr managed, base;
    size_t size;
    unsigned is_managed;
    WORKS(cuMemAllocManaged(&managed, 1000, CU_MEM_ATTACH_GLOBAL));
    WORKS(cuMemGetAddressRange_v2(&base, &size, managed + 999));
    assert_true(base == managed && size == 1000);
    WORKS(cuPointerGetAttribute(&is_managed, CU_POINTER_ATTRIBUTE_IS_MANAGED, managed + 1));
    assert_true(is_managed);
    FAILS(cuMemGetAddressRange_v2(&base, &size, managed + 1000), NOT_FOUND);
}

TEST(physical_memory_keeps_its_contents_from_one_address_to_the_next)
{
    const size_t size = 1ULL << 40;
    CUdeviceptr first;
    CUmemGenericAllocationHandle handle;
    WORKS(cuMemAddressReserve(&first, size, 0, 0, 0));
    CUdeviceptr last = first + size - GRANULE;
    WORKS(cuMemCreate(&handle, GRANULE, &on_device, 0));
    map(first, handle, CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
    FAILS(cuMemMap(first, GRANULE, 0, handle, 0), INVALID_VALUE);
    FAILS(cuMemMap(last + GRANULE, GRANULE, 0, handle, 0), INVALID_VALUE);
    WORKS(launch(rig_add, first + 8, 42, NULL));
    WORKS(cuCtxSynchronize());
    WORKS(cuMemUnmap(first, GRANULE));

    map(last, handle, CU_MEM_ACCESS_FLAGS_PROT_READ);
    WORKS(cuMemRelease(handle));
    assert_int_equal(read_word(last + 8), 42);
    FAILS(cuMemsetD8_v2(last, 0, 1), INVALID_VALUE);
    WORKS(launch(rig_add, first + 8, 1, NULL));
    FAILS(cuCtxSynchronize(), ILLEGAL_ADDRESS);
    FAILS(cuMemAddressFree(first, size), INVALID_VALUE);
    WORKS(cuMemUnmap(last, GRANULE));
    WORKS(cuMemAddressFree(first, size));

    WORKS(cuMemAddressReserve(&last, GRANULE, 0, first + GRANULE, 0));
    assert_int_equal(last, first + GRANULE);
}

TEST(unmapping_under_a_running_kernel_faults_only_the_kernel)
{
    CUdeviceptr address;
    CUmemGenericAllocationHandle handle;
    WORKS(cuMemAddressReserve(&address, GRANULE, 0, 0, 0));
    WORKS(cuMemCreate(&handle, GRANULE, &on_device, 0));
    map(address, handle, CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
    WORKS(launch(rig_await, address, 1, NULL));
    WORKS(cuMemUnmap(address, GRANULE));
    WORKS(cuMemRelease(handle));
    FAILS(cuCtxSynchronize(), ILLEGAL_ADDRESS);
}

TEST(a_pool_counts_and_limits_its_memory)
{
    CUmemoryPool pool;
    CUdeviceptr address, second;
    uint64_t used;
    WORKS(cuMemPoolCreate(&pool, &(CUmemPoolProps){.location = on_device.location, .maxSize = 99}));
    WORKS(cuMemAllocFromPoolAsync(&address, 60, pool, NULL));
    FAILS(cuMemAllocFromPoolAsync(&second, 60, pool, NULL), OUT_OF_MEMORY);
    WORKS(cuMemPoolGetAttribute(pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT, &used));
    assert_int_equal(used, 60);
    WORKS(cuMemPoolDestroy(pool));
    WORKS(cuMemFreeAsync(address, NULL));
    FAILS(cuMemFreeAsync(address, NULL), INVALID_VALUE);
}

TEST(a_reset_frees_memory_and_clears_a_fault)
{
    CUcontext primary;
    unsigned long long before, after;
    WORKS(cuDevicePrimaryCtxRetain(&primary, 1));
    WORKS(cuCtxPushCurrent_v2(primary));
    WORKS(cuCtxGetId(NULL, &before));
    CUdeviceptr word = new_word(0);
    CUmodule module;
    CUfunction add;
    WORKS(cuModuleLoadData(&module, rig_ptx));
    WORKS(cuModuleGetFunction(&add, module, "add"));
    FAILS(launch(rig_add, word, 1, NULL), INVALID_HANDLE);
    WORKS(launch(add, word + 1, 1, NULL));
    FAILS(cuCtxSynchronize(), MISALIGNED_ADDRESS);

    WORKS(cuDevicePrimaryCtxReset_v2(1));
    WORKS(cuCtxGetId(NULL, &after));
    assert_int_not_equal(before, after);
    FAILS(cuMemFree_v2(word), INVALID_VALUE);
    FAILS(launch(add, word, 1, NULL), INVALID_HANDLE);
    WORKS(cuCtxPopCurrent_v2(NULL));
    WORKS(cuDevicePrimaryCtxRelease_v2(1));
}

int test_memory(void)
{
    const struct CMUnitTest tests[] = {
        IN_CONTEXT(a_small_overrun_goes_unnoticed_as_on_a_gpu),
        IN_CONTEXT(a_kernel_cannot_reach_plain_host_memory_and_its_fault_sticks),
        IN_CONTEXT(bad_copies_and_memsets_fail_and_do_not_stick),
        IN_CONTEXT(bad_frees_fail),
        IN_CONTEXT(a_box_is_copied_between_pitches),
        IN_CONTEXT(registered_memory_is_visible_until_it_is_unregistered),
        IN_CONTEXT(an_interior_pointer_tells_its_allocation),
        IN_CONTEXT(physical_memory_keeps_its_contents_from_one_address_to_the_next),
        IN_CONTEXT(unmapping_under_a_running_kernel_faults_only_the_kernel),
        IN_CONTEXT(a_pool_counts_and_limits_its_memory),
        IN_CONTEXT(a_reset_frees_memory_and_clears_a_fault),
    };
    return cmocka_run_group_tests_name("memory", tests, NULL, NULL);
}
