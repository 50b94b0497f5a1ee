// expect: clean
// needs: gpu rdc
// A kernel halves its range and launches itself on both parts; the device also copies and allocates.
#include "case.h"

__device__ int leaves;

__global__ void divide(int *data, int n) {
  if (n <= 32) {
    if (threadIdx.x < n) data[threadIdx.x] += 1;
    if (threadIdx.x == 0) atomicAdd(&leaves, 1);
  } else if (threadIdx.x == 0) {
    cudaStream_t side;
    cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking);
    divide<<<1, 32, 0, side>>>(data, n / 2);
    divide<<<1, 32>>>(data + n / 2, n - n / 2);
    cudaStreamDestroy(side);
  }
}

__global__ void release(int *out, int *block) {
  out[0] = block[0];
  free(block);
}

__global__ void finish(int *copy, const int *data, int n) {
  int *block = (int *)malloc(sizeof(int));
  *block = leaves;
  cudaMemcpyAsync(copy, data, n * sizeof(int), cudaMemcpyDeviceToDevice);
  release<<<1, 1, 0, cudaStreamTailLaunch>>>(copy, block);
}

int main() {
  const int n = 250;
  int *data = dev_iota<int>(n), *copy = dev_zeros<int>(n);
  divide<<<1, 32>>>(data, n);
  finish<<<1, 1>>>(copy, data, n);
  SYNC();
  EXPECT(dev_read(copy) == 8 && dev_read(copy + 1) == 2 && dev_read(copy + n - 1) == n);
  CHECK(cudaFree(data));
  CHECK(cudaFree(copy));
  return 0;
}
