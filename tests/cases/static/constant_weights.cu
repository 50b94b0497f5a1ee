// expect: out-of-bounds
// witness: 100 8
// Smooths a signal with weights in constant memory, through a shared tile with a halo.
#include <cmath>
#include <cstdlib>

#define BLOCK 64
#define RADIUS_MAX 8

__constant__ float weights[2 * RADIUS_MAX + !BUG];

__global__ void smooth(const float *in, float *out, int n, int radius)
{
    extern __shared__ float storage[];
    float *tile = storage;
    float *centre = storage + radius;
    int first = blockIdx.x * BLOCK - radius, t = threadIdx.x;
    for (int i = t; i < BLOCK + 2 * radius; i += BLOCK)
        tile[i] = in[min(max(first + i, 0), n - 1)];
    __syncthreads();
    float sum = 0.0f;
    for (int d = -radius; d <= radius; d++)
        sum += centre[t + d] * weights[d + radius]; // FAULT
    if (blockIdx.x * BLOCK + t < n)
        out[blockIdx.x * BLOCK + t] = sum;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    int n = atoi(argv[1]), radius = atoi(argv[2]);
    if (n < 1 || radius < 0 || radius > RADIUS_MAX)
        return 2;
    float *in, *out;
    cudaMalloc(&in, n * sizeof(float));
    cudaMalloc(&out, n * sizeof(float));
    cudaMemset(in, 0, n * sizeof(float));
    int blocks = (int)ceil((float)n / BLOCK);
    smooth<<<blocks, BLOCK, (BLOCK + 2 * radius) * sizeof(float)>>>(in, out, n, radius);
    return cudaDeviceSynchronize() != cudaSuccess;
}
