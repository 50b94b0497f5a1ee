// A bump allocator that describes its blocks, with warpsan.h or with NVTX.
// Usage: pools header|nvtx SCENE
#include "case.h"

#include <warpsan.h>
#if __has_include(<nvtx3/nvToolsExtMem.h>)
#include <nvtx3/nvToolsExtMem.h>
#define HAS_NVTX 1
#endif

enum { N = 64, POOL_BYTES = 1 << 16, SKIPPED = 77 };

static char *pool;
static size_t used;
static bool uses_nvtx;

#if HAS_NVTX
static nvtxMemHeapHandle_t heap;

template <class T> static T batch()
{
    T made = {NVTX_EXT_COMPATID_MEM, sizeof(T)};
    return made;
}

static void nvtx_start()
{
    nvtxMemVirtualRangeDesc_t range = {POOL_BYTES, pool};
    auto description = batch<nvtxMemHeapDesc_t>();
    description.usage = NVTX_MEM_HEAP_USAGE_TYPE_SUB_ALLOCATOR;
    description.type = NVTX_MEM_TYPE_VIRTUAL_ADDRESS;
    description.typeSpecificDescSize = sizeof range;
    description.typeSpecificDesc = &range;
    heap = nvtxMemHeapRegister(nullptr, &description);
}

static void nvtx_tell(int event, const void *block, size_t size_bytes)
{
    nvtxMemVirtualRangeDesc_t range = {size_bytes, block};
    nvtxMemRegionRef_t reference = {block};
    if (event == WARPSAN_POOL_ALLOCATED) {
        auto add = batch<nvtxMemRegionsRegisterBatch_t>();
        add.regionType = NVTX_MEM_TYPE_VIRTUAL_ADDRESS;
        add.heap = heap;
        add.regionCount = 1;
        add.regionDescElementSize = sizeof range;
        add.regionDescElements = &range;
        add.regionHandleElementsOut = &reference.handle;
        nvtxMemRegionsRegister(nullptr, &add);
        nvtxMemRegionNameDesc_t name = {
            NVTX_MEM_REGION_REF_TYPE_HANDLE, NVTX_MESSAGE_TYPE_ASCII, reference, {"weights"}};
        auto names = batch<nvtxMemRegionsNameBatch_t>();
        names.regionCount = 1;
        names.regionElementSize = sizeof name;
        names.regionElements = &name;
        nvtxMemRegionsName(nullptr, &names);
    } else if (event == WARPSAN_POOL_RESIZED) {
        nvtxMemRegionsResizeBatch_t resize = {
            NVTX_EXT_COMPATID_MEM, sizeof resize, NVTX_MEM_TYPE_VIRTUAL_ADDRESS, 1,
            sizeof range,          &range};
        nvtxMemRegionsResize(nullptr, &resize);
    } else if (event == WARPSAN_POOL_FREED) {
        nvtxMemRegionsUnregisterBatch_t remove = {
            NVTX_EXT_COMPATID_MEM, sizeof remove, NVTX_MEM_REGION_REF_TYPE_POINTER, 1,
            sizeof reference,      &reference};
        nvtxMemRegionsUnregister(nullptr, &remove);
    } else {
        nvtxMemHeapReset(nullptr, heap);
    }
}
#else
static void nvtx_start()
{
    exit(SKIPPED);
}

static void nvtx_tell(int, const void *, size_t)
{
}
#endif

static int *take(int count, size_t gap_bytes = 0)
{
    int *block = (int *)(pool + used);
    size_t size_bytes = count * sizeof(int);
    used += size_bytes + gap_bytes;
    uses_nvtx ? nvtx_tell(WARPSAN_POOL_ALLOCATED, block, size_bytes)
              : warpsan_pool_allocated(block, size_bytes);
    return block;
}

static void resize(int *block, int count)
{
    uses_nvtx ? nvtx_tell(WARPSAN_POOL_RESIZED, block, count * sizeof(int))
              : warpsan_pool_resized(block, count * sizeof(int));
}

static void give(int *block)
{
    uses_nvtx ? nvtx_tell(WARPSAN_POOL_FREED, block, 0) : warpsan_pool_freed(block);
}

static void reset()
{
    used = 0;
    uses_nvtx ? nvtx_tell(WARPSAN_POOL_RESET, nullptr, 0) : warpsan_pool_reset(pool, POOL_BYTES);
}

__global__ void fill(int *to, int first, int last)
{
    int i = first + (int)threadIdx.x;
    if (i <= last)
        to[i] = 7; // fill
}

__global__ void fill_through(int **table, int first)
{
    table[0][first + (int)threadIdx.x] = 7; // through
}

static cudaStream_t stream;

static void run(int *to, int first, int last)
{
    fill<<<1, 256, 0, stream>>>(to, first, last);
}

static int **table;

static void run_through(int *to, int first, int count)
{
    CHECK(cudaMemcpyAsync(table, &to, sizeof to, cudaMemcpyHostToDevice, stream));
    fill_through<<<1, count, 0, stream>>>(table, first);
}

template <class Work> static cudaGraphExec_t capture(Work work)
{
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    work();
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&exec, graph));
    return exec;
}

