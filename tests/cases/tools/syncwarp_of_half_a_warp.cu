// expect: data-race
// tool: racecheck
// Each half of a warp synchronises by itself, and lanes read what the other half wrote.
#include "case.h"

template <bool OwnHalf> __global__ void exchange(const int *in, int *out) {
  __shared__ int slots[32];
  slots[threadIdx.x] = in[threadIdx.x]; // FAULT
  __syncwarp(threadIdx.x < 16 ? 0xffff : 0xffff0000);
  out[threadIdx.x] = slots[threadIdx.x ^ (OwnHalf ? 8 : 16)]; // FAULT
}

int main(int argc, char **argv) {
  const int bug = parse_mode(argc, argv);
  int *in = dev_iota<int>(256), *out = dev_zeros<int>(256);
  if (bug) exchange<false><<<1, 32>>>(in, out);
  else exchange<true><<<1, 32>>>(in, out);
  SYNC();
  EXPECT(dev_read(out) == 8);
  CHECK(cudaFree(in)); CHECK(cudaFree(out));
  return 0;
}
