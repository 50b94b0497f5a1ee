// expect: out-of-bounds
// needs: gpu library
// flags: -lcusparse
// Column indices were read from a file that counts from one, and the matrix is said to count from zero.
#include "case.h"
#include <cusparse.h>

int main(int argc, char **argv) {
  const int bug = parse_mode(argc, argv), n = 3, offsets[] = {0, 1, 2, 3}, columns[] = {0 + bug, 1 + bug, 2 + bug};
  float *x = dev_iota<float>(n), *y = dev_zeros<float>(n), one = 1, zero = 0;
  cusparseHandle_t sparse; cusparseSpMatDescr_t a; cusparseDnVecDescr_t in, out;
  if (cusparseCreate(&sparse)) return 2;
  cusparseCreateCsr(&a, n, n, n, dev_copy(offsets, n + 1), dev_copy(columns, n), dev_iota<float>(n), CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F);
  cusparseCreateDnVec(&in, n, x, CUDA_R_32F); cusparseCreateDnVec(&out, n, y, CUDA_R_32F);
  size_t bytes;
  if (cusparseSpMV_bufferSize(sparse, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, a, in, &zero, out, CUDA_R_32F, CUSPARSE_SPMV_ALG_DEFAULT, &bytes)) return 2;
  char *buffer = dev_zeros<char>(bytes);
  if (cusparseSpMV(sparse, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, a, in, &zero, out, CUDA_R_32F, CUSPARSE_SPMV_ALG_DEFAULT, buffer)) return 2; // FAULT
  SYNC();
  EXPECT(dev_read(y + 2) == 4);
  cusparseDestroy(sparse);
  return 0;
}
