// expect: barrier-misuse
// tool: synccheck
// The last round has work for only some threads, and the others leave the loop before its barrier.
#include "case.h"

template <bool Bug> __global__ void accumulate(const int *in, int *out, int n) {
  __shared__ int sums[64];
  sums[threadIdx.x] = 0;
#pragma unroll 1
  for (int i = threadIdx.x; i < (Bug ? n : (n + 63) / 64 * 64); i += 64) {
    if (i < n) sums[threadIdx.x] += in[i];
    __syncthreads(); // FAULT
  }
  out[threadIdx.x] = sums[63 - threadIdx.x];
}

int main(int argc, char **argv) {
  const int bug = parse_mode(argc, argv);
  int *in = dev_iota<int>(256), *out = dev_zeros<int>(256);
  if (bug) accumulate<true><<<2, 64>>>(in, out, 112);
  else accumulate<false><<<2, 64>>>(in, out, 112);
  SYNC();
  EXPECT(dev_read(out + 63) == 64);
  CHECK(cudaFree(in)); CHECK(cudaFree(out));
  return 0;
}
