// expect: clean
// needs: gpu driver
// A tensor map claims more rows than its buffer has, as one for a whole cache may. No copy goes there.
#include "case.h"
#include <cuda.h>

#define LOAD \
  "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes " \
  "[%0], [%1, {0, %2}], [%3];"

__global__ void copy_rows(int *out, const __grid_constant__ CUtensorMap map) {
  __shared__ __align__(128) int tile[8 * 32];
  __shared__ uint64_t arrivals;
  unsigned to = (unsigned)__cvta_generic_to_shared(tile);
  unsigned barrier = (unsigned)__cvta_generic_to_shared(&arrivals);
  if (threadIdx.x == 0) {
    asm volatile("mbarrier.init.shared.b64 [%0], 1;" :: "r"(barrier) : "memory");
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;"
                 :: "r"(barrier), "r"((unsigned)sizeof tile) : "memory");
    asm volatile(LOAD :: "r"(to), "l"(&map), "r"(blockIdx.x * 8), "r"(barrier) : "memory");
  }
  __syncthreads();
  uint32_t done = 0;
  while (!done)
    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0; selp.u32 %0, 1, 0, p; }"
                 : "=r"(done) : "r"(barrier) : "memory");
  out[blockIdx.x * 256 + threadIdx.x] = tile[threadIdx.x];
}

static CUtensorMap describe(int *matrix, cuuint64_t rows) {
  const cuuint64_t sizes[] = {32, rows}, pitch[] = {32 * sizeof(int)};
  const cuuint32_t box[] = {32, 8}, steps[] = {1, 1};
  const auto type = CU_TENSOR_MAP_DATA_TYPE_INT32;
  const auto flat = CU_TENSOR_MAP_INTERLEAVE_NONE;
  const auto plain = CU_TENSOR_MAP_SWIZZLE_NONE;
  const auto l2 = CU_TENSOR_MAP_L2_PROMOTION_NONE;
  const auto zeros = CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE;
  CUtensorMap map;
  CUresult r = cuTensorMapEncodeTiled(&map, type, 2, matrix, sizes, pitch, box, steps, flat, plain, l2, zeros);
  EXPECT(r == CUDA_SUCCESS);
  return map;
}

int main() {
  const int rows = 24, claimed = 1000;
  int *in = dev_iota<int>(rows * 32), *out = dev_iota<int>(rows * 32);
  copy_rows<<<rows / 8, 256>>>(out, describe(in, claimed));
  SYNC();
  EXPECT(dev_read(out + rows * 32 - 1) == rows * 32 - 1);
  CHECK(cudaFree(in));
  CHECK(cudaFree(out));
  return 0;
}
