// expect: use-after-free
// A buffer from before cudaDeviceReset is used after it.
#include "case.h"

__global__ void scale(int *out, const int *in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  int value = in[i]; // FAULT
  out[i] = 2 * value;
}

int main(int argc, char **argv) {
  const int bug = parse_mode(argc, argv), n = 1000;
  int *stale = dev_iota<int>(n), *out = dev_zeros<int>(n);
  scale<<<4, 256>>>(out, stale, n);
  SYNC();
  CHECK(cudaDeviceReset());
  int *fresh = dev_iota<int>(n);
  out = dev_zeros<int>(n);
  scale<<<4, 256>>>(out, bug ? stale : fresh, n);
  SYNC();
  EXPECT(dev_read(out + n - 1) == 2 * (n - 1));
  CHECK(cudaFree(fresh));
  CHECK(cudaFree(out));
  return 0;
}
