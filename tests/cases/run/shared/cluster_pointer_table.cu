// expect: out-of-bounds
// needs: gpu
// A block keeps pointers to the tiles of its cluster in a table, and writes past the end of one.
#include "case.h"
#include <cooperative_groups.h>

__global__ void __cluster_dims__(2) pass_on(int *out, int shift) {
  __shared__ int tile[32];
  __shared__ int *tiles[2];
  cooperative_groups::cluster_group cluster = cooperative_groups::this_cluster();
  if (threadIdx.x < 2) tiles[threadIdx.x] = cluster.map_shared_rank(tile, threadIdx.x);
  cluster.sync();
  tiles[blockIdx.x ^ 1][threadIdx.x + shift] = 100 * blockIdx.x + threadIdx.x; // FAULT
  cluster.sync();
  out[32 * blockIdx.x + threadIdx.x] = tile[threadIdx.x];
}

int main(int argc, char **argv) {
  int shift = parse_mode(argc, argv), *out = dev_zeros<int>(64);
  pass_on<<<2, 32>>>(out, shift);
  SYNC();
  EXPECT(dev_read(out + 31) == 131 && dev_read(out + 63) == 31);
  CHECK(cudaFree(out));
  return 0;
}
