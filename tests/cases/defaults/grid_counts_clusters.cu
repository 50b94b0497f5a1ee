// expect: out-of-bounds
// The kernel fixes the size of its blocks and clusters, so the launch counts clusters, and twice as many blocks run.
#include "case.h"

__block_size__((32, 1, 1), (2, 1, 1)) __global__ void fill(int *p) {
  p[blockIdx.x * blockDim.x + threadIdx.x] = 1; // FAULT
}

int main(int argc, char **argv) {
  int *p = dev_zeros<int>(parse_mode(argc, argv) ? 96 : 192);
  fill<<<3>>>(p);
  SYNC();
  EXPECT(dev_read(p + 191) == 1);
  return 0;
}
