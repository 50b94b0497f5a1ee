// expect: data-race
// tool: racecheck
// All blocks add to one total, with an atomic that is one only within its block.
#include "case.h"

template <bool ForDevice> __global__ void total(const int *in, int *out) {
  int v = in[blockIdx.x * blockDim.x + threadIdx.x];
  if (ForDevice) atomicAdd(out, v);
  else atomicAdd_block(out, v); // FAULT
  atomicAdd_block(&out[1 + blockIdx.x], v);
}

int main(int argc, char **argv) {
  const int bug = parse_mode(argc, argv);
  int *in = dev_iota<int>(256), *out = dev_zeros<int>(256);
  if (bug) total<false><<<4, 64>>>(in, out);
  else total<true><<<4, 64>>>(in, out);
  SYNC();
  EXPECT(dev_read(out) == 32640 && dev_read(out + 1) == 2016);
  CHECK(cudaFree(in)); CHECK(cudaFree(out));
  return 0;
}
