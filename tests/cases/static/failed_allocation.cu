// expect: double-free
// witness: (the second allocation fails)
// The path that handles a failed allocation frees a buffer, and then joins the common clean-up.
#include <cstdio>

__global__ void copy(const int *from, int *to)
{
    to[threadIdx.x] = from[threadIdx.x];
}

int main()
{
    int *from = NULL, *to = NULL, status = 1;
    if (cudaMalloc(&from, 64 * sizeof(int)) != cudaSuccess)
        goto done;
    if (cudaMalloc(&to, 64 * sizeof(int)) != cudaSuccess) {
        fprintf(stderr, "no room for the copy\n");
#if BUG
        cudaFree(from);
#endif
        goto done;
    }
    cudaMemset(from, 0, 64 * sizeof(int));
    copy<<<1, 64>>>(from, to);
    status = cudaDeviceSynchronize() != cudaSuccess;
done:
    cudaFree(to);
    cudaFree(from); // FAULT
    return status;
}
