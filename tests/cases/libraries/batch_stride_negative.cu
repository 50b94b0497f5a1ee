// expect: out-of-bounds
// needs: library
// flags: -lcublas
// A batch is walked backwards with a negative stride, but from its first matrix and not from its last.
#include "case.h"
#include <cublas_v2.h>

int main(int argc, char **argv) {
  const int bug = parse_mode(argc, argv), n = 4, batch = 3, size = n * n;
  float *a = dev_iota<float>(batch * size), *b = dev_iota<float>(size), *c = dev_zeros<float>(batch * size), one = 1, zero = 0;
  const float *start = bug ? a : a + (batch - 1) * size;
  cublasHandle_t blas;
  if (cublasCreate(&blas)) return 2;
  if (cublasSgemmStridedBatched(blas, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, start, n, -size, b, n, 0, &zero, c, n, size, batch)) return 2; // FAULT
  SYNC();
  EXPECT(dev_read(c + (batch - 1) * size) == 56);
  cublasDestroy(blas); CHECK(cudaFree(a)); CHECK(cudaFree(b)); CHECK(cudaFree(c));
  return 0;
}
