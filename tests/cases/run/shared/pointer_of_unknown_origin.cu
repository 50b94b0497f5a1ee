// expect: out-of-bounds
// A shared pointer is made from a number that went through memory, and runs past all shared memory.
#include "case.h"

__global__ void scatter(volatile unsigned *slot, int *out, int index) {
  __shared__ int tile[64];
  tile[threadIdx.x] = 0;
  *slot = (unsigned)__cvta_generic_to_shared(tile);
  __syncthreads();
  int *volatile found = (int *)__cvta_shared_to_generic(*slot);
  if (threadIdx.x == 0) found[index] = 7; // FAULT
  __syncthreads();
  out[threadIdx.x] = tile[threadIdx.x];
}

int main(int argc, char **argv) {
  const int bug = parse_mode(argc, argv);
  int *out = dev_zeros<int>(64);
  unsigned *slot = dev_zeros<unsigned>(1);
  scatter<<<1, 64>>>(slot, out, bug ? 100000 : 63);
  SYNC();
  EXPECT(dev_read(out + 63) == 7);
  CHECK(cudaFree(out));
  CHECK(cudaFree(slot));
  return 0;
}
