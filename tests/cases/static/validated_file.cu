// expect: out-of-bounds
// witness: (standard input) 2 1 2
// Gathers by indices that are read from the input and tested in a loop of their own.
#include <cstdio>
#include <vector>

__global__ void gather(const float *table, const int *indices, float *out, int count)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        out[i] = table[indices[i]]; // FAULT
}

int main()
{
    int size, count;
    if (scanf("%d %d", &size, &count) != 2 || size < 1 || count < 1)
        return 2;
    std::vector<int> indices(count);
    for (int i = 0; i < count; i++)
        if (scanf("%d", &indices[i]) != 1)
            return 2;
    for (int index : indices)
        if (index < 0 || (BUG ? index > size : index >= size))
            return 2;

    float *table, *out;
    int *d_indices;
    cudaMalloc(&table, size * sizeof(float));
    cudaMalloc(&out, count * sizeof(float));
    cudaMalloc(&d_indices, count * sizeof(int));
    cudaMemset(table, 0, size * sizeof(float));
    cudaMemcpy(d_indices, indices.data(), count * sizeof(int), cudaMemcpyHostToDevice);
    gather<<<(count + 255) / 256, 256>>>(table, d_indices, out, count);
    return cudaDeviceSynchronize() != cudaSuccess;
}
