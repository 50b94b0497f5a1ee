// expect: use-after-free
// needs: async
// The owner frees stream-ordered memory without waiting for the stream that reads it. Either the
// read or the free may be named.
#include "case.h"

__global__ void scale(int *out, const int *in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  int value = in[i]; // FAULT
  out[i] = 2 * value;
}

int main(int argc, char **argv) {
  const int bug = parse_mode(argc, argv), n = 1000;
  int *out = dev_zeros<int>(n), *in;
  SYNC();
  cudaStream_t owner, worker;
  cudaEvent_t ready, done;
  CHECK(cudaStreamCreateWithFlags(&owner, cudaStreamNonBlocking));
  CHECK(cudaStreamCreateWithFlags(&worker, cudaStreamNonBlocking));
  CHECK(cudaEventCreateWithFlags(&ready, cudaEventDisableTiming));
  CHECK(cudaEventCreateWithFlags(&done, cudaEventDisableTiming));
  CHECK(cudaMallocAsync(&in, n * sizeof(int), owner));
  CHECK(cudaMemsetAsync(in, 1, n * sizeof(int), owner));
  CHECK(cudaEventRecord(ready, owner));
  CHECK(cudaStreamWaitEvent(worker, ready));
  scale<<<4, 256, 0, worker>>>(out, in, n);
  CHECK(cudaEventRecord(done, worker));
  if (!bug) CHECK(cudaStreamWaitEvent(owner, done));
  CHECK(cudaFreeAsync(in, owner)); // FAULT
  SYNC();
  EXPECT(dev_read(out + n - 1) == 0x02020202);
  CHECK(cudaEventDestroy(ready));
  CHECK(cudaEventDestroy(done));
  CHECK(cudaStreamDestroy(owner));
  CHECK(cudaStreamDestroy(worker));
  CHECK(cudaFree(out));
  return 0;
}
