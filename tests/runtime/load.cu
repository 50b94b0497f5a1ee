// load SCENE [NUMBER]: the runtime at its limits. Each scene checks its own results.
#include "case.h"

#include <map>
#include <random>
#include <string>
#include <thread>
#include <vector>

#define REQUIRE(condition) case_require(condition, #condition, __FILE__, __LINE__, 1)

static long number;

__global__ void store_through(int *const *table, int offset, int value)
{
    table[blockIdx.x * blockDim.x + threadIdx.x][offset] = value; // THROUGH
}

__global__ void store_all(int *out, long first)
{
    out[first + blockIdx.x * blockDim.x + threadIdx.x] = 1; // ALL
}

static int *buffer(size_t size_bytes)
{
    int *p;
    CHECK(cudaMalloc(&p, size_bytes));
    return p;
}

static void store_through_all(int *const *blocks, int count, int offset, int value)
{
    int **table = dev_copy(blocks, count);
    store_through<<<count / 32, 32>>>(table, offset, value);
    CHECK(cudaFree(table));
}

// `number` allocations, of which a tenth are live. At the end one block is overrun, and one that
// was freed long ago is used.
static void many_blocks()
{
    std::mt19937 random(1);
    std::vector<int *> live(number / 10);
    int *first = buffer(8);
    CHECK(cudaFree(first));
    for (long i = 0; i < number; i++) {
        int *&slot = live[i < (long)live.size() ? i : random() % live.size()];
        if (slot)
            CHECK(cudaFree(slot));
        slot = buffer(8 + random() % (16 << random() % 8));
        if ((i + 1) % (number / 2) == 0) {
            store_through_all(live.data(), live.size(), 1, i);
            REQUIRE(dev_read(live[random() % live.size()] + 1) == i);
        }
    }
    live[0] = buffer(4);
    live[1] = first;
    store_through_all(live.data(), 32, 1, 0);
}

// Allocates 3,072 buffers of `number` MiB around one that stays, and uses the last after its free.
// Prints how often addresses fell.
static void wrap()
{
    const size_t size_bytes = number << 20;
    int *kept = buffer(size_bytes), *before = kept, wraps = 0;
    store_all<<<1, 1>>>(kept, 0);
    for (int i = 0; i < 3072; i++) {
        int *p = buffer(size_bytes);
        REQUIRE(p + size_bytes / 4 < kept || kept + size_bytes / 4 < p);
        if (p < before) {
            std::vector<int *> table(32, p);
            store_through_all(table.data(), 32, size_bytes / 4 - 1, ++wraps);
            REQUIRE(dev_read(p + size_bytes / 4 - 1) == wraps);
        }
        CHECK(cudaFree(before = p));
    }
    REQUIRE(dev_read(kept) == 1);
    store_all<<<1, 1>>>(before, 0);
    printf("%d\n", wraps);
}

static void work_in_own_stream(int id)
{
    cudaStream_t stream;
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    for (int round = 0; round < 5; round++) {
        int n = 32 + id, *plain = buffer(n * 4), *pooled, **table, seen = 0;
        std::vector<int *> pointers(32, plain);
        CHECK(cudaMallocAsync(&pooled, n * 4, stream));
        CHECK(cudaMallocAsync(&table, 32 * sizeof *table, stream));
        CHECK(cudaMemcpyAsync(table, pointers.data(), 32 * sizeof *table, cudaMemcpyDefault, stream));
        store_all<<<1, n, 0, stream>>>(pooled, round == 4 ? number : 0);
        store_through<<<1, 1, 0, stream>>>(table, n - 1, id);
        CHECK(cudaMemcpyAsync(&seen, plain + n - 1, sizeof seen, cudaMemcpyDefault, stream));
        CHECK(cudaFreeAsync(pooled, stream));
        CHECK(cudaFreeAsync(table, stream));
        CHECK(cudaStreamSynchronize(stream));
        REQUIRE(seen == id);
        CHECK(cudaFree(plain));
    }
    CHECK(cudaStreamDestroy(stream));
}

// In its last round each thread writes `number` elements too far.
static void threads()
{
    std::vector<std::thread> all;
    for (int id = 0; id < 64; id++)
        all.emplace_back(work_in_own_stream, id);
    for (std::thread &thread : all)
        thread.join();
}

// Each thread of `number` blocks is out of bounds.
static void all_fault()
{
    int *out = dev_zeros<int>(1);
    store_all<<<number, 256>>>(out, 1);
    SYNC();
    REQUIRE(dev_read(out) == 0);
}

