// What nvcc takes and clang does not. With an argument, `tile` is overrun.
#include <cstdio>

struct Point {
    int x = -1;
    int twice();
};

__host__ __device__ int Point::twice()
{
    return 2 * x;
}

__shared__ Point outer;
__managed__ int result;

template <int N> __global__ void sum(int last)
{
    static __shared__ Point tile[N], pair[2][1];
    extern __shared__ int given[1];
    auto set = [=](int i) { pair[i][0].x = i + 1; };
#pragma unroll
#pragma unroll - 1
    for (int i = 0; i < 2; i++)
        set(i);
    given[last - N + 2] = outer.x = 3;
    tile[last].x = 4;
    result = tile[N - 1].twice() + pair[0][0].x * pair[1][0].x / 2 + outer.x + given[1];
}

int main(int argc, char **)
{
    sum<4><<<1, 1, 3 * sizeof(int)>>>(2 + argc);
    cudaDeviceSynchronize();
    printf("%d\n", result);
}
