// expect: uninitialised-read
// tool: initcheck
// cudaMemset is given a count of elements where it takes bytes, so most bins of a histogram start unwritten.
#include "case.h"

__global__ void count(const int *in, int *bins) {
  atomicAdd(&bins[in[threadIdx.x] % 16], 1); // FAULT
}

int main(int argc, char **argv) {
  const int bug = parse_mode(argc, argv);
  int *in = dev_iota<int>(64), *bins;
  CHECK(cudaMalloc(&bins, 16 * sizeof(int)));
  CHECK(cudaMemset(bins, 0, bug ? 16 : 16 * sizeof(int)));
  count<<<1, 64>>>(in, bins);
  SYNC();
  EXPECT(dev_read(bins + 15) == 4);
  CHECK(cudaFree(in)); CHECK(cudaFree(bins));
  return 0;
}
