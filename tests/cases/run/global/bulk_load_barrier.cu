// expect: out-of-bounds
// needs: gpu
// The last bulk (TMA) load runs past its source. The block must still get past its barrier.
#include "case.h"

#define LOAD "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], 512, [%2];"

__global__ void copy_tiles(int *out, const int *in) {
  __shared__ __align__(128) int tile[128];
  __shared__ uint64_t arrivals;
  unsigned to = (unsigned)__cvta_generic_to_shared(tile);
  unsigned barrier = (unsigned)__cvta_generic_to_shared(&arrivals);
  if (threadIdx.x == 0) {
    asm volatile("mbarrier.init.shared.b64 [%0], 1;" :: "r"(barrier) : "memory");
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;"
                 :: "r"(barrier), "r"((unsigned)sizeof tile) : "memory");
    size_t from = __cvta_generic_to_global(in + blockIdx.x * 128);
    asm volatile(LOAD :: "r"(to), "l"(from), "r"(barrier) : "memory"); // FAULT
  }
  __syncthreads();
  uint32_t done = 0;
  while (!done)
    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0; selp.u32 %0, 1, 0, p; }"
                 : "=r"(done) : "r"(barrier) : "memory");
  out[blockIdx.x * 128 + threadIdx.x] = tile[threadIdx.x];
}

int main(int argc, char **argv) {
  const int bug = parse_mode(argc, argv), n = 500, padded = 512;
  int *in = dev_iota<int>(bug ? n : padded), *out = dev_zeros<int>(padded);
  copy_tiles<<<padded / 128, 128>>>(out, in);
  SYNC();
  EXPECT(dev_read(out + n - 1) == n - 1);
  CHECK(cudaFree(in));
  CHECK(cudaFree(out));
  return 0;
}
