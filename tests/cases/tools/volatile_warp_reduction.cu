// expect: data-race
// tool: racecheck
// The last steps of a reduction count on a warp's lanes moving in step, which they need not since Volta.
#include "case.h"

template <bool Synced> __global__ void total(const int *in, int *out) {
  __shared__ int sums[64];
  volatile int *s = sums;
  int i = threadIdx.x;
  sums[i] = in[i];
  __syncthreads();
  if (i >= 32) return;
  for (int d = 32; d; d /= 2) {
    int sum = s[i] + s[i + d]; // FAULT
    if (Synced) __syncwarp();
    s[i] = sum; // FAULT
    if (Synced) __syncwarp();
  }
  if (i == 0) *out = s[0];
}

int main(int argc, char **argv) {
  const int bug = parse_mode(argc, argv);
  int *in = dev_iota<int>(256), *out = dev_zeros<int>(256);
  if (bug) total<false><<<1, 64>>>(in, out);
  else total<true><<<1, 64>>>(in, out);
  SYNC();
  EXPECT(dev_read(out) == 2016);
  CHECK(cudaFree(in)); CHECK(cudaFree(out));
  return 0;
}
