// expect: out-of-bounds
// A function reads past the end of an argument that the kernel passes on by its address.
#include "case.h"

struct Weights {
  int at[16];
};

__device__ __noinline__ int pick(const int *const *table, int index) {
  return (*table)[index]; // FAULT
}

__global__ void choose(int *out, int index, const __grid_constant__ Weights weights) {
  const int *table = weights.at;
  *out = pick(&table, index);
}

int main(int argc, char **argv) {
  const int bug = parse_mode(argc, argv);
  int *out = dev_zeros<int>(1);
  Weights weights = {};
  weights.at[15] = 9;
  choose<<<1, 1>>>(out, 15 + bug, weights);
  SYNC();
  EXPECT(dev_read(out) == 9);
  CHECK(cudaFree(out));
  return 0;
}
