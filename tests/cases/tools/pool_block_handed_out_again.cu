// expect: uninitialised-read
// tool: initcheck
// A pool hands out the block that it has just taken back. It still holds its last owner's zeros, so the sum is right.
#include "case.h"
#include <warpsan.h>

__global__ void accumulate(const int *in, int *sums) {
  sums[threadIdx.x] += in[threadIdx.x]; // FAULT
}

int main(int argc, char **argv) {
  const int bug = parse_mode(argc, argv);
  int *in = dev_iota<int>(32), *pool = dev_zeros<int>(1024), *block = pool + 256;
  warpsan_pool_allocated(block, 32 * sizeof(int));
  CHECK(cudaMemset(block, 0, 32 * sizeof(int)));
  warpsan_pool_freed(block);
  warpsan_pool_allocated(block, 32 * sizeof(int));
  if (!bug) CHECK(cudaMemset(block, 0, 32 * sizeof(int)));
  accumulate<<<1, 32>>>(in, block);
  SYNC();
  EXPECT(dev_read(block + 31) == 31);
  warpsan_pool_freed(block);
  CHECK(cudaFree(in)); CHECK(cudaFree(pool));
  return 0;
}