// Fills the device with ever smaller buffers. Returns their bytes.
static size_t fill_device(std::vector<void *> &all)
{
    size_t total_bytes = 0;
    for (size_t size_bytes = size_t(1) << 40; size_bytes >= 1 << 16; size_bytes /= 4) {
        void *p;
        cudaError_t error;
        while ((error = cudaMalloc(&p, size_bytes)) == cudaSuccess) {
            all.push_back(p);
            total_bytes += size_bytes;
        }
        REQUIRE(error == cudaErrorMemoryAllocation && cudaGetLastError() == error);
    }
    return total_bytes;
}

// With `number`, the first kernel that needs checks comes while the device is full. Prints the share
// of the free memory that the program got, in per cent.
static void exhaust()
{
    std::vector<int *> targets(32, dev_zeros<int>(2));
    int **table = dev_copy(targets.data(), 32);
    store_all<<<1, 1>>>(targets[0], 0);
    if (!number)
        store_through<<<1, 32>>>(table, 1, 0);
    void *p;
    REQUIRE(cudaMalloc(&p, SIZE_MAX) == cudaErrorMemoryAllocation && cudaGetLastError());
    size_t free_bytes, total_bytes;
    CHECK(cudaMemGetInfo(&free_bytes, &total_bytes));
    for (int round = 1; round <= 2; round++) {
        std::vector<void *> all;
        printf("%zu\n", 100 * fill_device(all) / free_bytes);
        store_through<<<1, 32>>>(table, 1, round);
        SYNC();
        REQUIRE(dev_read(targets[0] + 1) == round);
        for (void *block : all)
            CHECK(cudaFree(block));
    }
}

// Prints what the calls after a faulty kernel return.
static void after_error()
{
    int *out = dev_zeros<int>(1);
    store_all<<<1, 1>>>(out, 1);
    printf("%s ", cudaGetErrorName(cudaDeviceSynchronize()));
    printf("%s ", cudaGetErrorName(cudaMalloc(&out, 4)));
    printf("%s\n", cudaGetErrorName(cudaMemset(out, 0, 4)));
}

static void print_usage(cudaMemPool_t pool)
{
    uint64_t now, most;
    CHECK(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &now));
    CHECK(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemHigh, &most));
    printf("%lu/%lu ", now, most);
}

// Prints what the pool has in use, now and at most.
static void pool_usage()
{
    cudaMemPool_t pool;
    int *a, *b;
    CHECK(cudaDeviceGetDefaultMemPool(&pool, 0));
    CHECK(cudaMallocAsync(&a, 1001, 0));
    CHECK(cudaMallocAsync(&b, 8192, 0));
    print_usage(pool);
    std::vector<int *> targets(32, b);
    store_through<<<1, 32>>>(dev_copy(targets.data(), 32), 0, 0);
    CHECK(cudaFreeAsync(b, 0));
    print_usage(pool);
    SYNC();
    CHECK(cudaFreeAsync(a, 0));
    print_usage(pool);
}

__global__ void give_up()
{
    __trap();
}

static void ignored_trap()
{
    give_up<<<1, 1>>>();
    cudaDeviceSynchronize();
}

// Four launches of one kernel, of which the third is at fault, and one of another, which is too.
static void filtered()
{
    std::vector<int *> targets(32, dev_zeros<int>(1));
    for (int i = 0; i < 4; i++)
        store_all<<<1, 1>>>(targets[0], i == 2);
    store_through_all(targets.data(), 32, 1, 0);
}

// Prints the least distance from one buffer's end to the next one's start.
static void spacing()
{
    std::map<char *, size_t> all;
    for (size_t size_bytes = 100; size_bytes < 4000; size_bytes += 100)
        all[(char *)buffer(size_bytes)] = size_bytes;
    long least = LONG_MAX;
    for (auto a = all.begin(), b = std::next(a); b != all.end(); a = b++)
        least = std::min(least, b->first - (a->first + a->second));
    printf("%ld\n", least);
}

int main(int argc, char **argv)
{
    std::map<std::string, void (*)()> scenes = {
        {"many-blocks", many_blocks}, {"wrap", wrap},       {"threads", threads},
        {"all-fault", all_fault},     {"exhaust", exhaust}, {"after-error", after_error},
        {"filtered", filtered},       {"spacing", spacing}, {"pool-usage", pool_usage},
        {"ignored-trap", ignored_trap}};
    if (argc < 2 || !scenes.count(argv[1]))
        return 3;
    number = argc > 2 ? atol(argv[2]) : 0;
    scenes[argv[1]]();
    return 0;
}
