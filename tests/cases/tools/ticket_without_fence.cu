// expect: data-race
// tool: racecheck
// The block that takes the last ticket sums what the others wrote, but nothing fences their writes.
#include "case.h"

template <bool Fenced> __global__ void total(const int *in, int *out) {
  __shared__ bool is_last;
  int *tickets = out + 1, *parts = out + 2;
  if (threadIdx.x == 63) parts[blockIdx.x] = in[blockIdx.x]; // FAULT
  if (Fenced && threadIdx.x == 63) __threadfence();
  __syncthreads();
  if (threadIdx.x == 0) is_last = atomicAdd(tickets, 1) == gridDim.x - 1;
  __syncthreads();
  if (is_last && threadIdx.x < gridDim.x) atomicAdd(out, parts[threadIdx.x]); // FAULT
  if (is_last && threadIdx.x == 40) *tickets = 0;
}

int main(int argc, char **argv) {
  const int bug = parse_mode(argc, argv);
  int *in = dev_iota<int>(256), *out = dev_zeros<int>(256);
  if (bug) total<false><<<8, 64>>>(in, out);
  else total<true><<<8, 64>>>(in, out);
  SYNC();
  EXPECT(dev_read(out) == 28);
  CHECK(cudaFree(in)); CHECK(cudaFree(out));
  return 0;
}
