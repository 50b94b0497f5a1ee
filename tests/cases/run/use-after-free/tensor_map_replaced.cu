// expect: use-after-free
// needs: gpu driver
// A tensor map is encoded over a small stand-in, and copies of it get their real addresses later.
// One of them outlives its buffer, which is legal as long as no copy goes through it.
#include "case.h"
#include <cuda.h>

#define LOAD \
  "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes " \
  "[%0], [%1, {0, %2}], [%3];"

__global__ void copy_rows(int *out, const int *use_old, const __grid_constant__ CUtensorMap old,
                          const __grid_constant__ CUtensorMap fresh) {
  __shared__ __align__(128) int tile[8 * 32];
  __shared__ uint64_t arrivals;
  unsigned to = (unsigned)__cvta_generic_to_shared(tile);
  unsigned barrier = (unsigned)__cvta_generic_to_shared(&arrivals);
  if (threadIdx.x == 0) {
    asm volatile("mbarrier.init.shared.b64 [%0], 1;" :: "r"(barrier) : "memory");
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;"
                 :: "r"(barrier), "r"((unsigned)sizeof tile) : "memory");
    if (*use_old)
      asm volatile(LOAD " " :: "r"(to), "l"(&old), "r"(blockIdx.x * 8), "r"(barrier) : "memory"); // FAULT
    else
      asm volatile(LOAD :: "r"(to), "l"(&fresh), "r"(blockIdx.x * 8), "r"(barrier) : "memory");
  }
  __syncthreads();
  uint32_t done = 0;
  while (!done)
    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0; selp.u32 %0, 1, 0, p; }"
                 : "=r"(done) : "r"(barrier) : "memory");
  out[blockIdx.x * 256 + threadIdx.x] = tile[threadIdx.x];
}

int main(int argc, char **argv) {
  const int bug = parse_mode(argc, argv), rows = 24, n = rows * 32;
  int *stand_in = dev_zeros<int>(4), *gone = dev_zeros<int>(n), *in = dev_iota<int>(n);
  int *out = dev_zeros<int>(n), *use_old = dev_copy(&bug, 1);
  const cuuint64_t sizes[] = {32, rows}, pitch[] = {32 * sizeof(int)};
  const cuuint32_t box[] = {32, 8}, steps[] = {1, 1};
  CUtensorMap old, fresh;
  CUresult r = cuTensorMapEncodeTiled(&old, CU_TENSOR_MAP_DATA_TYPE_INT32, 2, stand_in, sizes, pitch, box, steps,
                                      CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_NONE,
                                      CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  fresh = old;
  r = r ? r : cuTensorMapReplaceAddress(&old, gone);
  r = r ? r : cuTensorMapReplaceAddress(&fresh, in);
  EXPECT(r == CUDA_SUCCESS);
  CHECK(cudaFree(gone));
  copy_rows<<<rows / 8, 256>>>(out, use_old, old, fresh);
  SYNC();
  EXPECT(dev_read(out + n - 1) == n - 1);
  return 0;
}
