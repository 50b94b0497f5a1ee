// expect: barrier-misuse
// tool: synccheck
// Each half of a warp votes by itself, but both name the lower half.
#include "case.h"

template <bool Bug> __global__ void count_odd(const int *in, int *out) {
  unsigned half = 0xffffu << (Bug ? 0 : threadIdx.x & 16);
  out[threadIdx.x] = __popc(__ballot_sync(half, in[threadIdx.x] & 1) & half); // FAULT
}

int main(int argc, char **argv) {
  const int bug = parse_mode(argc, argv);
  int *in = dev_iota<int>(256), *out = dev_zeros<int>(256);
  if (bug) count_odd<true><<<2, 32>>>(in, out);
  else count_odd<false><<<2, 32>>>(in, out);
  SYNC();
  EXPECT(dev_read(out + 20) == 8);
  CHECK(cudaFree(in)); CHECK(cudaFree(out));
  return 0;
}
