// Kernels in which the assembler hides a pointer or an index in one of its ways.
#include <assert.h>
#include <stdio.h>

#define KERNEL extern "C" __global__ void
#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)
#define SHARED(p) ((unsigned)__cvta_generic_to_shared(p))

__device__ int table[100];
__constant__ int weights[64], biases[16];

KERNEL guarded(int *a, int n)
{
    int i = INDEX;
    if (i < n)
        a[i] = 1;
}

KERNEL wide_strides(float *a, float *b, long n, long stride, long start)
{
    for (long i = (long)blockIdx.x * blockDim.x + threadIdx.x; i < n; i += 128)
        a[i * stride + start] = b[n - i - 1];
}

KERNEL all_axes(char *a)
{
    unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    unsigned thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    a[block * blockDim.x * blockDim.y * blockDim.z + thread + gridDim.z] = 1;
}

KERNEL signed_division(int *a, int n, int m)
{
    int i = INDEX;
    if (i < n * m)
        a[i % m * n + i / m] = 1;
}

KERNEL unsigned_remainder(int *a, unsigned m)
{
    a[INDEX % m] = 1;
}

KERNEL constant_division(int *a)
{
    a[INDEX / 7] = 1;
}

KERNEL wide_division(int *a, unsigned long start, unsigned long m)
{
    a[(start + INDEX) / m] = 1;
}

KERNEL wide_remainder(int *a, long start, long m)
{
    a[(start + INDEX) % m] = 1;
}

KERNEL magic_division(int *a, unsigned factor, unsigned shift)
{
    a[(__umulhi(INDEX, factor) + INDEX) >> shift] = 1;
}

KERNEL small_arguments(char *a, signed char step, short start)
{
    a[start + step * (int)INDEX] = 1;
}

KERNEL clamped(int *a, int n)
{
    int i = INDEX;
    a[max(min(i + 1, n - 1), 0)] = abs(i);
}

KERNEL chosen(int *a, int *b, int n)
{
    (threadIdx.x < n ? a : b)[threadIdx.x] = 1;
}

KERNEL swapped(int *a, int *b, int n)
{
#pragma unroll 1
    for (int i = 0; i < n; i++) {
        int *was = a;
        a[threadIdx.x] = i;
        a = b;
        b = was;
    }
}

KERNEL relocated(const char *from, const char *end, char *to)
{
    for (const char *p = from + threadIdx.x; p < end; p += blockDim.x)
        to[p - from] = *p;
}

struct many {
    float *pointers[100];
    int counts[100];
};

KERNEL indexed(const __grid_constant__ many all)
{
    if (threadIdx.x < all.counts[blockIdx.x])
        all.pointers[blockIdx.x][threadIdx.x] = 1;
}

__device__ __noinline__ void use_fourth(const many &all)
{
    if (threadIdx.x < all.counts[3])
        all.pointers[3][threadIdx.x] = 1;
}

KERNEL by_reference(int n, const __grid_constant__ many all)
{
    use_fourth(all);
}

KERNEL chased(int **rows)
{
    rows[blockIdx.x][threadIdx.x] = 1;
}

KERNEL byte_offsets(char *bytes, const long *offsets)
{
    bytes[offsets[threadIdx.x]] = 1;
}

KERNEL variables(int n)
{
    table[n] = 1;
}

KERNEL constants(int *a, int n)
{
    a[0] = weights[n] + biases[threadIdx.x];
}

KERNEL biased_constant(int *a, int n)
{
    a[0] = biases[n - 8] + weights[0];
}

KERNEL both_shared(int *a)
{
    __shared__ int fixed[64];
    extern __shared__ int dynamic[];
    unsigned size_bytes;
    asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(size_bytes));
    fixed[threadIdx.x] = 1;
    dynamic[threadIdx.x] = 2;
    __syncthreads();
    a[size_bytes / 4] = fixed[1] + dynamic[size_bytes / 4 - 1];
}

KERNEL halving(int *a)
{
    extern __shared__ int sums[];
    for (unsigned reach = blockDim.x / 2; reach; reach /= 2) {
        if (threadIdx.x >= reach && threadIdx.x < 2 * reach)
            sums[threadIdx.x - reach] = a[0];
        __syncthreads();
    }
}

KERNEL on_stack(int *a, int n)
{
    int values[200];
    for (int i = 0; i < 200; i++)
        values[i] = clock();
    values[threadIdx.x % 200] = 0;
    a[0] = values[n];
}

KERNEL any_space(int *a, int n)
{
    __shared__ int near[64];
    int *p = near;
    for (int i = 0; i < n; i++) {
        p[threadIdx.x] = i;
        p = clock() & 1 ? a : near;
    }
}

