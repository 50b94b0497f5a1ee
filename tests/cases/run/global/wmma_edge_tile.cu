// expect: out-of-bounds
// A tensor-core product stores whole tiles into a result whose rows were not padded to 16.
#include "case.h"
#include <mma.h>

using namespace nvcuda::wmma;

__global__ void product(const half *a, const half *b, float *c) {
  fragment<matrix_a, 16, 16, 16, half, row_major> left;
  fragment<matrix_b, 16, 16, 16, half, row_major> right;
  fragment<accumulator, 16, 16, 16, float> sum;
  fill_fragment(sum, 0);
  load_matrix_sync(left, a + blockIdx.x * 16 * 16, 16);
  load_matrix_sync(right, b, 16);
  mma_sync(sum, left, right, sum);
  store_matrix_sync(c + blockIdx.x * 16 * 16, sum, 16, mem_row_major); // FAULT
}

int main(int argc, char **argv) {
  const int bug = parse_mode(argc, argv), rows = 40, padded = 48;
  half ones[padded * 16];
  for (half &value : ones) value = __float2half(1);
  half *a = dev_copy(ones, padded * 16), *b = dev_copy(ones, 16 * 16);
  float *c = dev_zeros<float>((bug ? rows : padded) * 16);
  product<<<padded / 16, 32>>>(a, b, c);
  SYNC();
  EXPECT(dev_read(c + rows * 16 - 1) == 16);
  CHECK(cudaFree(a));
  CHECK(cudaFree(b));
  CHECK(cudaFree(c));
  return 0;
}