// A block of the capture is freed within it, and a smaller one takes its place.
static void replay_with_temporaries(int last)
{
    cudaGraphExec_t exec = capture([&] {
        size_t before = used;
        int *large = take(N);
        run(large, 0, last);
        give(large);
        used = before;
        int *small = take(N / 2);
        run(small, 0, N / 2 - 1);
        give(small);
    });
    CHECK(cudaGraphLaunch(exec, stream));
}

static void valid(int *a, int *b)
{
    run(a, 0, N - 1);
    run(b + 5, -5, N - 6);
    give(take(0)); // at the address of the next block
    int *c = take(N / 2, N * sizeof(int));
    resize(c, N);
    run(c, 0, N - 1);
    CHECK(cudaMemset(pool, 0, POOL_BYTES));
    reset();
    run(take(3 * N), 0, 3 * N - 1);
    replay_with_temporaries(N - 1);
}

static void stale_in_graph(int *a)
{
    cudaGraphExec_t exec = capture([&] { run(a, 0, N - 1); });
    CHECK(cudaGraphLaunch(exec, stream));
    give(a);
    CHECK(cudaGraphLaunch(exec, stream));
}

// Each launch must see the block as it was then, though the host is far ahead.
static void load_while_reusing()
{
    for (int round = 0; round < 50; round++) {
        int count = round % 2 ? N : N / 4;
        reset();
        run_through(take(count), 0, count);
    }
}

static void load_in_graph(int *a)
{
    run_through(a, 0, N);
    cudaGraphExec_t exec = capture([] { fill_through<<<1, N, 0, stream>>>(table, 0); });
    CHECK(cudaGraphLaunch(exec, stream));
}

// Another block of the same size has the input's address.
template <class Work> static void replay_after_reuse(Work work)
{
    cudaGraphExec_t exec = capture(work);
    reset();
    take(N);
    CHECK(cudaGraphLaunch(exec, stream));
}

static void reuse_on_other_stream(int *a, bool waits)
{
    cudaStream_t other;
    cudaEvent_t done;
    CHECK(cudaStreamCreate(&other));
    CHECK(cudaEventCreate(&done));
    run(a, 0, N - 1);
    CHECK(cudaEventRecord(done, stream));
    reset();
    int *reused = take(N / 2);
    if (waits)
        CHECK(cudaStreamWaitEvent(other, done));
    fill<<<1, N / 2, 0, other>>>(reused, 0, N / 2 - 1); // reuse
}

int main(int argc, char **argv)
{
    uses_nvtx = !strcmp(argv[1], "nvtx");
    CHECK(cudaMalloc(&pool, POOL_BYTES));
    CHECK(cudaMemset(pool, 0, POOL_BYTES));
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaMalloc(&table, sizeof *table));
    if (uses_nvtx)
        nvtx_start();
    int *a = take(N), *b = take(N, 256);
    auto is = [&](const char *scene) { return !strcmp(argv[2], scene); };
    if (is("valid"))
        valid(a, b);
    if (is("overrun"))
        run(a, 0, N), EXPECT(dev_read(b) == (warpsan_is_running() ? 0 : 7));
    if (is("overrun-then-reuse"))
        run(a, 0, N), reset(), take(N / 2);
    if (is("view-overrun"))
        run(b + 5, 0, N - 5);
    if (is("end-pointer"))
        run(a + N, -N, -1), EXPECT(dev_read(a) == 7);
    if (is("shrunk"))
        resize(a, N - 1), run(a, 0, N - 1);
    if (is("freed"))
        give(a), run(a, 0, 0);
    if (is("reset"))
        reset(), run(b, 0, 0);
    if (is("double-free"))
        give(a), give(a);
    if (is("inner-free"))
        give(a + 1);
    if (is("memset"))
        cudaMemset(a, 0, N * sizeof(int) + 1), cudaGetLastError();
    if (is("graph-overrun"))
        replay_with_temporaries(N);
    if (is("graph-stale"))
        stale_in_graph(a);
    if (is("graph-reused"))
        replay_after_reuse([&] { run(a, 0, N - 1); });
    if (is("graph-memset-reused"))
        replay_after_reuse([&] { CHECK(cudaMemsetAsync(a, 0, N * sizeof(int), stream)); });
    if (is("view-into-next"))
        run(a + 5, 0, N - 5);
    if (is("view-into-previous"))
        run(b + 5, -6, 0);
    if (is("one-based"))
        run(b - 1, 1, N), EXPECT(dev_read(b) == 7);
    if (is("loaded"))
        run_through(a + 1, -1, N), load_while_reusing();
    if (is("loaded-end"))
        run_through(a + N, -N, N), EXPECT(dev_read(a) == 7);
    if (is("loaded-overrun"))
        run_through(a, 0, N + 1), EXPECT(dev_read(b) == 0);
    if (is("loaded-freed"))
        give(b), run_through(b, 0, 1);
    if (is("loaded-in-graph"))
        load_in_graph(a);
    if (is("ordered-reuse") || is("unordered-reuse"))
        reuse_on_other_stream(a, is("ordered-reuse"));
    SYNC();
}
