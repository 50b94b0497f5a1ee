// expect: data-race
// tool: racecheck
// A __syncthreads after a bulk copy is issued says nothing of when it lands. One thread has to wait first.
#include "case.h"

__device__ unsigned shared_address(const void *p) { return __cvta_generic_to_shared(p); }

__device__ void init(uint64_t *barrier, int count) {
  asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(shared_address(barrier)), "r"(count) : "memory");
}

__device__ void wait(uint64_t *barrier, int round) {
  for (int done = 0; !done;)
    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2; selp.b32 %0, 1, 0, p; }"
                 : "=r"(done) : "r"(shared_address(barrier)), "r"(round & 1) : "memory");
}

template <bool Waits> __global__ void reverse(const int *in, int *out) {
  __shared__ alignas(16) int tile[64];
  __shared__ uint64_t full;
  if (threadIdx.x == 0) {
    unsigned to = shared_address(tile), barrier = shared_address(&full);
    init(&full, 1);
    asm volatile("fence.proxy.async; mbarrier.arrive.expect_tx.shared.b64 _, [%0], 256;" ::"r"(barrier) : "memory");
    asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], 256, [%2];"
                 ::"r"(to), "l"(in), "r"(barrier) : "memory"); // FAULT
    if (Waits) wait(&full, 0);
  }
  __syncthreads();
  out[threadIdx.x] = tile[63 - threadIdx.x]; // FAULT
  __syncthreads();
  wait(&full, 0);
}

int main(int argc, char **argv) {
  const int bug = parse_mode(argc, argv);
  int *in = dev_iota<int>(256), *out = dev_zeros<int>(256);
  if (bug) reverse<false><<<1, 64>>>(in, out);
  else reverse<true><<<1, 64>>>(in, out);
  SYNC();
  EXPECT(dev_read(out) == 63);
  CHECK(cudaFree(in)); CHECK(cudaFree(out));
  return 0;
}
