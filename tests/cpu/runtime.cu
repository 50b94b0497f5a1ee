// The CUDA runtime as a program sees it. With an argument, it does one thing for test_programs.py.
#include <cooperative_groups.h>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#define EXPECT(condition)                                                     \
    do {                                                                      \
        if (!(condition)) {                                                   \
            std::fprintf(stderr, "line %d: not so: %s\n", __LINE__, #condition); \
            std::exit(1);                                                     \
        }                                                                     \
    } while (0)
#define WORKS(call) EXPECT((call) == cudaSuccess)
#define FAILS(call, error) EXPECT((call) == (error) && cudaGetLastError() == (error))

__constant__ int factors[2] = {2, 3};
__device__ int product;
__managed__ int tally = 5;

__global__ void multiply() { product = factors[0] * factors[1]; }
__global__ void add(int *to, int n) { atomicAdd(to, n); }
__global__ void greet() { printf("from the kernel\n"); }
__global__ void give_up() { __trap(); }

__global__ void count_after_barrier(int *arrived, int *seen)
{
    atomicAdd(arrived, 1);
    cooperative_groups::this_grid().sync();
    atomicMin(seen, *arrived);
}

static void symbols()
{
    int seven = 7, result;
    size_t size;
    WORKS(cudaMemcpyToSymbol(factors, &seven, sizeof seven, sizeof seven));
    multiply<<<1, 1>>>();
    WORKS(cudaMemcpyFromSymbol(&result, product, sizeof result));
    EXPECT(result == 14);
    WORKS(cudaGetSymbolSize(&size, factors));
    EXPECT(size == sizeof factors);
    FAILS(cudaMemcpyToSymbol(factors, &seven, sizeof seven, sizeof factors), cudaErrorInvalidValue);
    FAILS(cudaGetSymbolSize(&size, seven), cudaErrorInvalidSymbol);

    add<<<2, 2>>>(&tally, 10);
    WORKS(cudaDeviceSynchronize());
    EXPECT(tally == 45);
}

static void last_error()
{
    add<<<1, 1025>>>(&tally, 1);
    WORKS(cudaDeviceSynchronize());
    EXPECT(cudaPeekAtLastError() == cudaErrorInvalidConfiguration);
    EXPECT(cudaGetLastError() == cudaErrorInvalidConfiguration);
    WORKS(cudaGetLastError());
    FAILS(cudaSetDevice(2), cudaErrorInvalidDevice);
    FAILS(cudaLaunchKernel((void *)last_error, 1, 1, nullptr), cudaErrorInvalidDeviceFunction);
    EXPECT(!std::strcmp(cudaGetErrorName(cudaErrorMemoryAllocation), "cudaErrorMemoryAllocation"));
    EXPECT(!std::strcmp(cudaGetErrorString(cudaErrorMemoryAllocation), "out of memory"));
}

static void properties()
{
    cudaDeviceProp device;
    WORKS(cudaGetDeviceProperties(&device, 1));
    EXPECT(device.major == 9 && device.minor == 0 && device.warpSize == 32);
    EXPECT(device.maxThreadsDim[2] == 64 && device.sharedMemPerBlock == 48 * 1024);
    EXPECT(device.pciBusID == 1 && device.sharedMemPerBlockOptin == 227 * 1024);
    EXPECT(device.cooperativeLaunch && device.clusterLaunch && !device.pageableMemoryAccess);

    cudaFuncAttributes kernel;
    int grid, block;
    WORKS(cudaFuncGetAttributes(&kernel, add));
    EXPECT(kernel.ptxVersion == 90 && kernel.maxThreadsPerBlock == 1024);
    WORKS(cudaOccupancyMaxPotentialBlockSize(&grid, &block, add));
    EXPECT(grid * block == device.multiProcessorCount * device.maxThreadsPerMultiProcessor);
}

static void second_device()
{
    int *there, result;
    cudaPointerAttributes where;
    WORKS(cudaSetDevice(1));
    WORKS(cudaMalloc(&there, sizeof *there));
    multiply<<<1, 1>>>();
    WORKS(cudaMemcpyFromSymbol(there, product, sizeof product, 0, cudaMemcpyDeviceToDevice));
    WORKS(cudaMemcpy(&result, there, sizeof result, cudaMemcpyDefault));
    EXPECT(result == 6);
    WORKS(cudaSetDevice(0));
    WORKS(cudaPointerGetAttributes(&where, there));
    EXPECT(where.type == cudaMemoryTypeDevice && where.device == 1);
    WORKS(cudaPointerGetAttributes(&where, &result));
    EXPECT(where.type == cudaMemoryTypeUnregistered);
    WORKS(cudaFree(there));
}

static void volumes()
{
    char host[2][2][3];
    cudaMemcpy3DParms copy = {};
    copy.extent = make_cudaExtent(3, 2, 2);
    copy.dstPtr = make_cudaPitchedPtr(host, 3, 3, 2);
    copy.kind = cudaMemcpyDeviceToHost;
    WORKS(cudaMalloc3D(&copy.srcPtr, copy.extent));
    WORKS(cudaMemset3D(copy.srcPtr, 'a', copy.extent));
    WORKS(cudaMemset3D(copy.srcPtr, 'b', make_cudaExtent(2, 1, 2)));
    WORKS(cudaMemcpy3D(&copy));
    EXPECT(!std::memcmp(host, "bbaaaabbaaaa", sizeof host));
    WORKS(cudaFree(copy.srcPtr.ptr));
}

static void graphs()
{
    int *to = &tally, n = 2, result = 0;
    void *arguments[] = {&to, &n};
    cudaKernelNodeParams kernel = {(void *)add, 3, 1, 0, arguments}, read_back;
    cudaGraph_t graph;
    cudaGraphNode_t first, second;
    cudaGraphExec_t exec;
    tally = 0;
    WORKS(cudaGraphCreate(&graph, 0));
    WORKS(cudaGraphAddKernelNode(&first, graph, nullptr, 0, &kernel));
    WORKS(cudaGraphAddMemcpyNode1D(&second, graph, &first, 1, &result, to, sizeof result,
                                   cudaMemcpyDeviceToHost));
    WORKS(cudaGraphKernelNodeGetParams(first, &read_back));
    EXPECT(read_back.func == (void *)add && *(int *)read_back.kernelParams[1] == 2);
    WORKS(cudaGraphInstantiate(&exec, graph, 0));
    WORKS(cudaGraphLaunch(exec, 0));
    WORKS(cudaStreamSynchronize(0));
    EXPECT(result == 6);
}

// The null stream can be captured only where it means the thread's own.
static void default_stream()
{
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
    cudaGraph_t graph;
    size_t nodes;
    WORKS(cudaStreamBeginCapture(0, cudaStreamCaptureModeGlobal));
    multiply<<<1, 1>>>();
    WORKS(cudaStreamEndCapture(cudaStreamPerThread, &graph));
    WORKS(cudaGraphGetNodes(graph, nullptr, &nodes));
    EXPECT(nodes == 1);
#else
    FAILS(cudaStreamBeginCapture(0, cudaStreamCaptureModeGlobal),
          cudaErrorStreamCaptureUnsupported);
#endif
}

static void cooperative_launch()
{
    int *arrived, *seen;
    WORKS(cudaMallocManaged(&arrived, 2 * sizeof *arrived));
    seen = arrived + 1;
    *arrived = 0;
    *seen = 1 << 30;
    void *arguments[] = {&arrived, &seen};
    WORKS(cudaLaunchCooperativeKernel(count_after_barrier, 5, 40, arguments));
    WORKS(cudaDeviceSynchronize());
    EXPECT(*seen == 200);
    WORKS(cudaFree(arrived));
}

static void fault_and_reset()
{
    void *memory;
    int result;
    give_up<<<1, 1>>>();
    WORKS(cudaGetLastError());
    FAILS(cudaDeviceSynchronize(), cudaErrorLaunchFailure);
    FAILS(cudaMalloc(&memory, 1), cudaErrorLaunchFailure);
    WORKS(cudaDeviceReset());
    multiply<<<1, 1>>>();
    WORKS(cudaMemcpyFromSymbol(&result, product, sizeof result));
    EXPECT(result == 6);
}

static void print()
{
    greet<<<1, 1>>>();
    std::puts("launched");
    WORKS(cudaDeviceSynchronize());
    std::puts("waited");
}

// Ignores the failure, as a careless program would.
static void share_event()
{
    cudaIpcEventHandle_t handle;
    cudaIpcGetEventHandle(&handle, nullptr);
    cudaIpcGetEventHandle(&handle, nullptr);
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        (std::strcmp(argv[1], "print") ? share_event : print)();
        return 0;
    }
    symbols();
    last_error();
    properties();
    second_device();
    volumes();
    graphs();
    default_stream();
    cooperative_launch();
    fault_and_reset();
}
