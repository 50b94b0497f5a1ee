// host_calls SCENE [NUMBER]: calls whose meaning warpsan must keep. Each scene checks its results.
#include "scenes.h"

#include <cuda.h>
#include <dlfcn.h>

#define DRIVER(call) REQUIRE((call) == CUDA_SUCCESS)

const size_t MIB = 1 << 20;

__global__ void put(int *values, int index)
{
    values[index] = 1; // PUT
}

// Its twin looks a pointer up, so stream-ordered frees behind it are delayed.
__global__ void hold(int *const *table, const volatile int *go)
{
    while (!*go)
        continue;
    *table[0] = 1;
}

template <class T> static T *pinned(size_t count)
{
    T *p;
    CHECK(cudaMallocHost(&p, count * sizeof(T)));
    return (T *)memset(p, 0, count * sizeof(T));
}

template <class Kernel> static CUfunction function_of(Kernel kernel)
{
    CUfunction function;
    CHECK(cudaGetFuncBySymbol(&function, (void *)kernel));
    return function;
}

static CUmemoryPool new_pool(size_t most_bytes)
{
    CUmemPoolProps properties = {CU_MEM_ALLOCATION_TYPE_PINNED};
    properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    properties.maxSize = most_bytes;
    CUmemoryPool pool;
    DRIVER(cuMemPoolCreate(&pool, &properties));
    return pool;
}

// ---- Contexts ----

// All work goes into a stream of the first context, while none and then another is current.
static void stream_context(int excess)
{
    CUstream stream = new_stream();
    CUcontext first, other;
    cudaKernel_t kernel;
    CHECK(cudaGetKernel(&kernel, put));
    DRIVER(cuCtxGetCurrent(&first));
    DRIVER(cuCtxCreate(&other, NULL, 0, 0));
    DRIVER(cuCtxPopCurrent(&other));
    for (CUcontext current : {(CUcontext)NULL, other}) {
        CUdeviceptr p;
        int index = 3 + excess, seen[4];
        void *arguments[] = {&p, &index};
        auto launch = [&] { DRIVER(cuLaunchKernel((CUfunction)kernel, 1, 1, 1, 1, 1, 1, 0, stream, arguments, NULL)); };
        DRIVER(cuCtxSetCurrent(current));
        DRIVER(cuMemAllocAsync(&p, sizeof seen, stream));
        DRIVER(cuMemsetD32Async(p, 0, 4, stream));
        launch();
        DRIVER(cuCtxSetCurrent(first));
        CUgraphExec exec = instantiate(capture(stream, launch));
        DRIVER(cuCtxSetCurrent(current));
        DRIVER(cuGraphLaunch(exec, stream));
        DRIVER(cuMemcpyDtoHAsync(seen, p, sizeof seen, stream));
        DRIVER(cuMemFreeAsync(p, stream));
        DRIVER(cuStreamSynchronize(stream));
        CUcontext after;
        DRIVER(cuCtxGetCurrent(&after));
        REQUIRE(after == current && seen[3] == !excess);
    }
}

// None of these calls waits for the device, so this thread lives to end the kernel.
static void no_waits(int)
{
    cudaStream_t busy = new_stream(), other = new_stream();
    int *target = dev_zeros<int>(1), **table = dev_copy(&target, 1), *go = pinned<int>(1);
    void *quarantined, *plain = dev_zeros<int>(1), *pooled, *idle, *never;
    CUmemoryPool full = new_pool(32 * MIB);
    CUdeviceptr whole;
    CHECK(cudaMallocManaged(&quarantined, 100));
    CHECK(cudaFree(quarantined));
    CHECK(cudaMallocAsync(&pooled, 100, busy));
    CHECK(cudaMallocAsync(&idle, 100, other));
    DRIVER(cuMemAllocFromPoolAsync(&whole, 32 * MIB, full, busy));
    SYNC();
    hold<<<1, 1, 0, busy>>>(table, go);

    CHECK(cudaFreeAsync(pooled, busy));
    CHECK(cudaFreeAsync(plain, busy));
    REQUIRE(cudaMalloc(&never, MIB << 19) == cudaErrorMemoryAllocation);
    REQUIRE(cudaMallocAsync(&never, MIB << 19, other) == cudaErrorMemoryAllocation);
    cudaGetLastError();
    CHECK(cudaFree(idle));
    DRIVER(cuMemFreeAsync(whole, busy));
    DRIVER(cuMemAllocFromPoolAsync(&whole, 32 * MIB, full, busy));
    CUcontext primary;
    DRIVER(cuDevicePrimaryCtxRetain(&primary, 0));
    DRIVER(cuDevicePrimaryCtxRelease(0));

    *(volatile int *)go = 1;
    SYNC();
    REQUIRE(dev_read(target) == 1);
}

