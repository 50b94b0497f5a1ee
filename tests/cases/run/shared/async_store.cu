// expect: out-of-bounds
// needs: gpu
// Each block of a cluster sends its values to the other's inbox, one place too far.
#include "case.h"

#define SEND "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.u32 [%0], %1, [%2];"
#define CLUSTER_SYNC() asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory")

__device__ unsigned in_other_block(const void *own) {
  unsigned theirs, address = (unsigned)__cvta_generic_to_shared(own);
  asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(theirs) : "r"(address), "r"(blockIdx.x ^ 1));
  return theirs;
}

__global__ void __cluster_dims__(2) exchange(int *out, int shift) {
  __shared__ int inbox[32];
  __shared__ uint64_t arrivals;
  unsigned barrier = (unsigned)__cvta_generic_to_shared(&arrivals);
  if (threadIdx.x == 0) {
    asm volatile("mbarrier.init.shared.b64 [%0], 1;" :: "r"(barrier) : "memory");
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], 128;" :: "r"(barrier) : "memory");
  }
  CLUSTER_SYNC();
  unsigned to = in_other_block(inbox + threadIdx.x + shift), signal = in_other_block(&arrivals);
  asm volatile(SEND :: "r"(to), "r"(100 * blockIdx.x + threadIdx.x), "r"(signal) : "memory"); // FAULT
  uint32_t done = 0;
  while (!done)
    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0; selp.u32 %0, 1, 0, p; }"
                 : "=r"(done) : "r"(barrier) : "memory");
  out[32 * blockIdx.x + threadIdx.x] = inbox[threadIdx.x];
  CLUSTER_SYNC();
}

int main(int argc, char **argv) {
  int shift = parse_mode(argc, argv), *out = dev_zeros<int>(64);
  exchange<<<2, 32>>>(out, shift);
  SYNC();
  EXPECT(dev_read(out + 31) == 131 && dev_read(out + 63) == 31);
  CHECK(cudaFree(out));
  return 0;
}
