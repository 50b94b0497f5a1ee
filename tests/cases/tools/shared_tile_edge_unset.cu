// expect: uninitialised-read
// tool: initcheck
// The last block fills only a part of its tile, and sums all of it.
#include "case.h"

__global__ void block_sums(const int *in, int n, bool pads, int *out) {
  __shared__ int tile[64];
  int i = blockIdx.x * 64 + threadIdx.x;
  if (i < n || pads) tile[threadIdx.x] = i < n ? in[i] : 0;
  __syncthreads();
  for (int half = 32; half; half /= 2) {
    if (threadIdx.x < half) tile[threadIdx.x] += tile[threadIdx.x + half]; // FAULT
    __syncthreads();
  }
  if (!threadIdx.x) out[blockIdx.x] = tile[0];
}

int main(int argc, char **argv) {
  const int bug = parse_mode(argc, argv);
  int *in = dev_iota<int>(128), *out = dev_zeros<int>(2);
  for (int n : {128, 128, 128, 127}) block_sums<<<2, 64>>>(in, n, !bug, out);
  SYNC();
  EXPECT(dev_read(out + 1) == 63 * 95);
  CHECK(cudaFree(in)); CHECK(cudaFree(out));
  return 0;
}
