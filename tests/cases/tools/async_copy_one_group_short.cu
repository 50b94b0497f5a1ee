// expect: data-race
// tool: racecheck
// A double buffer waits for all but two groups of copies, where it has to wait for all but one.
#include "case.h"

__device__ unsigned shared_address(const void *p) { return __cvta_generic_to_shared(p); }

template <bool Enough> __global__ void stream_sum(const int *in, int *out) {
  __shared__ int stage[2][64];
  int sum = 0;
#pragma unroll 1
  for (int t = 0; t <= 4; t++) {
    unsigned to = shared_address(&stage[t % 2][threadIdx.x]);
    if (t < 4) asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(to), "l"(in + 64 * t + threadIdx.x)); // FAULT
    asm volatile("cp.async.commit_group; cp.async.wait_group %0;" ::"n"(Enough ? 1 : 2) : "memory");
    __syncthreads();
    if (t) sum += stage[(t - 1) % 2][63 - threadIdx.x]; // FAULT
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}

int main(int argc, char **argv) {
  const int bug = parse_mode(argc, argv);
  int *in = dev_iota<int>(256), *out = dev_zeros<int>(256);
  if (bug) stream_sum<false><<<1, 64>>>(in, out);
  else stream_sum<true><<<1, 64>>>(in, out);
  SYNC();
  EXPECT(dev_read(out + 63) == 384);
  CHECK(cudaFree(in)); CHECK(cudaFree(out));
  return 0;
}
