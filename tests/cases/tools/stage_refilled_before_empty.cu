// expect: data-race
// tool: racecheck
// A producer warp signals each stage full through an mbarrier, but does not wait until it has been read.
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

__device__ void arrive(uint64_t *barrier) {
  asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(shared_address(barrier)) : "memory");
}

template <bool Waits> __global__ void stream_sum(const int *in, int *out) {
  __shared__ int stage[32];
  __shared__ uint64_t full[4], empty[4];
  int lane = threadIdx.x % 32, sum = 0;
  if (threadIdx.x < 4) init(&full[lane], 32), init(&empty[lane], 32);
  __syncthreads();
#pragma unroll 1
  for (int t = 0; t < 4; t++) {
    if (threadIdx.x < 32) {
      if (Waits && t) wait(&empty[t - 1], 0);
      stage[lane] = in[32 * t + lane]; // FAULT
      arrive(&full[t]);
    } else {
      wait(&full[t], 0);
      sum += stage[lane]; // FAULT
      arrive(&empty[t]);
    }
  }
  if (threadIdx.x >= 32) out[lane] = sum;
}

int main(int argc, char **argv) {
  const int bug = parse_mode(argc, argv);
  int *in = dev_iota<int>(256), *out = dev_zeros<int>(256);
  if (bug) stream_sum<false><<<1, 64>>>(in, out);
  else stream_sum<true><<<1, 64>>>(in, out);
  SYNC();
  EXPECT(dev_read(out) == 192);
  CHECK(cudaFree(in)); CHECK(cudaFree(out));
  return 0;
}
