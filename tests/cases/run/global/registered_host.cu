// expect: out-of-bounds
// Only part of a host array is registered, and a kernel reads all of it.
#include "case.h"

__global__ void scale(int *out, const int *in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  int value = in[i]; // FAULT
  out[i] = 2 * value;
}

int main(int argc, char **argv) {
  const int bug = parse_mode(argc, argv), n = 1000;
  int *host = (int *)aligned_alloc(4096, 4096), *in, *out = dev_zeros<int>(n);
  for (int i = 0; i < n; i++) host[i] = i;
  CHECK(cudaHostRegister(host, (n - bug) * sizeof(int), cudaHostRegisterMapped));
  CHECK(cudaHostGetDevicePointer(&in, host, 0));
  scale<<<4, 256>>>(out, in, n);
  SYNC();
  EXPECT(dev_read(out + n - 1) == 2 * (n - 1));
  CHECK(cudaHostUnregister(host));
  CHECK(cudaFree(out));
  free(host);
  return 0;
}
