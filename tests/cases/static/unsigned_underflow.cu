// expect: out-of-bounds
// witness: 5
// Shifts an array by one place. The first thread's unsigned index wraps below zero.
#include <cstdlib>

__global__ void shift(const int *in, int *out, unsigned n)
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned before = i - 1;
    if (i < n)
        out[i] = (BUG ? before >= 0 : before < n) ? in[before] : 0; // FAULT
}

int main(int argc, char **argv)
{
    unsigned n = argc > 1 ? strtoul(argv[1], NULL, 10) : 10;
    int *in, *out;
    cudaMalloc(&in, n * sizeof(int));
    cudaMalloc(&out, n * sizeof(int));
    cudaMemset(in, 0, n * sizeof(int));
    shift<<<(n + 31) / 32, 32>>>(in, out, n);
    return cudaDeviceSynchronize() != cudaSuccess;
}
