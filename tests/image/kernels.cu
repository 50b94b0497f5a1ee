// A kernel for each thing that a cubin can say of one.
#include <cstdio>

#define KERNEL extern "C" __global__ void

__device__ int counter;
__device__ int table[4] = {1, 2, 3, 4};
__device__ int *second = table + 1;
__device__ int unused[1 << 20];
__constant__ float scale[8] = {1, 2};

KERNEL no_parameters()
{
    unused[threadIdx.x] = 1;
}

__device__ __forceinline__ void store(float *to, float value)
{
    *to = value; // the store
}

KERNEL plain(float *out, char value)
{
    store(out + threadIdx.x, value); // its call
}

KERNEL shared(float *data, int n)
{
    __shared__ float4 own[7];
    extern __shared__ float more[];
    own[threadIdx.x] = ((float4 *)data)[n];
    more[threadIdx.x] = data[0];
    __syncthreads();
    float *three = &own[n].x;
    data[1] = three[0] * three[1] + three[2] + more[n];
}

KERNEL variables(float *out, int n)
{
    printf("value %d\n", n);
    counter += *second;
    *out = scale[n];
}

template <int N> struct bytes {
    char at[N];
};

KERNEL almost_large(int *out, bytes<4300> in)
{
    *out = in.at[out[1]];
}

KERNEL large(int *out, bytes<8000> in)
{
    *out = in.at[out[1]];
}

__device__ __noinline__ int fibonacci(int n)
{
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

KERNEL recursive(int *n)
{
    *n = fibonacci(*n);
}

KERNEL divide(long *n)
{
    n[0] = n[1] / n[2];
}

KERNEL jump(int *n)
{
    asm volatile("{ targets: .branchtargets a, b, c; brx.idx %1, targets;\n"
                 "a: st.global.u32 [%0], 1; bra end; b: st.global.u32 [%0 + 8], 2; bra end;\n"
                 "c: red.global.add.u32 [%0 + 16], 3; end: }" ::"l"(n),
                 "r"(n[9]));
}

KERNEL __maxnreg__(24) spill(volatile float *data)
{
    float held[40];
#pragma unroll
    for (int i = 0; i < 40; i++)
        held[i] = data[i];
#pragma unroll
    for (int i = 0; i < 40; i++)
        data[i] = held[39 - i];
}
