// Memory that built-in functions and inline PTX touch.
#include "scene.h"

#include <cooperative_groups/memcpy_async.h>
#include <cuda_fp16.h>
#include <cuda_pipeline.h>
#include <mma.h>

SCENE(mathematics)
{
    float *f = buffer<float>();
    double *d = buffer<double>();
    int *n = buffer();
    RUN(32, float s, c; sincosf(1, &s, &c); __sincosf(s, f, f + 31); sincospi(c, d, d + 31));
    RUN(1, __sincosf(1, f, f + 32));      // out-of-bounds
    RUN(1, sincospi(1., d + 32, d));      // out-of-bounds: element 32 of 32
    RUN(1, modff(1, f + 32));             // out-of-bounds
    RUN(1, frexp(1., n + 32));            // out-of-bounds
    RUN(1, remquof(1, 2, n + 32));        // out-of-bounds
    RUN(1, f[0] = normf(32, f) + nanf(""));
    RUN(1, d[0] = rnorm(33, d));          // out-of-bounds
    RUN(1, int e; frexpf(f[0], &e); n[e] = 0); // unknown
}

__device__ void elsewhere(int);

SCENE(the_library)
{
    int *p = buffer();
    half *h = buffer<half>();
    RUN(1, memset(p, 0, 129));                      // out-of-bounds
    RUN(1, memcpy(p, p + 17, 64));                  // out-of-bounds
    RUN(1, p[0] = __ldg(p + 31) + __ldcg(p + 31));
    RUN(1, p[0] = __ldcv(p + 32));                  // out-of-bounds
    RUN(1, atomicAdd_system(p + 32, 1));            // out-of-bounds
    RUN(1, atomicAdd((half2 *)h + 15, half2()));
    RUN(1, atomicAdd((half2 *)(h + 31), half2()));  // out-of-bounds
    RUN(1, printf("%s %d\n", "text", p[0]); printf("%p\n", p));
    RUN(1, printf("%s\n", (char *)p));              // unknown
    RUN(1, p[0] = tex1Dfetch<int>(0, 1));           // unknown
    RUN(1, elsewhere(1));                           // unknown
}

using namespace nvcuda::wmma;

SCENE(matrices)
{
    half *a = buffer<half>(32 * 16);
    float *c = buffer<float>(16 * 16);
    typedef fragment<matrix_a, 32, 8, 16, half, row_major> rows;
    typedef fragment<matrix_b, 32, 8, 16, half, col_major> columns;
    typedef fragment<accumulator, 16, 16, 16, float> sums;
    RUN(32, rows f; load_matrix_sync(f, a, 16));
    RUN(32, rows f; load_matrix_sync(f, a, 24)); // out-of-bounds
    RUN(32, columns f; load_matrix_sync(f, a + 384, 16));
    RUN(32, columns f; load_matrix_sync(f, a + 400, 16)); // out-of-bounds
    RUN(32, sums f; fill_fragment(f, 0); store_matrix_sync(c, f, 16, mem_row_major));
    RUN(32, sums f; store_matrix_sync(c + 8, f, 16, mem_col_major)); // out-of-bounds
}

__device__ unsigned shared_address(const void *pointer)
{
    unsigned address;
    asm("{ .reg .u64 wide; cvta.to.shared.u64 wide, %1; cvt.u32.u64 %0, wide; }"
        : "=r"(address)
        : "l"(pointer));
    return address;
}

__global__ void stage(const int *from, int n)
{
    __shared__ int tile[32];
    int i = threadIdx.x, value = 0;
    __pipeline_memcpy_async(tile + i, from + i, 4);
    __pipeline_memcpy_async(tile + i + 1, from + i, 4); // out-of-bounds
    __pipeline_memcpy_async(tile + i, from + i + 1, 4); // out-of-bounds
    unsigned to = shared_address(tile + i);
    asm("cp.async.ca.shared.global [%0], [%1+4], 4, %2;" ::"r"(to), "l"(from + i), "r"(i < n ? 4 : 0));
    asm("{\n.reg .pred p;\nsetp.ne.b32 p, %2, 0;\n@p ld.global.b32 %0, [%1 + 4];\n}"
        : "+r"(value)
        : "l"(from + i), "r"((int)(i < n)));
    asm("ld.global.b32 %0, [%1 + 4];" : "=r"(value) : "l"(from + i)); // out-of-bounds
    asm("st.shared.v2.b32 [%0], {%1, %1};" ::"r"(to), "r"(value));    // out-of-bounds
    unsigned row = __cvta_generic_to_shared(tile + 4 * i);
    asm("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];" : "=r"(value) : "r"(row));
    asm("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0, %0}, [%1];" : "=r"(value) : "r"(row)); // out-of-bounds
    asm("mbarrier.init.shared.b64 [%0], 1;" ::"r"(to)); // unknown
    if (i >= 16)
        asm("exit;");
    tile[2 * i] = 0;
}

SCENE(assembly)
{
    stage<<<1, 32>>>(buffer(), 31);
}

__global__ void __block_size__((32, 1, 1), (2, 1, 1)) in_clusters(int *p, int *q)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    p[i] = 0;
    q[i] = 0; // out-of-bounds: (31,0,0) of block (3,0,0)
}

SCENE(a_fixed_block)
{
    in_clusters<<<2, 1>>>(buffer(128), buffer(127));
}

__global__ void stencil(int *out)
{
    extern __shared__ int memory[];
    int *tile = memory, *inside = tile + 2;
    inside[threadIdx.x] = 1;
    if (threadIdx.x < 2)
        tile[threadIdx.x] = inside[blockDim.x + threadIdx.x] = 0;
    __syncthreads();
    for (int k = 0; k < 5; k++)
        out[threadIdx.x] += tile[threadIdx.x + k];
}

__global__ void two_arrays(int *out, int n)
{
    extern __shared__ int memory[];
    int *keys = memory, *values = keys + n;
    values[threadIdx.x] = 1;
    keys[threadIdx.x] = 1; // out-of-bounds
}

SCENE(a_second_name_is_no_partition)
{
    int n = atoi(argv[1]);
    if (n < 1 || n > 256)
        return;
    stencil<<<1, n, (n + 4) * sizeof(int)>>>(buffer(n));
    two_arrays<<<1, 256, (n + 256) * sizeof(int)>>>(buffer(), n);
}

SCENE(groups)
{
    using namespace cooperative_groups;
    int *p = buffer();
    RUN(32, __shared__ int t[32]; memcpy_async(this_thread_block(), t, p, 128); this_grid().sync());
    RUN(32, __shared__ int t[32]; memcpy_async(this_thread_block(), t, p + 4, 128)); // out-of-bounds
}
