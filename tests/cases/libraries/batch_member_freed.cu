// expect: use-after-free
// needs: library
// flags: -lcublas
// An array of pointers on the device still names a matrix that has been freed.
#include "case.h"
#include <cublas_v2.h>

int main(int argc, char **argv) {
  const int bug = parse_mode(argc, argv), n = 4;
  float *in[] = {dev_iota<float>(n * n), dev_iota<float>(n * n)}, *out[] = {dev_zeros<float>(n * n), dev_zeros<float>(n * n)};
  float **a = dev_copy(in, 2), **c = dev_copy(out, 2), one = 1, zero = 0;
  cublasHandle_t blas;
  if (cublasCreate(&blas)) return 2;
  if (bug) CHECK(cudaFree(in[1]));
  if (cublasSgemmBatched(blas, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, a, n, a, n, &zero, c, n, 2)) return 2; // FAULT
  if (!bug) CHECK(cudaFree(in[1]));
  SYNC();
  EXPECT(dev_read(out[1]) == 56);
  cublasDestroy(blas);
  return 0;
}
