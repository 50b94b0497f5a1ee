// scenes NAME: programs that strain the runtime. Each checks its own results.
#include "case.h"

#include <map>
#include <random>
#include <string>
#include <thread>
#include <vector>

#define REQUIRE(condition) case_require(condition, #condition, __FILE__, __LINE__, 1)

__global__ void gather(const int *values, const int *places, int *out)
{
    out[threadIdx.x] = values[places[threadIdx.x]]; // GATHER
}

__global__ void count_up(int *out, int first)
{
    out[threadIdx.x] = first + threadIdx.x;
}

__global__ void find(const volatile int *values, int wanted, int *place)
{
    int i = 0;
    while (values[i] != wanted) // FIND
        i++;
    *place = i;
}

// Follows pointers that it loads, so the table of ranges must know every live block.
__global__ void add_ends(unsigned char *const *blocks, const size_t *sizes, unsigned *sum)
{
    atomicAdd(sum, blocks[threadIdx.x][0] + blocks[threadIdx.x][sizes[threadIdx.x] - 1]);
}

// On the default stream, which is the thread's own in one of the builds.
static void gather_once(int n, int first_place)
{
    int *values = dev_iota<int>(n), *places = dev_zeros<int>(n), *out = dev_zeros<int>(n);
    count_up<<<1, n>>>(places, first_place);
    gather<<<1, n>>>(values, places, out);
    CHECK(cudaGetLastError());
    REQUIRE(dev_read(out + n - 2) == n - 2 + first_place);
    for (int *buffer : {values, places, out})
        CHECK(cudaFree(buffer));
}

// 8 threads make 20 rounds of 2 launches. With a fault, each does it in its last round.
static void threads(bool has_fault)
{
    std::vector<std::thread> all;
    for (int id = 0; id < 8; id++)
        all.emplace_back([=] {
            for (int round = 0; round < 20; round++)
                gather_once(2 + id * 20 + round, has_fault && round == 19);
        });
    for (std::thread &thread : all)
        thread.join();
}

static void endless_search()
{
    int *values = dev_iota<int>(100), *place = dev_zeros<int>(1);
    find<<<1, 1>>>(values, -1, place);
    SYNC();
    find<<<1, 1>>>(values, 42, place);
    REQUIRE(dev_read(place) == 42);
}

struct block {
    unsigned char *at;
    size_t size;
    unsigned char fill;
};

static void check_contents(const block &b)
{
    std::vector<unsigned char> bytes(b.size);
    CHECK(cudaMemcpy(bytes.data(), b.at, b.size, cudaMemcpyDeviceToHost));
    REQUIRE(bytes[0] == b.fill && !memcmp(bytes.data(), bytes.data() + 1, b.size - 1));
}

static void check_from_kernel(const std::vector<block> &live)
{
    std::vector<unsigned char *> blocks;
    std::vector<size_t> sizes;
    unsigned wanted = 0;
    for (const block &b : live) {
        blocks.push_back(b.at);
        sizes.push_back(b.size);
        wanted += 2 * b.fill;
    }
    unsigned char **table = dev_copy(blocks.data(), live.size());
    size_t *lengths = dev_copy(sizes.data(), live.size());
    unsigned *sum = dev_zeros<unsigned>(1);
    add_ends<<<1, live.size()>>>(table, lengths, sum);
    REQUIRE(dev_read(sum) == wanted);
    for (void *buffer : {(void *)table, (void *)lengths, (void *)sum})
        CHECK(cudaFree(buffer));
}

static size_t free_bytes()
{
    size_t free, total;
    CHECK(cudaMemGetInfo(&free, &total));
    return free;
}

// A few blocks live long, and so pin their pages. Prints the megabytes allocated in all, the most
// that the device had to supply at once, and how many blocks lay where an earlier one had.
static void churn()
{
    std::mt19937 random(1);
    std::vector<block> live;
    std::map<unsigned char *, size_t> ever;
    size_t free_at_start = free_bytes(), allocated = 0, most_used = 0, reused = 0;
    for (int step = 1; step <= 6000; step++) {
        size_t size = 1 + random() % (size_t(2) << random() % (step % 16 ? 19 : 23));
        block b = {nullptr, size, (unsigned char)step};
        CHECK(cudaMalloc(&b.at, size));
        REQUIRE((uintptr_t)b.at % 256 == 0);
        CHECK(cudaMemset(b.at, b.fill, size));
        auto after = ever.lower_bound(b.at + size);
        reused += after != ever.begin() && std::prev(after)->first + std::prev(after)->second > b.at;
        ever[b.at] = size;
        allocated += size;
        live.push_back(b);
        if (live.size() > 200) {
            auto victim = live.end() - 1 - random() % (step % 8 ? 20 : 200);
            check_contents(*victim);
            CHECK(cudaFree(victim->at));
            live.erase(victim);
        }
        if (step % 500 == 0)
            check_from_kernel(live);
        most_used = std::max(most_used, free_at_start - free_bytes());
    }
    for (const block &b : live)
        check_contents(b);
    printf("%zu %zu %zu\n", allocated >> 20, most_used >> 20, reused);
}

int main(int argc, char **argv)
{
    std::map<std::string, void (*)()> scenes = {{"valid", [] { gather_once(50, 0); }},
                                                {"faulty", [] { gather_once(50, 1); }},
                                                {"valid-threads", [] { threads(false); }},
                                                {"faulty-threads", [] { threads(true); }},
                                                {"endless-search", endless_search},
                                                {"churn", churn}};
    if (argc != 2 || !scenes.count(argv[1]))
        return 3;
    scenes[argv[1]]();
    return 0;
}
