// expect: out-of-bounds
// witness: 10 2
// Takes the differences of neighbours, in a loop that strides over the grid.
#include <cstdio>
#include <cstdlib>

__global__ void differences(const float *in, float *out, int n)
{
    int stride = gridDim.x * blockDim.x;
#if BUG
    int end = n;
#else
    int end = n - 1;
#endif
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < end; i += stride)
        out[i] = in[i + 1] - in[i]; // FAULT
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    int n = atoi(argv[1]), blocks = atoi(argv[2]);
    float *in, *out;
    if (cudaMalloc(&in, n * sizeof(float)) || cudaMalloc(&out, n * sizeof(float)))
        return 1;
    cudaMemset(in, 0, n * sizeof(float));
    differences<<<blocks, 128>>>(in, out, n);
    return cudaDeviceSynchronize() != cudaSuccess;
}
