// guarded SCENE [NUMBER]: built so that no kernel has usable PTX. The number is how far a kernel
// writes past its buffer, or else the scene says.
#include "case.h"

#include <map>
#include <string>
#include <vector>

#define REQUIRE(condition) case_require(condition, #condition, __FILE__, __LINE__, 1)

static long number;

__global__ void fill(int *out, long first, long end)
{
    for (long i = first + threadIdx.x; i < end; i += blockDim.x)
        out[i] = 7;
}

__global__ void touch(int *out)
{
    ++*out;
}

__global__ void copy(int *to, const int *from, long n)
{
    for (long i = threadIdx.x; i < n; i += blockDim.x)
        to[i] = from[i];
}

__global__ void fill_loaded(int *const *table, long n)
{
    (*table)[n - 1] = 7;
}

struct job {
    char tag;
    int *out, *unused;
    long n;
};

__global__ void fill_job(job j)
{
    j.out[j.n - 1] = 7;
}

static int *buffer(long n)
{
    int *p;
    CHECK(cudaMalloc(&p, n * sizeof *p)); // BUFFER
    return p;
}

static void overrun(long n)
{
    int *out = buffer(n);
    fill<<<1, 32>>>(out, n - 32, n + number); // OVERRUN
    SYNC();
    REQUIRE(dev_read(out + n - 1) == 7);
    CHECK(cudaFree(out));
}

static void no_wait()
{
    fill<<<1, 32>>>(buffer(100), 0, 100 + number);
}

static void wait_and_die()
{
    no_wait();
    SYNC();
    _Exit(0);
}

static void in_struct()
{
    fill_job<<<1, 1>>>(job{0, buffer(100), nullptr, 100 + number});
    SYNC();
}

static void loaded()
{
    int *out = buffer(100);
    fill_loaded<<<1, 1>>>(dev_copy(&out, 1), 100 + number);
    CHECK(cudaFree(out));
}

static void gap_to_gap()
{
    copy<<<1, 32>>>(buffer(128), buffer(128), 128 + number);
}

static void underrun()
{
    buffer(100);
    fill<<<1, 32>>>(buffer(120), -number, 120);
    SYNC();
}

// The overrun crosses several neighbours.
static void far()
{
    int *out = buffer(100);
    for (int i = 0; i < 8; i++)
        buffer(100);
    fill<<<1, 32>>>(out, 0, 100 + 1000 * number);
    SYNC();
}

static void two_suspects()
{
    int *out = buffer(100);
    copy<<<1, 32>>>(out, buffer(100), 100);
    SYNC();
    SYNC();
    fill<<<1, 32>>>(out, 0, 100 + number); // FIRST_SUSPECT
    touch<<<1, 1>>>(out);
    SYNC();
}

static void fault_then_more()
{
    int n = 1 << 19, *out = buffer(n), *other = buffer(1);
    fill<<<1, 32>>>(out, n - 32, n + number); // FAULT
    touch<<<1, 1>>>(other);
    cudaDeviceSynchronize();
}

template <class Allocate, class Free> static void with_memory(Allocate allocate, Free release)
{
    int *out;
    cudaStream_t stream;
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    CHECK(allocate((void **)&out, 400, stream));
    fill<<<1, 32, 0, stream>>>(out, 0, 100 + number);
    CHECK(release(out, stream));
    CHECK(cudaStreamSynchronize(stream));
    CHECK(cudaStreamQuery(stream));
}

static void pooled()
{
    with_memory([](void **p, size_t n, cudaStream_t s) { return cudaMallocAsync(p, n, s); },
                cudaFreeAsync);
}

static void managed()
{
    with_memory([](void **p, size_t n, cudaStream_t) { return cudaMallocManaged(p, n); },
                [](void *p, cudaStream_t) { return cudaFree(p); });
}

static void pinned()
{
    with_memory([](void **p, size_t n, cudaStream_t) { return cudaMallocHost(p, n); },
                [](void *p, cudaStream_t) { return cudaFreeHost(p); });
}

static void in_graph()
{
    int *out = buffer(100);
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    fill<<<1, 32, 0, stream>>>(out, 0, 100 + number);
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&exec, graph, 0));
    CHECK(cudaGraphLaunch(exec, stream));
    CHECK(cudaStreamSynchronize(stream));
}

// More buffers than one round of scans can hold.
static void many()
{
    std::vector<int *> all;
    for (int i = 0; i < 17000; i++)
        all.push_back(buffer(125));
    fill<<<1, 32>>>(all[0], 0, 125 + number);
}

// Neither kernel follows the freed pointer.
static void freed_argument()
{
    int *out = buffer(100), *freed = buffer(100);
    CHECK(cudaFree(freed));
    if (number)
        fill_job<<<1, 1>>>(job{0, out, freed, 100});
    else
        copy<<<1, 32>>>(out, freed, 0); // FREED
    SYNC();
}

static void freed_and_used()
{
    int *out = buffer(1), *freed = buffer(1 << 20);
    CHECK(cudaFree(freed));
    copy<<<1, 32>>>(out, freed, 1);
    touch<<<1, 1>>>(out);
    cudaDeviceSynchronize();
}

int main(int argc, char **argv)
{
    std::map<std::string, void (*)()> scenes = {{"small", [] { overrun(1000); }},
                                                {"multiple-of-512", [] { overrun(1024); }},
                                                {"large", [] { overrun(750000); }},
                                                {"multiple-of-2-mib", [] { overrun(1 << 19); }},
                                                {"no-wait", no_wait},
                                                {"wait-and-die", wait_and_die},
                                                {"in-struct", in_struct},
                                                {"loaded", loaded},
                                                {"gap-to-gap", gap_to_gap},
                                                {"underrun", underrun},
                                                {"far", far},
                                                {"two-suspects", two_suspects},
                                                {"fault-then-more", fault_then_more},
                                                {"pooled", pooled},
                                                {"managed", managed},
                                                {"pinned", pinned},
                                                {"in-graph", in_graph},
                                                {"many", many},
                                                {"freed-argument", freed_argument},
                                                {"freed-and-used", freed_and_used}};
    if (argc < 2 || !scenes.count(argv[1]))
        return 3;
    number = argc > 2 ? atol(argv[2]) : 0;
    scenes[argv[1]]();
    return 0;
}
