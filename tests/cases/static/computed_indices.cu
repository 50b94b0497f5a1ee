// expect: out-of-bounds
// witness: 4
// One kernel computes a permutation and the next one applies it.
#include <cstdlib>

__global__ void rotate(int *next, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        next[i] = BUG ? i + 1 : (i + 1) % n;
}

__global__ void scatter(const int *next, float *out, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        out[next[i]] = i; // FAULT
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 100;
    if (n < 1 || n > 100000)
        return 2;
    int *next;
    float *out;
    cudaMalloc(&next, n * sizeof(int));
    cudaMalloc(&out, n * sizeof(float));
    rotate<<<(n + 127) / 128, 128>>>(next, n);
    scatter<<<(n + 63) / 64, 64>>>(next, out, n);
    return cudaDeviceSynchronize() != cudaSuccess;
}
