// Prints the host's microseconds for calls on the guarded route, each the median of 101 batches.
// Build it without PTX, and run it with and without warpsan.
#include "case.h"

#include <algorithm>
#include <chrono>
#include <vector>

enum { BUFFERS = 200, LISTED = 110, BATCHES = 101 };

// As large as the arguments of PyTorch's fused optimisers.
struct tensor_list {
    float *tensors[LISTED];
    long sizes[LISTED];
    int blocks[400];
};

__global__ void three_pointers(float *out, const float *a, const float *b, int n)
{
    if (n)
        *out = *a + *b;
}

__global__ void many_pointers(tensor_list list, int n)
{
    if (n)
        *list.tensors[n] = 1;
}

// Batches are too short to fill the driver's queue.
template <class Call> static void time_calls(const char *name, int batch, Call call)
{
    std::vector<double> times;
    for (int i = 0; i < BATCHES; i++) {
        auto start = std::chrono::steady_clock::now();
        for (int j = 0; j < batch; j++)
            call(i * batch + j);
        std::chrono::duration<double, std::micro> taken = std::chrono::steady_clock::now() - start;
        times.push_back(taken.count() / batch);
        SYNC();
    }
    std::sort(times.begin(), times.end());
    printf("%s %.2f\n", name, times[BATCHES / 2]);
}

int main()
{
    float *all[BUFFERS];
    tensor_list list = {};
    for (float *&buffer : all)
        CHECK(cudaMalloc(&buffer, (2 << 20) - 512));
    std::copy(all, all + LISTED, list.tensors);
    auto launch = [&](int i) {
        three_pointers<<<1, 32>>>(all[i % BUFFERS], all[7 * i % BUFFERS], all[13 * i % BUFFERS], 0);
    };
    time_calls("launch", 200, launch);
    time_calls("long-list", 200, [&](int) { many_pointers<<<1, 32>>>(list, 0); });
    time_calls("first-waits", 5, [&](int i) { launch(i), cudaDeviceSynchronize(); });
    time_calls("later-waits", 64, [&](int i) { launch(i), cudaDeviceSynchronize(); });
    time_calls("new-buffer", 10, [&](int) {
        static float *neighbour = dev_zeros<float>(1);
        float *fresh;
        CHECK(cudaMalloc(&fresh, 1000));
        three_pointers<<<1, 32>>>(fresh, fresh, neighbour, 0);
        CHECK(cudaFree(fresh));
    });
    return 0;
}
