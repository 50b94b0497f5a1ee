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

KERNEL(unrolled_grid_stride)
{
#pragma unroll 4
    for (int i = INDEX; i < n; i += 2 * 64)
        a[i] += 1;
}

KERNEL(packed_triangle)
{
    int row = INDEX;
    for (int k = 0; row < n && k <= min(row, m); k++)
        a[row * (row + 1) / 2 + k] += 1;
}

KERNEL(neighbours)
{
    int i = INDEX, x = i % m, y = i / m;
    if (i < n * m && x - 1 >= 0 && y - 1 >= 0)
        a[i] = a[i - m - 1];
}

KERNEL(bisection)
{
    int lo = 0, hi = n;
    while (lo < hi) {
        int middle = (lo + hi) / 2;
        if (a[middle] < m)
            lo = middle + 1;
        else
            hi = middle;
    }
    a[0] = lo;
}

KERNEL(compaction)
{
    int count = 0;
    for (int i = 0; i < n; i++)
        if (clock() & 1)
            a[count++] = i;
}

KERNEL(hashed)
{
    a[(unsigned)a[0] % 200] = 1;
}

KERNEL(rounded_up)
{
    a[(int)ceil(n / 8.0)] = 1;
}

KERNEL(sine)
{
    a[0] = sinf(a[0]) + sin((double)a[1]);
}

__device__ __noinline__ void fill(int *row, int count)
{
    for (int i = 0; i < count; i++)
        row[i] = i;
}

KERNEL(two_calls)
{
    fill(a, 3);
    if (INDEX < n)
        fill(a + INDEX * m, m);
    fill(a + 1, 2);
}

__device__ __noinline__ int descend(int *at, int depth)
{
    return depth ? descend(at + 1, depth - 1) ^ *at : 0;
}

KERNEL(recursive)
{
    a[0] = descend(a, n);
}

KERNEL(trailing)
{
    a[n + INDEX] = 1;
}

// The compiler turns this loop's test into one of some bits.
KERNEL(persistent)
{
    for (unsigned tile = blockIdx.x; tile * 8 / 256 * 8 < 256; tile += gridDim.x)
        a[tile] = 1;
}

KERNEL(long_stride)
{
    int t = threadIdx.x;
    int sum = 0;
#pragma unroll
    for (int j = 0; j < 1000; j++)
        sum += a[j * n + t];
    a[t] = sum;
}

KERNEL(long_chain)
{
    int i = threadIdx.x;
#pragma unroll
    for (int j = 0; j < 200; j++)
        i = min(i + n, m);
    a[i] = 0;
}
