// expect: stack-overflow
// A recursion touches no memory at all. Its frames of 16 bytes just fill the stack, or need one more.
#include "case.h"

__device__ __noinline__ unsigned digest(int n) { return n ? digest(n - 1) / 2 + n : 0; } // FAULT

__global__ void walk(int n, unsigned *out) { *out = digest(n); }

int main(int argc, char **argv) {
  unsigned *out = dev_zeros<unsigned>(1);
  CHECK(cudaDeviceSetLimit(cudaLimitStackSize, 2048));
  walk<<<1, 1>>>(127 + parse_mode(argc, argv), out);
  SYNC();
  EXPECT(dev_read(out) == 252);
  return 0;
}
