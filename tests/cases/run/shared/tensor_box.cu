// expect: out-of-bounds
// needs: gpu driver
// A tensor map's box has more rows than the tile that receives it, in both blocks of a cluster.
#include "case.h"
#include <cuda.h>

#define LOAD \
  "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster " \
  "[%0], [%1, {0, 0}], [%2], %3;"
#define STORE "cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {0, %1}], [%2];"
#define CLUSTER_SYNC() asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory")

struct Maps { CUtensorMap in, out; };

__global__ void __cluster_dims__(2) broadcast(const __grid_constant__ Maps maps, unsigned bytes) {
  __shared__ __align__(128) int tile[8 * 32];
  __shared__ uint64_t arrivals;
  unsigned at = (unsigned)__cvta_generic_to_shared(tile);
  unsigned barrier = (unsigned)__cvta_generic_to_shared(&arrivals);
  asm volatile("mbarrier.init.shared.b64 [%0], 1;" :: "r"(barrier) : "memory");
  asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" :: "r"(barrier), "r"(bytes) : "memory");
  CLUSTER_SYNC();
  if (blockIdx.x == 1)
    asm volatile(LOAD :: "r"(at), "l"(&maps.in), "r"(barrier), "h"((short)3) : "memory"); // FAULT
  uint32_t done = 0;
  while (!done)
    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0; selp.u32 %0, 1, 0, p; }"
                 : "=r"(done) : "r"(barrier) : "memory");
  asm volatile(STORE :: "l"(&maps.out), "r"(blockIdx.x * 8), "r"(at) : "memory");
  asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::: "memory");
  CLUSTER_SYNC();
}

static CUtensorMap describe(int *matrix, cuuint32_t box_rows) {
  const cuuint64_t sizes[] = {32, 16}, pitch[] = {32 * sizeof(int)};
  const cuuint32_t box[] = {32, box_rows}, steps[] = {1, 1};
  CUtensorMap map;
  CUresult r = cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_INT32, 2, matrix, sizes, pitch, box,
                                      steps, CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_NONE,
                                      CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  EXPECT(r == CUDA_SUCCESS);
  return map;
}

int main(int argc, char **argv) {
  const int rows = 8 + parse_mode(argc, argv);
  int *in = dev_iota<int>(16 * 32), *out = dev_zeros<int>(16 * 32);
  broadcast<<<2, 1>>>({describe(in, rows), describe(out, 8)}, rows * 32 * sizeof(int));
  SYNC();
  EXPECT(dev_read(out + 255) == 255 && dev_read(out + 511) == 255);
  CHECK(cudaFree(in));
  CHECK(cudaFree(out));
  return 0;
}
