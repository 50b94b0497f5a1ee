// Kernels whose accesses the proof should bound exactly. All take the same arguments.
#define KERNEL(name) extern "C" __global__ void name(int *a, int n, int m)
#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)

KERNEL(guarded)
{
    int i = INDEX;
    if (i < n)
        a[i] = 1;
}

KERNEL(unguarded)
{
    a[INDEX] = 1;
}

KERNEL(grid_stride)
{
    for (size_t i = INDEX; i < (size_t)n; i += gridDim.x * blockDim.x)
        a[i] = 1;
}

KERNEL(unrolled_rows)
{
    int row = INDEX;
    for (int k = 0; row < n && k < m; k++)
        a[row * m + k] += k;
}

KERNEL(triangular)
{
    int row = INDEX;
    for (int k = 0; row < n && k <= row; k++)
        a[row * n + k] += k;
}

KERNEL(clamped_stencil)
{
    int i = INDEX;
    if (i < n)
        a[i] = a[max(i - 1, 0)] + a[min(i + 1, n - 1)];
}

KERNEL(transposed)
{
    int i = INDEX;
    if (i < n * m)
        a[i % m * n + i / m] = 1;
}

KERNEL(halving)
{
    __shared__ int sums[64];
    sums[threadIdx.x] = a[INDEX];
    for (unsigned reach = blockDim.x / 2; reach; reach /= 2) {
        __syncthreads();
        if (threadIdx.x < reach)
            sums[threadIdx.x] += sums[threadIdx.x + reach];
    }
}

KERNEL(loaded_byte)
{
    atomicAdd(&a[((unsigned char *)a)[INDEX]], 1);
}

KERNEL(loaded_index)
{
    a[a[0]] = 1;
}

KERNEL(loaded_pointer)
{
    **(int **)a = 1;
}

KERNEL(overflowing)
{
    int i = (unsigned)n * m + threadIdx.x;
    if (i < 100)
        a[i] = 1;
}
