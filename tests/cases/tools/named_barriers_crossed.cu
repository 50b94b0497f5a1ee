// expect: barrier-misuse
// tool: synccheck
// A producer and a consumer each wait at the barrier that the other comes to second. The run would hang.
#include "case.h"

template <bool Bug> __global__ void hand_over(const int *in, int *out) {
  __shared__ int slot[32];
  if (threadIdx.x < 32) {
    slot[threadIdx.x] = in[threadIdx.x];
    asm volatile("bar.sync 1, 64;" ::: "memory"); // FAULT
    asm volatile("bar.arrive 2, 64;" ::: "memory");
  } else {
    if (!Bug) asm volatile("bar.arrive 1, 64;" ::: "memory");
    asm volatile("bar.sync 2, 64;" ::: "memory"); // FAULT
    if (Bug) asm volatile("bar.arrive 1, 64;" ::: "memory");
    out[threadIdx.x - 32] = slot[threadIdx.x - 32];
  }
}

int main(int argc, char **argv) {
  const int bug = parse_mode(argc, argv);
  int *in = dev_iota<int>(256), *out = dev_zeros<int>(256);
  if (bug) hand_over<true><<<2, 64>>>(in, out);
  else hand_over<false><<<2, 64>>>(in, out);
  SYNC();
  EXPECT(dev_read(out + 5) == 5);
  CHECK(cudaFree(in)); CHECK(cudaFree(out));
  return 0;
}