// ---- Two devices, without peer access ----

static void peers(int)
{
    enum { N = 64, BYTES = N * sizeof(int), ROW = BYTES / 4 };
    CHECK(cudaSetDevice(1));
    int *far = dev_iota<int>(N);
    CHECK(cudaSetDevice(0));
    int *near = dev_zeros<int>(N);
    cudaStream_t s = new_stream();
    auto expect_copied = [&] {
        SYNC();
        REQUIRE(dev_read(near + N - 1) == N - 1);
        CHECK(cudaMemset(near, 0, BYTES));
        SYNC();
    };
    REQUIRE(dev_read(far + 5) == 5);
    for (cudaMemcpyKind kind : {cudaMemcpyDeviceToDevice, cudaMemcpyDefault}) {
        CHECK(cudaMemcpy(near, far, BYTES, kind));
        expect_copied();
        CHECK(cudaMemcpyAsync(near, far, BYTES, kind, s));
        expect_copied();
        CHECK(cudaMemcpy2DAsync(near, ROW, far, ROW, ROW, 4, kind, s));
        expect_copied();
    }
    cudaMemcpy3DParms box = {};
    box.srcPtr = {far, ROW, ROW, 2};
    box.dstPtr = {near, ROW, ROW, 2};
    box.extent = {ROW, 2, 2};
    box.kind = cudaMemcpyDefault;
    CHECK(cudaMemcpy3D(&box));
    expect_copied();
    CUdeviceptr to = (CUdeviceptr)near, from = (CUdeviceptr)far;
    CUmemcpyAttributes how = {CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
    size_t size_bytes = BYTES, first = 0;
    DRIVER(cuMemcpyBatchAsync(&to, &from, &size_bytes, 1, &how, &first, 1, s));
    expect_copied();

    cudaGraph_t graph = capture(s, [&] { CHECK(cudaMemcpyAsync(near, far, BYTES, cudaMemcpyDefault, s)); });
    CHECK(cudaGraphLaunch(instantiate(graph), s));
    expect_copied();

    CHECK(cudaSetDevice(1));
    cudaGraphNode_t node;
    CHECK(cudaGraphCreate(&graph, 0));
    CHECK(cudaGraphAddMemcpyNode(&node, graph, NULL, 0, &box));
    CHECK(cudaGraphLaunch(instantiate(graph), 0));
    expect_copied();
}

// What warpsan's own buffers are to the driver: only a copy between peers reaches them from afar.
static void own_mapping(int)
{
    CUmemAllocationProp properties = {CU_MEM_ALLOCATION_TYPE_PINNED};
    properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, 1};
    CUmemAccessDesc grant = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUmemGenericAllocationHandle handle;
    CUdeviceptr far;
    int *near = dev_zeros<int>(1);
    DRIVER(cuMemAddressReserve(&far, 2 * MIB, 0, 0, 0));
    DRIVER(cuMemCreate(&handle, 2 * MIB, &properties, 0));
    DRIVER(cuMemMap(far, 2 * MIB, 0, handle, 0));
    DRIVER(cuMemSetAccess(far, 2 * MIB, &grant, 1));
    REQUIRE(cudaMemcpy(near, (void *)far, 4, cudaMemcpyDeviceToDevice) == cudaErrorInvalidValue);
    REQUIRE(cudaMemset((void *)far, 0, 4) == cudaErrorInvalidValue);
    CHECK(cudaMemcpyPeer(near, 0, (void *)far, 1, 4));
}

// ---- Copies that miss their buffer ----

// Each misses a buffer of 800 bytes, which has a live and a freed neighbour.
static void misses(int)
{
    char host[1024], *first = dev_zeros<char>(800), *freed = dev_zeros<char>(100), *p = dev_zeros<char>(800);
    char *managed, *pooled, *large = dev_zeros<char>(4 * MIB);
    dev_zeros<char>(100);
    CHECK(cudaFree(freed));
    CHECK(cudaMallocManaged(&managed, 800));
    CHECK(cudaMallocAsync(&pooled, 800, 0));
    cudaMemcpy(host, first - 8, 808, cudaMemcpyDeviceToHost);
    cudaMemcpy(p - 8, host, 808, cudaMemcpyHostToDevice);
    cudaMemset(p - 8, 0, 8);
    cudaMemsetAsync(p + 808, 0, 8);
    cudaMemcpy2D(p - 8, 80, host, 80, 80, 10, cudaMemcpyHostToDevice);
    cudaMemset2D(p - 8, 80, 0, 80, 10);
    cudaMemcpy(host, managed - 8, 808, cudaMemcpyDefault);
    cudaMemsetAsync(pooled - 8, 0, 808);
    cudaMemset(large - 3 * MIB / 2, 0, 2 * MIB);
    cudaMemset(large + 5 * MIB + 8, 0, 8);
}

