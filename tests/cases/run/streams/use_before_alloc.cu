// expect: use-before-alloc
// needs: async
// A second stream uses stream-ordered memory without waiting for its allocation.
#include "case.h"

__global__ void count_up(int *scratch, int *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  scratch[i] = i; // FAULT
  out[i] = 2 * i;
}

int main(int argc, char **argv) {
  const int bug = parse_mode(argc, argv), n = 1000;
  int *out = dev_zeros<int>(n), *scratch;
  SYNC();
  cudaStream_t owner, worker;
  cudaEvent_t ready, done;
  CHECK(cudaStreamCreateWithFlags(&owner, cudaStreamNonBlocking));
  CHECK(cudaStreamCreateWithFlags(&worker, cudaStreamNonBlocking));
  CHECK(cudaEventCreateWithFlags(&ready, cudaEventDisableTiming));
  CHECK(cudaEventCreateWithFlags(&done, cudaEventDisableTiming));
  CHECK(cudaMallocAsync(&scratch, n * sizeof(int), owner));
  CHECK(cudaEventRecord(ready, owner));
  if (!bug) CHECK(cudaStreamWaitEvent(worker, ready));
  count_up<<<4, 256, 0, worker>>>(scratch, out, n);
  CHECK(cudaEventRecord(done, worker));
  CHECK(cudaStreamWaitEvent(owner, done));
  CHECK(cudaFreeAsync(scratch, owner));
  SYNC();
  EXPECT(dev_read(out + n - 1) == 2 * (n - 1));
  CHECK(cudaEventDestroy(ready));
  CHECK(cudaEventDestroy(done));
  CHECK(cudaStreamDestroy(owner));
  CHECK(cudaStreamDestroy(worker));
  CHECK(cudaFree(out));
  return 0;
}
