// expect: out-of-bounds
// A function that is called through a pointer returns a row in a struct; the row lies in the next shared array.
#include "case.h"

struct Row { float *items; int count; };

__device__ Row row_of(float *matrix, int row) { return {matrix + 8 * row, 8}; }
__device__ Row first_row(float *matrix, int) { return {matrix, 8}; }
__device__ Row (*pickers[])(float *, int) = {row_of, first_row};

__device__ __noinline__ void clear(Row row) {
  for (int i = 0; i < row.count; i++) row.items[i] = 0; // FAULT
}

__global__ void mask(int picker, int row, float *out) {
  __shared__ float scores[32], weights[32];
  scores[threadIdx.x] = 1, weights[threadIdx.x] = 2;
  __syncthreads();
  if (threadIdx.x == 0) clear(pickers[picker](scores, row)), clear(pickers[picker](weights, 1));
  __syncthreads();
  out[threadIdx.x] = scores[threadIdx.x] + weights[threadIdx.x];
}

int main(int argc, char **argv) {
  float *out = dev_zeros<float>(32);
  mask<<<1, 32>>>(0, 3 + parse_mode(argc, argv), out);
  SYNC();
  EXPECT(dev_read(out) == 3 && dev_read(out + 31) == 2);
  return 0;
}
