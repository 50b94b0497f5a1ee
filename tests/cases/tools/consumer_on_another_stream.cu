// expect: data-race
// tool: racecheck
// The event is recorded, but the consumer's stream does not wait for it.
#include "case.h"

__global__ void produce(int *data, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) data[i] = i;
}

__global__ void consume(const int *data, int *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = data[i] + 1; // FAULT
}

int main(int argc, char **argv) {
  int bug = parse_mode(argc, argv), n = 3000, *data = dev_zeros<int>(n), *out = dev_zeros<int>(n);
  cudaStream_t first, second;
  cudaEvent_t produced;
  CHECK(cudaStreamCreate(&first));
  CHECK(cudaStreamCreate(&second));
  CHECK(cudaEventCreate(&produced));
  produce<<<2, 128, 0, first>>>(data, n);
  CHECK(cudaEventRecord(produced, first));
  if (!bug) CHECK(cudaStreamWaitEvent(second, produced));
  consume<<<8, 128, 0, second>>>(data + 2000, out, 1000);
  SYNC();
  EXPECT(dev_read(out + 999) == 3000);
}
