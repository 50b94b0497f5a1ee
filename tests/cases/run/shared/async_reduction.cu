// expect: out-of-bounds
// needs: gpu
// The blocks of a cluster add their values into each other's bins, of which there is one too few.
#include "case.h"

#define ADD \
  "red.async.relaxed.cluster.shared::cluster.mbarrier::complete_tx::bytes.add.u32 [%0], %1, [%2];"
#define CLUSTER_SYNC() asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory")

__device__ unsigned in_other_block(const void *own) {
  unsigned theirs, address = (unsigned)__cvta_generic_to_shared(own);
  asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(theirs) : "r"(address), "r"(blockIdx.x ^ 1));
  return theirs;
}

__global__ void __cluster_dims__(2) tally(unsigned *out, int bin_count) {
  __shared__ unsigned bins[8];
  __shared__ uint64_t arrivals;
  unsigned barrier = (unsigned)__cvta_generic_to_shared(&arrivals);
  if (threadIdx.x < 8) bins[threadIdx.x] = 0;
  if (threadIdx.x == 0) {
    asm volatile("mbarrier.init.shared.b64 [%0], 1;" :: "r"(barrier) : "memory");
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], 128;" :: "r"(barrier) : "memory");
  }
  CLUSTER_SYNC();
  unsigned to = in_other_block(bins + threadIdx.x % bin_count), signal = in_other_block(&arrivals);
  asm volatile(ADD :: "r"(to), "r"(1 + blockIdx.x), "r"(signal) : "memory"); // FAULT
  uint32_t done = 0;
  while (!done)
    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0; selp.u32 %0, 1, 0, p; }"
                 : "=r"(done) : "r"(barrier) : "memory");
  if (threadIdx.x < 8) out[8 * blockIdx.x + threadIdx.x] = bins[threadIdx.x];
  CLUSTER_SYNC();
}

int main(int argc, char **argv) {
  const int bin_count = 8 + parse_mode(argc, argv);
  unsigned *out = dev_zeros<unsigned>(16);
  tally<<<2, 32>>>(out, bin_count);
  SYNC();
  EXPECT(dev_read(out + 7) == 8 && dev_read(out + 15) == 4);
  CHECK(cudaFree(out));
  return 0;
}
