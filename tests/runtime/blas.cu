// blas ROWS COLUMNS MISSING: a product by cuBLAS, whose output lacks that many elements.
#include "case.h"

#include <cublas_v2.h>

int main(int argc, char **argv)
{
    if (argc != 4)
        return 3;
    int m = atoi(argv[1]), n = atoi(argv[2]), k = 64;
    float *a = dev_iota<float>(m * k), *b = dev_iota<float>(k * n), *c, one = 1, zero = 0;
    CHECK(cudaMalloc(&c, sizeof *c * (m * n - atoi(argv[3]))));
    cublasHandle_t blas;
    if (cublasCreate(&blas))
        return 2;
    if (cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, m, n, k, &one, a, m, b, k, &zero, c, m)) // GEMM
        return 2;
    SYNC();
    for (float *buffer : {a, b, c})
        CHECK(cudaFree(buffer));
    return cublasDestroy(blas);
}
