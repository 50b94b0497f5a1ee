// The host's time for calls on the guarded route. Build it without PTX, and run it with and without
// warpsan.
#include "host_time.h"

enum { BUFFERS = 200, LISTED = 110 };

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
