// expect: out-of-bounds
// needs: library
// flags: -lcublasLt
// The bias has an element for each column of D, and needs one for each row.
#include "case.h"
#include <cublasLt.h>

int main(int argc, char **argv) {
  const int bug = parse_mode(argc, argv), m = 64, n = 16, k = 32;
  float *a = dev_zeros<float>(m * k), *b = dev_zeros<float>(k * n), *d = dev_zeros<float>(m * n), *bias = dev_iota<float>(bug ? n : m), one = 1, zero = 0;
  cublasLtHandle_t lt; cublasLtMatmulDesc_t matmul; cublasLtMatrixLayout_t la, lb, ld;
  cublasLtEpilogue_t epilogue = CUBLASLT_EPILOGUE_BIAS;
  if (cublasLtCreate(&lt) || cublasLtMatmulDescCreate(&matmul, CUBLAS_COMPUTE_32F, CUDA_R_32F)) return 2;
  cublasLtMatmulDescSetAttribute(matmul, CUBLASLT_MATMUL_DESC_EPILOGUE, &epilogue, sizeof epilogue);
  cublasLtMatmulDescSetAttribute(matmul, CUBLASLT_MATMUL_DESC_BIAS_POINTER, &bias, sizeof bias);
  cublasLtMatrixLayoutCreate(&la, CUDA_R_32F, m, k, m); cublasLtMatrixLayoutCreate(&lb, CUDA_R_32F, k, n, k); cublasLtMatrixLayoutCreate(&ld, CUDA_R_32F, m, n, m);
  if (cublasLtMatmul(lt, matmul, &one, a, la, b, lb, &zero, d, ld, d, ld, nullptr, nullptr, 0, 0)) return 2; // FAULT
  SYNC();
  EXPECT(dev_read(d + m * n - 1) == m - 1);
  cublasLtDestroy(lt);
  return 0;
}
