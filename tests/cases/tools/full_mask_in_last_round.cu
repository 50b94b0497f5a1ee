// expect: barrier-misuse
// tool: synccheck
// The lanes with no element in the last round go round a vote that names them.
#include "case.h"

template <bool Bug> __global__ void count_odd(const int *in, int *out, int n) {
  int count = 0;
#pragma unroll 1
  for (int i = threadIdx.x; i < (Bug ? n : (n + 31) / 32 * 32); i += 32)
    count += __popc(__ballot_sync(~0u, i < n && in[i] & 1)); // FAULT
  out[threadIdx.x] = count;
}

int main(int argc, char **argv) {
  const int bug = parse_mode(argc, argv);
  int *in = dev_iota<int>(256), *out = dev_zeros<int>(256);
  if (bug) count_odd<true><<<2, 32>>>(in, out, 40);
  else count_odd<false><<<2, 32>>>(in, out, 40);
  SYNC();
  EXPECT(dev_read(out + 31) == 20);
  CHECK(cudaFree(in)); CHECK(cudaFree(out));
  return 0;
}
