// expect: data-race
// tool: racecheck
// Lanes of several blocks take turns with a spin lock, and give it up before their write is fenced.
#include "case.h"

template <bool Fenced> __global__ void total(const int *in, int *out) {
  int *lock = out + 1;
  if (threadIdx.x % 16) return;
  for (int tries = 0; tries < 1 << 22; tries++) {
    if (atomicCAS(lock, 0, 1)) continue;
    __threadfence();
    *out += in[threadIdx.x]; // FAULT
    if (Fenced) __threadfence();
    atomicExch(lock, 0);
    break;
  }
}

int main(int argc, char **argv) {
  const int bug = parse_mode(argc, argv);
  int *in = dev_iota<int>(256), *out = dev_zeros<int>(256);
  if (bug) total<false><<<3, 64>>>(in, out);
  else total<true><<<3, 64>>>(in, out);
  SYNC();
  EXPECT(dev_read(out) == 3 * 96);
  CHECK(cudaFree(in)); CHECK(cudaFree(out));
  return 0;
}
