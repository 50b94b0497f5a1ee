// expect: out-of-bounds
// needs: gpu rdc
// A kernel launches a child for each segment, and does not shorten the last one.
#include "case.h"

__global__ void scale(int *out, const int *in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  int value = in[i]; // FAULT
  out[i] = 2 * value;
}

__global__ void split(int *out, const int *in, int n, int segment) {
  int start = threadIdx.x * segment;
  scale<<<1, segment>>>(out + start, in + start, min(segment, n - start));
}

int main(int argc, char **argv) {
  const int bug = parse_mode(argc, argv), n = 1000;
  int *in = dev_iota<int>(n), *out = dev_zeros<int>(1024);
  split<<<1, 4>>>(out, in, bug ? 1024 : n, 256);
  SYNC();
  EXPECT(dev_read(out + n - 1) == 2 * (n - 1));
  CHECK(cudaFree(in));
  CHECK(cudaFree(out));
  return 0;
}