// ---- Flags ----

__global__ void raise_flag(int *flag) { *flag = 1; }

__global__ void await_flag(const volatile int *flag)
{
    while (!*flag)
        continue;
}

// A buffer is used in one stream and freed in another, and only a flag orders the two.
static void flags(int way)
{
    enum { NO_FLAG, SET_BY_COPY, SET_BY_PLAIN_STORE, POLLED_BY_COPY, POLLED_IN_GRAPH };
    cudaStream_t user = new_stream(), freer = new_stream();
    int *p, *on_host = pinned<int>(1), *on_device = dev_zeros<int>(1), *one = dev_iota<int>(2) + 1;
    cudaGraphExec_t poll = instantiate(capture(freer, [&] { await_flag<<<1, 1, 0, freer>>>(on_device); }));
    raise_flag<<<1, 1>>>(one); // loads it, which may wait for the device
    CHECK(cudaMallocAsync(&p, 4, user));
    SYNC();
    put<<<1, 1, 0, user>>>(p, 0);
    if (way == SET_BY_COPY)
        CHECK(cudaMemcpyAsync(on_host, one, 4, cudaMemcpyDeviceToHost, user));
    else if (way != NO_FLAG)
        raise_flag<<<1, 1, 0, user>>>(way == SET_BY_PLAIN_STORE ? on_host : on_device);
    if (way == POLLED_IN_GRAPH)
        CHECK(cudaGraphLaunch(poll, freer));
    while (way == POLLED_BY_COPY && !dev_read(on_device))
        continue;
    while ((way == SET_BY_COPY || way == SET_BY_PLAIN_STORE) && !*(volatile int *)on_host)
        continue;
    CHECK(cudaFreeAsync(p, freer));
    SYNC();
}

// ---- Answers, which the test compares with those of a run without warpsan ----

static void print_pool(CUmemoryPool pool, const char *when)
{
    printf("%s:", when);
    for (int which = CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT; which <= CU_MEMPOOL_ATTR_USED_MEM_HIGH; which++) {
        cuuint64_t bytes;
        DRIVER(cuMemPoolGetAttribute(pool, (CUmemPool_attribute)which, &bytes));
        printf(" %zu", (size_t)bytes);
    }
    puts("");
}

static void pool_figures(int)
{
    int *target = dev_zeros<int>(1), **table = dev_copy(&target, 1), *go = dev_iota<int>(2) + 1;
    for (size_t most_bytes : {(size_t)0, 64 * MIB}) {
        CUmemoryPool pool = new_pool(most_bytes);
        CUdeviceptr halves[2];
        for (CUdeviceptr &half : halves) {
            DRIVER(cuMemAllocFromPoolAsync(&half, 32 * MIB, pool, 0));
            print_pool(pool, "allocated");
        }
        hold<<<1, 1>>>(table, go);
        for (CUdeviceptr half : halves)
            DRIVER(cuMemFreeAsync(half, 0));
        SYNC();
        print_pool(pool, "freed");
    }
}

// Addresses are shown relative to the one asked about.
static void print_pointer(const char *name, void *pointer)
{
    CUdeviceptr p = (CUdeviceptr)pointer, base = p;
    printf("%s:", name);
    for (CUpointer_attribute which :
         {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_POINTER, CU_POINTER_ATTRIBUTE_HOST_POINTER,
          CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, CU_POINTER_ATTRIBUTE_IS_MANAGED, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
          CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
          CU_POINTER_ATTRIBUTE_RANGE_SIZE, CU_POINTER_ATTRIBUTE_MAPPED, CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES,
          CU_POINTER_ATTRIBUTE_ACCESS_FLAGS, CU_POINTER_ATTRIBUTE_IS_HW_DECOMPRESS_CAPABLE}) {
        long long answers[2] = {};
        void *second = &answers[1];
        int alone = cuPointerGetAttribute(answers, which, p), listed = cuPointerGetAttributes(1, &which, &second, p);
        for (long long &answer : answers)
            answer = answer >> 32 ? answer - p + 1000000 : answer;
        printf(" [%d: %d %lld, %d %lld]", which, alone, answers[0], listed, answers[1]);
    }
    size_t size_bytes = 0;
    int range = cuMemGetAddressRange(&base, &size_bytes, p);
    printf(" range %d %lld %zu", range, range ? 0 : (long long)(p - base), size_bytes);
    unsigned long long access = 0;
    CUmemLocation here = {CU_MEM_LOCATION_TYPE_DEVICE, 0};
    CUmemGenericAllocationHandle handle;
    printf(" access %d", cuMemGetAccess(&access, &here, p));
    printf(" %llu handle %d", access, cuMemRetainAllocationHandle(&handle, pointer));
    printf(" host %d\n", cuMemHostGetDevicePointer(&base, pointer, 0));
}

