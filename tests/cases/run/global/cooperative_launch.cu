// expect: out-of-bounds
// After a grid-wide barrier, one thread sums more partial results than there are blocks.
#include "case.h"
#include <cooperative_groups.h>

__global__ void sum_all(const int *a, int n, int *partials, int count, int *total) {
  cooperative_groups::grid_group grid = cooperative_groups::this_grid();
  for (int i = grid.thread_rank(); i < n; i += grid.size()) atomicAdd(&partials[blockIdx.x], a[i]);
  grid.sync();
  if (grid.thread_rank() != 0) return;
  int sum = 0;
  for (int b = 0; b < count; b++) sum += partials[b]; // FAULT
  *total = sum;
}

int main(int argc, char **argv) {
  const int bug = parse_mode(argc, argv), blocks = 2;
  int n = 1000, count = blocks + bug;
  int *a = dev_iota<int>(n), *partials = dev_zeros<int>(blocks), *total = dev_zeros<int>(1);
  void *arguments[] = {&a, &n, &partials, &count, &total};
  CHECK(cudaLaunchCooperativeKernel((void *)sum_all, blocks, 64, arguments));
  SYNC();
  EXPECT(dev_read(total) == n * (n - 1) / 2);
  CHECK(cudaFree(a));
  CHECK(cudaFree(partials));
  CHECK(cudaFree(total));
  return 0;
}
