// expect: out-of-bounds
// A one-byte atomic goes to the byte after the last, which lies in the same word as that.
#include "case.h"
#include <cuda/atomic>

__global__ void count(unsigned char *hits, int n) {
  if (threadIdx.x < n) cuda::atomic_ref<unsigned char, cuda::thread_scope_device>(hits[threadIdx.x]).fetch_add(1); // FAULT
}

int main(int argc, char **argv) {
  unsigned char *hits = dev_zeros<unsigned char>(10);
  count<<<1, 32>>>(hits, 10 + parse_mode(argc, argv));
  SYNC();
  EXPECT(dev_read(hits + 9) == 1);
  return 0;
}
