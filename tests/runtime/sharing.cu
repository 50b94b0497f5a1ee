// sharing SCENE [NUMBER]: processes that share buffers, fork and exec. The number is how far the
// peer writes past the buffer.
#include "case.h"

#include <atomic>
#include <string>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

#define REQUIRE(condition) case_require(condition, #condition, __FILE__, __LINE__, 1)

__global__ void add_one(int *values, const int *places)
{
    values[places[threadIdx.x]]++; // ADD
}

static void add_one_at(int *values, int place)
{
    int *places = dev_copy(&place, 1);
    add_one<<<1, 1>>>(values, places);
    CHECK(cudaFree(places));
}

static int status_of(pid_t child)
{
    int status;
    REQUIRE(waitpid(child, &status, 0) == child && WIFEXITED(status));
    return WEXITSTATUS(status);
}

static bool peer_has_own_network;

// Runs this program again, with the handle on its standard input.
static int run_peer(const char *role, const cudaIpcMemHandle_t &handle, int n, int excess)
{
    int ends[2];
    REQUIRE(!pipe(ends) && write(ends[1], &handle, sizeof handle) == sizeof handle);
    std::string count = std::to_string(n), last = std::to_string(n - 1 + excess);
    char *path = realpath("/proc/self/exe", nullptr);
    pid_t child = fork();
    if (!child) {
        dup2(ends[0], 0);
        if (peer_has_own_network)
            execlp("unshare", "unshare", "-rn", path, role, last.c_str(), count.c_str(), nullptr);
        else
            execl(path, "sharing", role, last.c_str(), count.c_str(), nullptr);
        _exit(3);
    }
    free(path);
    return status_of(child);
}

static cudaError_t open_input(int **out)
{
    static cudaIpcMemHandle_t handle;
    static bool is_read;
    REQUIRE(is_read || read(0, &handle, sizeof handle) == sizeof handle);
    is_read = true;
    return cudaIpcOpenMemHandle((void **)out, handle, cudaIpcMemLazyEnablePeerAccess);
}

static void peer(int place, int n)
{
    int *values, *again;
    CHECK(open_input(&values));
    CHECK(open_input(&again));
    REQUIRE(again == values);
    CHECK(cudaIpcCloseMemHandle(again));
    REQUIRE(dev_read(values + n - 1) == n - 1);
    add_one_at(values, place);
    CHECK(cudaIpcCloseMemHandle(values));
    REQUIRE(cudaIpcCloseMemHandle(values) != cudaSuccess);
}

static void late_peer()
{
    int *values;
    CHECK(open_input(&values));
    CHECK(cudaIpcCloseMemHandle(values));
    add_one_at(values, 0);
}

static void share(const char *role, int n, int excess)
{
    int *neighbour = dev_iota<int>(n), *values = dev_iota<int>(n), *own;
    cudaIpcMemHandle_t handle, again;
    CHECK(cudaIpcGetMemHandle(&handle, values));
    CHECK(cudaIpcGetMemHandle(&again, values + 1));
    REQUIRE(!memcmp(&handle, &again, sizeof handle));
    REQUIRE(cudaIpcOpenMemHandle((void **)&own, handle, cudaIpcMemLazyEnablePeerAccess));
    cudaGetLastError();
    REQUIRE(run_peer(role, handle, n, excess) == 0);
    REQUIRE(dev_read(values + n - 1) == (excess ? n - 1 : n) && dev_read(neighbour + n - 1) == n - 1);
}

static void share_freed()
{
    int *values = dev_iota<int>(10);
    cudaIpcMemHandle_t handle;
    CHECK(cudaIpcGetMemHandle(&handle, values));
    CHECK(cudaFree(values));
    REQUIRE(run_peer("peer", handle, 10, 0) == 2);
}

// Children come and go while another thread is inside CUDA. They cannot use it, but they try.
static void forks(int excess)
{
    int *values = dev_iota<int>(10);
    add_one_at(values, 0);
    std::atomic<bool> is_done{false};
    std::thread busy([&] {
        while (!is_done)
            add_one_at(values, 0);
    });
    for (int i = 0; i < 30; i++) {
        add_one_at(values, 9 + excess);
        pid_t child = fork();
        if (!child) {
            int *fresh;
            exit(cudaMalloc(&fresh, 4) && cudaFree(values) && cudaDeviceSynchronize() ? 0 : 1);
        }
        REQUIRE(status_of(child) == 0);
    }
    is_done = true;
    busy.join();
    REQUIRE(dev_read(values + 9) == (excess ? 9 : 39));
}

int main(int argc, char **argv)
{
    peer_has_own_network = getenv("PEER_HAS_OWN_NETWORK");
    std::string scene = argc > 1 ? argv[1] : "";
    int number = argc > 2 ? atoi(argv[2]) : 0;
    if (scene == "peer" && argc == 4)
        peer(number, atoi(argv[3]));
    else if (scene == "late-peer")
        late_peer();
    else if (scene == "small" || scene == "large")
        share("peer", scene == "small" ? 1000 : 1000000, number);
    else if (scene == "after-close")
        share("late-peer", 1000, 1);
    else if (scene == "freed")
        share_freed();
    else if (scene == "forks")
        forks(number);
    else
        return 3;
    return 0;
}
