// expect: barrier-misuse
// tool: synccheck
// Lanes past the end return, and a reduction then adds what they do not hold.
#include "case.h"

template <bool Bug> __global__ void sum(const int *in, int *out, int n) {
  int i = threadIdx.x;
  if (i >= n) return;
  int v = in[i];
  for (int d = 16; d; d /= 2) {
    int other = __shfl_down_sync(~0u, v, d); // FAULT
    if (Bug || i + d < n) v += other;
  }
  if (i == 0) *out = v;
}

int main(int argc, char **argv) {
  const int bug = parse_mode(argc, argv);
  int *in = dev_iota<int>(256), *out = dev_zeros<int>(256);
  if (bug) sum<true><<<2, 32>>>(in, out, 20);
  else sum<false><<<2, 32>>>(in, out, 20);
  SYNC();
  EXPECT(dev_read(out) == 190);
  CHECK(cudaFree(in)); CHECK(cudaFree(out));
  return 0;
}
