// expect: out-of-bounds
// needs: gpu driver
// An im2col copy gathers more pixels than the tile that receives them has rows.
#include "case.h"
#include <cuda.h>

constexpr int CHANNELS = 32, WIDTH = 8, HEIGHT = 4, PIXELS = 16;

#define LOAD \
  "cp.async.bulk.tensor.4d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes " \
  "[%0], [%1, {0, 0, 0, 0}], [%2], {%3, %3};"

__global__ void gather(const __grid_constant__ CUtensorMap image, unsigned bytes, int *out) {
  __shared__ __align__(128) int tile[PIXELS * CHANNELS];
  __shared__ uint64_t arrivals;
  unsigned at = (unsigned)__cvta_generic_to_shared(tile);
  unsigned barrier = (unsigned)__cvta_generic_to_shared(&arrivals);
  asm volatile("mbarrier.init.shared.b64 [%0], 1;" :: "r"(barrier) : "memory");
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" :: "r"(barrier), "r"(bytes) : "memory");
  asm volatile(LOAD :: "r"(at), "l"(&image), "r"(barrier), "h"((short)0) : "memory"); // FAULT
  uint32_t done = 0;
  while (!done)
    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0; selp.u32 %0, 1, 0, p; }"
                 : "=r"(done) : "r"(barrier) : "memory");
  *out = tile[PIXELS * CHANNELS - 1];
}

int main(int argc, char **argv) {
  const unsigned pixels = PIXELS + parse_mode(argc, argv), pixel_bytes = CHANNELS * sizeof(int);
  int *in = dev_iota<int>(HEIGHT * WIDTH * CHANNELS), *out = dev_zeros<int>(1);
  const cuuint64_t sizes[] = {CHANNELS, WIDTH, HEIGHT, 1};
  const cuuint64_t pitches[] = {pixel_bytes, WIDTH * pixel_bytes, HEIGHT * WIDTH * pixel_bytes};
  const cuuint32_t steps[] = {1, 1, 1, 1};
  const int corner[] = {0, 0};
  CUtensorMap map;
  CUresult r = cuTensorMapEncodeIm2col(&map, CU_TENSOR_MAP_DATA_TYPE_INT32, 4, in, sizes, pitches, corner,
                                       corner, CHANNELS, pixels, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
                                       CU_TENSOR_MAP_SWIZZLE_NONE, CU_TENSOR_MAP_L2_PROMOTION_NONE,
                                       CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  EXPECT(r == CUDA_SUCCESS);
  gather<<<1, 1>>>(map, pixels * pixel_bytes, out);
  SYNC();
  EXPECT(dev_read(out) == PIXELS * CHANNELS - 1);
  CHECK(cudaFree(in));
  CHECK(cudaFree(out));
  return 0;
}
