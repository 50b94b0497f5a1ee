// expect: uninitialised-read
// tool: initcheck
// One byte of a table of indices is never written. A kernel and cudaMemcpy copy it over buffers that were
// written, which is no fault. Using it as an address is.
#include "case.h"

__global__ void reverse(const unsigned char *from, unsigned char *to) { to[threadIdx.x] = from[31 - threadIdx.x]; }

__global__ void gather(const unsigned char *indices, const int *table, int *out) {
  out[threadIdx.x] = table[indices[threadIdx.x]]; // FAULT
}

int main(int argc, char **argv) {
  const int bug = parse_mode(argc, argv);
  unsigned char *first, *second = dev_zeros<unsigned char>(32), *third = dev_zeros<unsigned char>(32);
  int *table = dev_iota<int>(256), *out = dev_zeros<int>(32);
  CHECK(cudaMalloc(&first, 32));
  CHECK(cudaMemset(first, 3, 31));
  reverse<<<1, 32>>>(first, second);
  CHECK(cudaMemcpy(third, second, 32, cudaMemcpyDeviceToDevice));
  gather<<<1, 31>>>(third + !bug, table, out);
  SYNC();
  EXPECT(dev_read(out) == 3);
  for (void *p : {(void *)first, (void *)second, (void *)third, (void *)table, (void *)out}) CHECK(cudaFree(p));
  return 0;
}
