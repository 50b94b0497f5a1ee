// expect: clean
// needs: async
// A kernel waits for the host, which first tries an allocation that cannot succeed.
#include "case.h"
#include <unistd.h>

__global__ void serve(int *const *table, const volatile int *stop) {
  while (!*stop) {}
  *table[0] = 1;
}

int main() {
  int *out = dev_zeros<int>(1), **table = dev_copy(&out, 1), *stop;
  void *scratch, *huge;
  cudaStream_t s;
  alarm(30);
  CHECK(cudaStreamCreateWithFlags(&s, cudaStreamNonBlocking));
  CHECK(cudaMallocHost(&stop, sizeof *stop));
  *stop = 0;
  CHECK(cudaMallocAsync(&scratch, 1000, s));
  SYNC();
  serve<<<1, 1, 0, s>>>(table, stop);
  CHECK(cudaFreeAsync(scratch, s));
  EXPECT(cudaMalloc(&huge, 1ull << 39) == cudaErrorMemoryAllocation);
  cudaGetLastError();
  *(volatile int *)stop = 1;
  SYNC();
  EXPECT(dev_read(out) == 1);
  return 0;
}