static void pointers(int)
{
    const size_t size_bytes = 1000, large_bytes = 5 * MIB + 8;
    char *small = dev_zeros<char>(size_bytes), *large = dev_zeros<char>(large_bytes), *host = pinned<char>(size_bytes), *managed;
    CHECK(cudaMallocManaged(&managed, size_bytes));
    print_pointer("small", small + 8);
    print_pointer("small, at its end", small + size_bytes);
    print_pointer("large", large + large_bytes - 1);
    print_pointer("large, at its end", large + large_bytes);
    print_pointer("managed", managed + 8);
    print_pointer("pinned", host + 8);
    unsigned yes = 1;
    DRIVER(cuPointerSetAttribute(&yes, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, (CUdeviceptr)small));
    print_pointer("small, with synchronous copies", small);
    CHECK(cudaFree(small));
    CHECK(cudaFree(managed));
    CHECK(cudaFreeHost(host));
    print_pointer("small, freed", small);
    print_pointer("managed, freed", managed);
    print_pointer("pinned, freed", host);
}

// ---- With newer_driver.c ----

template <class Function> static Function *look_up(const char *name, int version)
{
    void *function;
    DRIVER(cuGetProcAddress(name, &function, version, 0, NULL));
    return (Function *)function;
}

// Of two launches that would be proved, the second follows something that warpsan does not know.
static void novelty(int what)
{
    enum { LOOK_UP, CALL, LAUNCH_ATTRIBUTE, FUNCTION_ATTRIBUTE, NODE_ATTRIBUTE, CALL_BY_DLSYM };
    int *p = dev_zeros<int>(1), index = 0;
    void *arguments[] = {&p, &index};
    auto call = look_up<CUresult(double *, int, float, int, int, int, int, int, int, int)>("cuMemFree", 99999);
    CUlaunchAttribute attribute = {};
    CUlaunchConfig config = {1, 1, 1, 1, 1, 1, 0, new_stream(), &attribute, 1};
    auto launch = [&] { DRIVER(cuLaunchKernelEx(&config, function_of(put), arguments, NULL)); };
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY);
    auto exported = (CUresult(*)(int *))dlsym(driver, "cuNovelty");
    auto known = (CUresult(*)(int *))dlsym(driver, "cuDeviceGetCount");
    int answer;
    REQUIRE(known(&answer) == CUDA_SUCCESS && !dlsym(driver, "cuNothing") && dlerror());
    launch();
    if (what == CALL_BY_DLSYM)
        REQUIRE(exported(&answer) == CUDA_SUCCESS && answer == 7);
    double sum;
    if (what == CALL)
        REQUIRE(call(&sum, 1, 0.5f, 2, 4, 8, 16, 32, 64, 128) == CUDA_SUCCESS && sum == 255.5);
    if (what == LAUNCH_ATTRIBUTE || what == NODE_ATTRIBUTE)
        attribute.id = (CUlaunchAttributeID)31;
    if (what == FUNCTION_ATTRIBUTE)
        DRIVER(cuFuncSetAttribute(function_of(put), (CUfunction_attribute)31, 1));
    if (what == NODE_ATTRIBUTE)
        CHECK(cudaGraphLaunch(instantiate(capture(config.hStream, launch)), 0));
    else
        launch();
    SYNC();
}

static void newer_copy(int excess)
{
    auto copy = look_up<CUresult(void *, void *, size_t, CUmemcpyAttributes *, CUstream)>("cuMemcpyWithAttributesAsync", 13020);
    CUmemcpyAttributes how = {CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
    int *to = dev_zeros<int>(4), *from = dev_iota<int>(8);
    CUresult result = copy(to, from, 16 + excess, &how, new_stream());
    SYNC();
    REQUIRE(excess ? result == CUDA_ERROR_INVALID_VALUE : dev_read(to + 3) == 3);
}

int main(int argc, char **argv)
{
    return play(argc, argv,
                {{"stream-context", stream_context},
                 {"no-waits", no_waits},
                 {"peers", peers},
                 {"own-mapping", own_mapping},
                 {"misses", misses},
                 {"flags", flags},
                 {"pool-figures", pool_figures},
                 {"pointers", pointers},
                 {"novelty", novelty},
                 {"newer-copy", newer_copy}});
}
