// Kernels that draw much of PTX's syntax out of a compiler. They include no header, so that nvcc,
// clang and NVRTC all take them as they are.
#ifdef __clang__
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))
#include <__clang_cuda_builtin_vars.h>
extern "C" __device__ int printf(const char *, ...);
#endif

struct alignas(16) quad {
    float x, y, z, w;
};

struct view {
    const double *values;
    short rows, columns;
    char name[5];
};

__constant__ float weights[5] = {0.0625f, 0.25f, 0.375f, 0.25f, -0.0625f};
__device__ int counters[4] = {1, -2, 3};
__device__ int *last_counter = &counters[3];
__device__ const char *labels[] = {"low", "high \"quoted\"\n"};

__device__ __attribute__((noinline)) int twice(int x) { return 2 * x; }
__device__ __attribute__((noinline)) int negated(int x) { return -x; }
__device__ int (*operations[])(int) = {twice, negated};

__device__ __attribute__((noinline)) quad scaled(quad q, const float *by)
{
    return {q.x * by[0], q.y * by[1], q.z * by[2], q.w * by[3]};
}

__device__ int depth(const int *parents, int node)
{
    return node < 0 ? 0 : depth(parents, parents[2 * node]) + depth(parents, parents[2 * node + 1]);
}

__global__ void __launch_bounds__(128, 2) blur(const float *__restrict__ in, quad *out, int n)
{
    __shared__ float tile[132];
    extern __shared__ quad staged[];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    tile[threadIdx.x] = i < n ? in[i] : 0;
    __syncthreads();
    float sums[4] = {};
#pragma unroll 1
    for (int k = 0; k < 5; k++)
        sums[k & 3] += weights[k] * tile[threadIdx.x + k];
    staged[threadIdx.x] = scaled(out[i], sums);
    __syncthreads();
    out[i] = staged[threadIdx.x ^ 1];
}

__global__ void dispatch(view v, int *out, unsigned char which)
{
    int x = (int)v.values[threadIdx.x % v.rows * v.columns];
    switch (x) {
    case 0: x = operations[which](x); break;
    case 1: x = depth(out, which); break;
    case 2: printf("%s %c %f\n", labels[which], v.name[which], v.values[1] / 3.0); break;
    case 3: x = ++*last_counter; break;
    case 4: x = *(volatile int *)out; break;
    }
    out[threadIdx.x] = x;
}

extern "C" __global__ void by_hand(unsigned *out, unsigned long long *totals)
{
    unsigned x = out[threadIdx.x], low, high;
    for (int copy = 0; copy < 2; copy++)
        asm volatile("{ .reg .pred p, q; .reg .b32 t<2>;\n"
                     "again: shfl.sync.down.b32 t0|p, %0, 1, 0x1f, -1;\n"
                     "setp.gt.and.u32 q, t0, (1 << 4) + 3, !p; // a comment\n"
                     "@q shr.u32 %0, t0, 1; /* another */ @q bra again; }"
                     : "+r"(x));
    unsigned long long before;
    asm volatile("atom.relaxed.gpu.global.add.u64 %0, [%1+8], 1;" : "=l"(before) : "l"(totals));
    asm("mov.b64 {%0, %1}, %2;" : "=r"(low), "=r"(high) : "l"(before));
    asm volatile("st.global.L1::no_allocate.v2.u32 [%0], {%1, %2};" ::"l"(out), "r"(low + x), "r"(high));
}
