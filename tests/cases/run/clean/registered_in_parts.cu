// expect: clean
// A host array is registered in two parts, and a kernel walks over both.
#include "case.h"

__global__ void fill(int *all, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) all[i] = n;
}

int main() {
  const int part = 1 << 14, part_bytes = part * sizeof(int);
  int *all = (int *)aligned_alloc(part_bytes, 2 * part_bytes);
  CHECK(cudaHostRegister(all, part_bytes, cudaHostRegisterMapped));
  CHECK(cudaHostRegister(all + part, part_bytes, cudaHostRegisterMapped));
  fill<<<2 * part / 256, 256>>>(all, 2 * part);
  SYNC();
  EXPECT(all[0] == 2 * part && all[2 * part - 1] == 2 * part);
  CHECK(cudaHostUnregister(all));
  fill<<<part / 256, 256>>>(all + part, part);
  SYNC();
  EXPECT(all[2 * part - 1] == part);
  CHECK(cudaHostUnregister(all + part));
  free(all);
  return 0;
}
