// expect: out-of-bounds
// needs: indirect
// A filter that is picked from a table of function pointers reads past the last element.
#include "case.h"

typedef int (*Filter)(const int *, int);

__device__ int identity(const int *a, int i) { return a[i]; }
__device__ int difference(const int *a, int i) {
  int next = a[i + 1]; // FAULT
  return next - a[i];
}
__device__ Filter filters[] = {identity, difference};

__global__ void apply(int *out, const int *a, int count, int which) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) out[i] = filters[which](a, i);
}

int main(int argc, char **argv) {
  const int bug = parse_mode(argc, argv), n = 1000;
  int *a = dev_iota<int>(n), *out = dev_zeros<int>(n);
  apply<<<4, 256>>>(out, a, n, 0);
  apply<<<4, 256>>>(out, a, bug ? n : n - 1, 1);
  SYNC();
  EXPECT(dev_read(out + n - 2) == 1 && dev_read(out + n - 1) == n - 1);
  CHECK(cudaFree(a));
  CHECK(cudaFree(out));
  return 0;
}
