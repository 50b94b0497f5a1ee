// expect: clean
// flags: -G
// Atomics on bytes and halves work on the word around them, here in other functions and in shared memory too.
#include "case.h"
#include <cuda/atomic>

__device__ void add_half(unsigned short *at, unsigned short value) {
  unsigned *word = (unsigned *)((char *)at - ((size_t)at & 2)), shift = (size_t)at & 2 ? 16 : 0;
  for (unsigned old = *word, seen; (seen = atomicCAS(word, old, old + (value << shift))) != old;) old = seen;
}

__global__ void count(unsigned char *bytes, unsigned short *halves) {
  __shared__ unsigned char tally[5];
  tally[threadIdx.x] = 0;
  __syncthreads();
  cuda::atomic_ref<unsigned char, cuda::thread_scope_block>(tally[threadIdx.x]).fetch_add(2);
  __syncthreads();
  cuda::atomic_ref<unsigned char, cuda::thread_scope_device>(bytes[threadIdx.x]).fetch_add(tally[threadIdx.x]);
  add_half(halves + threadIdx.x, 3);
}

int main() {
  unsigned char *bytes = dev_zeros<unsigned char>(5);
  unsigned short *halves = dev_zeros<unsigned short>(5);
  count<<<1, 5>>>(bytes, halves);
  SYNC();
  EXPECT(dev_read(bytes + 4) == 2 && dev_read(halves + 4) == 3);
  return 0;
}