KERNEL generic_shared(int n)
{
    __shared__ int near[64];
    asm volatile("st.volatile.u32 [%0], 1;" ::"l"(near + threadIdx.x + n));
}

KERNEL half_atomic(unsigned short *a, int n)
{
    atomicCAS(a + n, 1, 2);
}

KERNEL byte_atomic(char *a, long n)
{
    char *byte = a + n + threadIdx.x;
    atomicOr((unsigned *)(byte - ((size_t)byte & 3)), 1);
}

KERNEL sine(float *a)
{
    a[1] = sinf(a[0]);
}

KERNEL talks(int *a)
{
    int i = a[0];
    assert(i >= 0 && i < 10);
    printf("%d\n", i);
    a[i] = 1;
}

__device__ __noinline__ void fill(int *row, int count)
{
    for (int i = 0; i < count; i++)
        row[i] = i;
}

KERNEL two_calls(int *a, int *b, int n)
{
    fill(a, n);
    fill(b + 1, 2);
}

__device__ __noinline__ int descend(const int *at, int depth)
{
    return depth ? descend(at + 1, depth - 1) * descend(at, depth / 2) + *at : 0;
}

KERNEL recursive(int *a, int n)
{
    a[0] = descend(a, n);
}

KERNEL allocates(int **a)
{
    *a = (int *)malloc(4);
}

KERNEL grid_barrier()
{
    unsigned low, high;
    asm("mov.u32 %0, %%envreg2; mov.u32 %1, %%envreg1;" : "=r"(low), "=r"(high));
    atomicAdd((unsigned *)((unsigned long)high << 32 | low) + 1, 1);
}

// Its pointers outlive more values than there are registers.
extern "C" __global__ void __maxnreg__(32) spills(float *a, float *b, long stride)
{
    float *at[40], sum = 0;
#pragma unroll
    for (int i = 0; i < 40; i++) {
        at[i] = (i % 2 ? a : b) + ((clock() + threadIdx.x) & 7) * stride;
        asm volatile("" : "+l"(at[i]));
    }
#pragma unroll 1
    for (int round = 0; round < stride; round++)
#pragma unroll
        for (int i = 0; i < 40; i++)
            sum += *(volatile float *)at[i];
    a[0] = sum;
}

#if __CUDA_ARCH__ >= 800
KERNEL short_copy(const int4 *a, int size_bytes)
{
    __shared__ int4 tile[64];
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(SHARED(tile + threadIdx.x)),
                 "l"(a + threadIdx.x), "r"(size_bytes));
}

KERNEL matrix_rows(int *a)
{
    extern __shared__ int4 rows[];
    asm volatile("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];"
                 : "=r"(a[0])
                 : "r"(SHARED(rows + threadIdx.x)));
}
#endif

#if __CUDA_ARCH__ == 900
struct __align__(64) tensor_map {
    char bytes[128];
};

KERNEL bulk_copy(const char *a, int size_bytes)
{
    extern __shared__ char bytes[];
    asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(SHARED(bytes)));
    asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, "
                 "[%3];" ::"r"(SHARED(bytes + 16)), "l"(a), "r"(size_bytes), "r"(SHARED(bytes)));
}

KERNEL tensor_store(const __grid_constant__ tensor_map map)
{
    extern __shared__ char bytes[];
    asm volatile("cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [%0, {0}], [%1];" ::"l"(&map),
                 "r"(SHARED(bytes + 128)));
}

KERNEL group_product(float *a)
{
    extern __shared__ char bytes[];
    float sums[4] = {};
    unsigned long descriptor = (SHARED(bytes) & 0x3ffff) >> 4 | 8ul << 16 | 16ul << 32;
    asm volatile("wgmma.fence.sync.aligned;"
                 "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3}, %4, %4, 1, 1, "
                 "1, 0, 0; wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"
                 : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
                 : "l"(descriptor));
    a[0] = sums[0];
}

KERNEL other_block(int rank)
{
    __shared__ int own[64];
    ((int *)__cluster_map_shared_rank(own, rank))[threadIdx.x] = 1;
}

KERNEL all_devices(unsigned *a)
{
    asm volatile("multimem.ld_reduce.relaxed.sys.global.add.u32 %0, [%1];" : "=r"(a[0]) : "l"(a + 1));
}
#endif

struct sampling {
    int count;
    cudaTextureObject_t texture;
};

KERNEL paints(cudaSurfaceObject_t canvas, sampling from)
{
    surf2Dwrite(tex1Dfetch<float>(from.texture, INDEX), canvas, 4 * INDEX, 0);
}
