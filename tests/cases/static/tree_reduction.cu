// expect: out-of-bounds
// witness: -t 6
// Adds up a block's values in dynamic shared memory. The block's size comes from an option.
#include <cstdio>
#include <cstdlib>
#include <unistd.h>

template <typename T> __global__ void block_sum(T *sums)
{
    extern __shared__ unsigned char raw[];
    T *partial = reinterpret_cast<T *>(raw);
    unsigned t = threadIdx.x;
    partial[t] = t;
    for (unsigned step = 1; step < blockDim.x; step *= 2) {
        __syncthreads();
#if BUG
        if (t % (2 * step) == 0)
#else
        if (t % (2 * step) == 0 && t + step < blockDim.x)
#endif
            partial[t] += partial[t + step]; // FAULT
    }
    if (t == 0)
        sums[blockIdx.x] = partial[0];
}

int main(int argc, char **argv)
{
    int threads = 256, blocks = 4;
    for (int option; (option = getopt(argc, argv, "t:b:")) != -1;) {
        if (option == 't')
            threads = atoi(optarg);
        else if (option == 'b')
            blocks = atoi(optarg);
        else
            return 2;
    }
    double *sums;
    if (cudaMalloc(&sums, blocks * sizeof(double)) != cudaSuccess)
        return 1;
    block_sum<<<blocks, threads, threads * sizeof(double)>>>(sums);
    return cudaDeviceSynchronize() != cudaSuccess;
}
