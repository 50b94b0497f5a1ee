// expect: data-race
// tool: racecheck
// A kernel that is right for two buffers is given the same one twice.
#include "case.h"

__global__ void smooth(const int *in, int *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i > 0 && i < n - 1) out[i] = in[i - 1] + in[i + 1]; // FAULT
}

int main(int argc, char **argv) {
  const int bug = parse_mode(argc, argv);
  int *in = dev_iota<int>(256), *out = dev_zeros<int>(256);
  smooth<<<4, 64>>>(in, out, 256);
  smooth<<<2, 64>>>(out, bug ? out : out + 128, 128);
  SYNC();
  EXPECT(dev_read(out + 133) == 20);
  CHECK(cudaFree(in)); CHECK(cudaFree(out));
  return 0;
}
