// expect: clean
// needs: async
// Stream-ordered memory crosses streams, ordered in turn by the null stream, by a wait on the
// host, and by an event that passes through a third stream.
#include "case.h"

__global__ void add_one(int *a, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) a[i]++;
}

int main(int argc, char **argv) {
  parse_mode(argc, argv);
  const int n = 1000;
  int *a, last = 0;
  cudaStream_t blocking, first, relay, second;
  cudaEvent_t event;
  CHECK(cudaStreamCreate(&blocking));
  CHECK(cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking));
  CHECK(cudaStreamCreateWithFlags(&relay, cudaStreamNonBlocking));
  CHECK(cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking));
  CHECK(cudaEventCreate(&event));

  CHECK(cudaMallocAsync(&a, n * sizeof(int), 0));
  CHECK(cudaMemsetAsync(a, 0, n * sizeof(int), blocking));
  add_one<<<4, 256, 0, blocking>>>(a, n);
  CHECK(cudaStreamSynchronize(blocking));
  add_one<<<4, 256, 0, first>>>(a, n);
  CHECK(cudaEventRecord(event, first));
  CHECK(cudaStreamWaitEvent(relay, event));
  CHECK(cudaEventRecord(event, relay));
  CHECK(cudaStreamWaitEvent(second, event));
  add_one<<<4, 256, 0, second>>>(a, n);
  CHECK(cudaMemcpyAsync(&last, a + n - 1, sizeof last, cudaMemcpyDeviceToHost, second));
  CHECK(cudaEventRecord(event, second));
  CHECK(cudaEventSynchronize(event));
  CHECK(cudaFreeAsync(a, first));
  SYNC();
  EXPECT(last == 3);
  return 0;
}
