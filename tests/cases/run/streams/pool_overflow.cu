// expect: out-of-bounds
// needs: async
// A block from the program's own memory pool is one element short.
#include "case.h"

__global__ void scale(int *out, const int *in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  int value = in[i]; // FAULT
  out[i] = 2 * value;
}

int main(int argc, char **argv) {
  const int bug = parse_mode(argc, argv), n = 1000;
  int *out = dev_zeros<int>(n), *in, *neighbour;
  cudaMemPoolProps properties = {};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {cudaMemLocationTypeDevice, 0};
  cudaMemPool_t pool;
  CHECK(cudaMemPoolCreate(&pool, &properties));
  size_t bytes = (n - bug) * sizeof(int);
  CHECK(cudaMallocFromPoolAsync(&in, bytes, pool, 0));
  CHECK(cudaMallocFromPoolAsync(&neighbour, bytes, pool, 0));
  CHECK(cudaMemsetAsync(in, 1, bytes, 0));
  scale<<<4, 256>>>(out, in, n);
  CHECK(cudaFreeAsync(in, 0));
  CHECK(cudaFreeAsync(neighbour, 0));
  SYNC();
  EXPECT(dev_read(out + n - 1) == 0x02020202);
  CHECK(cudaMemPoolDestroy(pool));
  CHECK(cudaFree(out));
  return 0;
}
