// expect: clean
// needs: gpu driver sm_90a
// One warpgroup loads swizzled tiles into a ring of stages, and gives its registers to another that multiplies.
#include "case.h"
#include <cuda.h>
#include <cuda_fp16.h>

constexpr int M = 64, N = 8, DEPTH = 64, STAGES = 3, ROUNDS = 10;
constexpr unsigned A_BYTES = M * DEPTH * 2, STAGE_BYTES = A_BYTES + N * DEPTH * 2;

__device__ unsigned shared_address(const void *p) { return (unsigned)__cvta_generic_to_shared(p); }

__device__ void wait_for(uint64_t *barrier, int parity) {
  for (uint32_t done = 0; !done;)
    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
                 : "=r"(done) : "r"(shared_address(barrier)), "r"(parity) : "memory");
}

__device__ void load(unsigned to, const CUtensorMap *map, int column, uint64_t *barrier) {
  asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, 0}], [%3];"
               :: "r"(to), "l"(map), "r"(column), "r"(shared_address(barrier)) : "memory");
}

// Lines of 128 bytes, swizzled.
__device__ uint64_t describe(unsigned address) {
  return (address & 0x3ffff) >> 4 | 1ull << 16 | uint64_t(1024 >> 4) << 32 | 1ull << 62;
}

__global__ void __cluster_dims__(2) __launch_bounds__(384, 1)
product(float *out, const int *order, const __grid_constant__ CUtensorMap a, const __grid_constant__ CUtensorMap b) {
  extern __shared__ __align__(1024) char ring[];
  __shared__ uint64_t full[STAGES], empty[STAGES];
  if (threadIdx.x < STAGES) {
    asm volatile("mbarrier.init.shared.b64 [%0], 1;" :: "r"(shared_address(full + threadIdx.x)) : "memory");
    asm volatile("mbarrier.init.shared.b64 [%0], 256;" :: "r"(shared_address(empty + threadIdx.x)) : "memory");
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  }
  __syncthreads();
  if (threadIdx.x < 128) {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 24;");
    for (int round = 0; threadIdx.x == 0 && round < ROUNDS; round++) {
      int stage = round % STAGES, column = order[order[round]] * DEPTH;
      unsigned tile = shared_address(ring + stage * STAGE_BYTES);
      wait_for(empty + stage, (round / STAGES & 1) ^ 1);
      asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;"
                   :: "r"(shared_address(full + stage)), "r"(STAGE_BYTES) : "memory");
      load(tile, &a, column, full + stage);
      load(tile + A_BYTES, &b, column, full + stage);
    }
    return;
  }
  asm volatile("setmaxnreg.inc.sync.aligned.u32 240;");
  float d[4] = {};
  for (int round = 0; round < ROUNDS; round++) {
    int stage = round % STAGES;
    unsigned tile = shared_address(ring + stage * STAGE_BYTES);
    wait_for(full + stage, round / STAGES & 1);
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
    for (int k = 0; k < DEPTH * 2; k += 32)
      asm volatile("wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3}, %4, %5, 1, 1, 1, 0, 0;"
                   : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
                   : "l"(describe(tile + k)), "l"(describe(tile + A_BYTES + k)));
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
    asm volatile("wgmma.wait_group.sync.aligned 0;" : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]));
    asm volatile("mbarrier.arrive.shared.b64 _, [%0];" :: "r"(shared_address(empty + stage)) : "memory");
  }
  out[blockIdx.x * 256 + threadIdx.x - 128] = d[0] + d[1] + d[2] + d[3];
}

static CUtensorMap map_of(__half *matrix, cuuint32_t rows) {
  const cuuint64_t sizes[] = {ROUNDS * DEPTH, rows}, pitch[] = {ROUNDS * DEPTH * 2};
  const cuuint32_t box[] = {DEPTH, rows}, steps[] = {1, 1};
  CUtensorMap map;
  EXPECT(!cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT16, 2, matrix, sizes, pitch, box, steps,
                                 CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
                                 CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE));
  return map;
}

int main() {
  static __half ones[M * ROUNDS * DEPTH];
  for (__half &one : ones) one = __float2half(1);
  __half *a = dev_copy(ones, M * ROUNDS * DEPTH), *b = dev_copy(ones, N * ROUNDS * DEPTH);
  float *out = dev_zeros<float>(512);
  product<<<2, 384, STAGES * STAGE_BYTES>>>(out, dev_iota<int>(ROUNDS), map_of(a, M), map_of(b, N));
  SYNC();
  EXPECT(dev_read(out) == 4 * ROUNDS * DEPTH && dev_read(out + 511) == 4 * ROUNDS * DEPTH);
  return 0;
}
