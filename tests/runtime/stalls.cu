// stalls SCENE: what other threads can do during a slow call that a first launch needs. It runs on
// slow_driver.c, and prints the name of each such call.
#include "scenes.h"

#include <cuda.h>
#include <thread>

__global__ void store_at(int *out, const int *index)
{
    out[*index] = 1;
}

__global__ void add_at(int *out, const int *index)
{
    out[*index] += 1;
}

__device__ __noinline__ int fibonacci(int n)
{
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

__global__ void recurse(int *out, const int *index)
{
    out[*index] = fibonacci(*index + 5);
}

static thread_local void (*meanwhile)();
static std::thread other;

extern "C" void during_slow_call(const char *name)
{
    if (!meanwhile)
        return;
    puts(name);
    meanwhile();
}

static void run(void (*kernel)(int *, const int *), int expected)
{
    int *out = dev_zeros<int>(1), *index = dev_zeros<int>(1), result;
    kernel<<<1, 1>>>(out, index);
    CHECK(cudaMemcpy(&result, out, sizeof result, cudaMemcpyDeviceToHost));
    REQUIRE(result == expected);
    CHECK(cudaFree(out));
}

// It never returns if the slow call holds the other thread up.
static void work_in_another_thread()
{
    std::thread([] { run(add_at, 1); }).join();
}

static void other_kernel(int)
{
    meanwhile = work_in_another_thread;
    run(recurse, 5);
    meanwhile = nullptr;
}

static void unload(int)
{
    CUmodule module;
    CUfunction function;
    int *zeros = dev_zeros<int>(2);
    void *arguments[] = {&zeros};
    REQUIRE(!cuModuleLoad(&module, "gather.ptx") && !cuModuleGetFunction(&function, module, "gather"));
    REQUIRE(!cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
    meanwhile = work_in_another_thread;
    REQUIRE(!cuModuleUnload(module));
    meanwhile = nullptr;
}

// The other thread would print too, if it built the twin again.
static void same_kernel(int)
{
    meanwhile = [] {
        if (other.joinable())
            return;
        other = std::thread([] {
            meanwhile = [] {};
            run(store_at, 1);
        });
        usleep(200000);
    };
    run(store_at, 1);
    other.join();
    meanwhile = nullptr;
}

int main(int argc, char **argv)
{
    return play(argc, argv,
                {{"other-kernel", other_kernel}, {"unload", unload}, {"same-kernel", same_kernel}});
}
