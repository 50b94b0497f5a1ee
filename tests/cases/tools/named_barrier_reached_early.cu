// expect: data-race
// tool: racecheck
// A producer warp arrives at a named barrier before it has written, and a third warp takes no part.
#include "case.h"

template <bool InOrder> __global__ void hand_over(const int *in, int *out) {
  __shared__ int stage[32];
  int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  if (warp == 0) {
    if (!InOrder) asm volatile("bar.arrive 1, 64;" ::: "memory");
    stage[lane] = in[lane]; // FAULT
    if (InOrder) asm volatile("bar.arrive 1, 64;" ::: "memory");
  } else if (warp == 1) {
    asm volatile("bar.sync 1, 64;" ::: "memory");
    out[lane] = stage[31 - lane]; // FAULT
  }
}

int main(int argc, char **argv) {
  const int bug = parse_mode(argc, argv);
  int *in = dev_iota<int>(256), *out = dev_zeros<int>(256);
  if (bug) hand_over<false><<<1, 96>>>(in, out);
  else hand_over<true><<<1, 96>>>(in, out);
  SYNC();
  EXPECT(dev_read(out) == 31);
  CHECK(cudaFree(in)); CHECK(cudaFree(out));
  return 0;
}
