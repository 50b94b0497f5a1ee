// expect: out-of-bounds
// ldmatrix is given row addresses with a padded stride, in a tile that has no padding.
#include "case.h"

#define LOAD "ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0, %1}, [%2];"

__global__ void load_fragments(unsigned *out, int stride) {
  __shared__ __align__(16) unsigned short tile[16 * 16];
  for (int i = threadIdx.x; i < 16 * 16; i += 32) tile[i] = i;
  __syncthreads();
  unsigned row = (unsigned)__cvta_generic_to_shared(tile + threadIdx.x % 16 * stride), top, bottom;
  asm volatile(LOAD : "=r"(top), "=r"(bottom) : "r"(row) : "memory"); // FAULT
  out[threadIdx.x] = top;
  out[32 + threadIdx.x] = bottom;
}

int main(int argc, char **argv) {
  const int bug = parse_mode(argc, argv);
  unsigned *out = dev_zeros<unsigned>(64);
  load_fragments<<<1, 32>>>(out, bug ? 24 : 16);
  SYNC();
  EXPECT(dev_read(out + 4) == (17u << 16 | 16) && dev_read(out + 32) == (129u << 16 | 128));
  CHECK(cudaFree(out));
  return 0;
}
