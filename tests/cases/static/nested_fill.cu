// expect: out-of-bounds
// witness: 1 1
// Two nested host loops fill a table with each cell's right-hand neighbour, for a kernel to follow.
#include <cstdlib>

__global__ void spread(const int *right, float *columns, int cells)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < cells)
        atomicAdd(&columns[right[i]], 1.0f); // FAULT
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    int width = atoi(argv[1]), height = atoi(argv[2]);
    if (width < 1 || width > 2000 || height < 1 || height > 2000)
        return 2;
    int cells = width * height, *right, *d_right;
    right = new int[cells];
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++)
            right[y * width + x] = BUG || x + 1 < width ? x + 1 : 0;
    float *columns;
    cudaMalloc(&d_right, cells * sizeof(int));
    cudaMalloc(&columns, width * sizeof(float));
    cudaMemset(columns, 0, width * sizeof(float));
    cudaMemcpy(d_right, right, cells * sizeof(int), cudaMemcpyHostToDevice);
    spread<<<(cells + 255) / 256, 256>>>(d_right, columns, cells);
    delete[] right;
    return cudaDeviceSynchronize() != cudaSuccess;
}
