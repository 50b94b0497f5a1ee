// expect: clean
// needs: async
// Streams that use stream-ordered memory are ordered only through flags: first one that the host
// watches, then one that a kernel watches.
#include "case.h"

__global__ void add_and_signal(int *sum, const int *in, volatile int *flag) {
  *sum += *in;
  __threadfence_system();
  *flag = 1;
}

__global__ void add_and_release(int *sum, const int *in, int *flag) {
  *sum += *in;
  __threadfence();
  atomicExch(flag, 1);
}

__global__ void await(int *flag) {
  while (!atomicAdd(flag, 0)) {
  }
}

static int *allocate_one(cudaStream_t stream) {
  int *in;
  CHECK(cudaMallocAsync(&in, sizeof *in, stream));
  CHECK(cudaMemsetAsync(in, 1, sizeof *in, stream));
  CHECK(cudaStreamSynchronize(stream));
  return in;
}

int main() {
  int *sum = dev_zeros<int>(1), *device_flag = dev_zeros<int>(1), *host_flag;
  CHECK(cudaMallocHost(&host_flag, sizeof *host_flag));
  *host_flag = 0;
  SYNC();
  cudaStream_t owner, worker;
  CHECK(cudaStreamCreateWithFlags(&owner, cudaStreamNonBlocking));
  CHECK(cudaStreamCreateWithFlags(&worker, cudaStreamNonBlocking));

  int *in = allocate_one(owner);
  add_and_signal<<<1, 1, 0, worker>>>(sum, in, host_flag);
  while (!*(volatile int *)host_flag) {
  }
  CHECK(cudaFreeAsync(in, owner));

  in = allocate_one(owner);
  add_and_release<<<1, 1, 0, worker>>>(sum, in, device_flag);
  await<<<1, 1, 0, owner>>>(device_flag);
  CHECK(cudaFreeAsync(in, owner));
  SYNC();
  EXPECT(dev_read(sum) == 0x02020202);
  return 0;
}
