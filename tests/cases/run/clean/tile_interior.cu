// expect: clean
// needs: exact
// A second pointer names the inside of a tile of dynamic shared memory, and is only indexed forwards.
#include "case.h"

#define RADIUS 3

// Filled through one name and read through the other, in either order.
__global__ void read_inside(int *out, int radius) {
  extern __shared__ int pool[];
  int *tile = pool, *inner = tile + radius;
  for (int i = threadIdx.x; i < blockDim.x + 2 * radius; i += blockDim.x) tile[i] = i;
  __syncthreads();
  out[threadIdx.x] = inner[threadIdx.x];
}

__global__ void write_inside(int *out) {
  extern __shared__ int pool[];
  int *tile = pool, *inner = tile + RADIUS, t = threadIdx.x, sum = 0;
  inner[t] = 1;
  if (t < RADIUS) tile[t] = inner[blockDim.x + t] = 1;
  __syncthreads();
  for (int k = 0; k <= 2 * RADIUS; k++) sum += tile[t + k];
  out[t] += sum;
}

// Read and written through both.
__global__ void smooth_in_place(int *out) {
  extern __shared__ int pool[];
  int *tile = pool, *inner = tile + 1, t = threadIdx.x;
  for (int i = t; i < blockDim.x + 2; i += blockDim.x) tile[i] = 2;
  __syncthreads();
  int sum = tile[t] + inner[t] + tile[t + 2];
  __syncthreads();
  inner[t] = sum;
  out[t] += inner[t];
}

int main() {
  const int n = 32, radius = 20;
  int *out = dev_zeros<int>(n);
  read_inside<<<1, n, (n + 2 * radius) * sizeof(int)>>>(out, radius);
  write_inside<<<1, n, (n + 2 * RADIUS) * sizeof(int)>>>(out);
  smooth_in_place<<<1, n, (n + 2) * sizeof(int)>>>(out);
  SYNC();
  EXPECT(dev_read(out + 5) == 25 + 7 + 6);
  CHECK(cudaFree(out));
  return 0;
}
