// The host's time for small calls of cuBLAS. Run it with and without warpsan.
#include "../runtime/host_time.h"

#include <cublasLt.h>
#include <cublas_v2.h>

enum { N = 64, BATCH = 100 };

int main()
{
    float *a = dev_zeros<float>(N * N), *b = dev_zeros<float>(N * N), *c = dev_zeros<float>(N * N);
    const float one = 1;
    cublasHandle_t blas;
    cublasLtHandle_t light;
    cublasLtMatmulDesc_t product;
    cublasLtMatrixLayout_t layouts[3];
    EXPECT(!cublasCreate(&blas) && !cublasLtCreate(&light));
    EXPECT(!cublasLtMatmulDescCreate(&product, CUBLAS_COMPUTE_32F, CUDA_R_32F));
    for (cublasLtMatrixLayout_t &layout : layouts)
        EXPECT(!cublasLtMatrixLayoutCreate(&layout, CUDA_R_32F, N, N, N));

    int failures = 0;
    time_calls("cublasSaxpy", BATCH, [&](int) { failures += cublasSaxpy(blas, N, &one, a, 1, c, 1); });
    time_calls("cublasSgemm", BATCH, [&](int) {
        failures += cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, N, N, N, &one, a, N, b, N, &one, c, N);
    });
    time_calls("cublasLtMatmul", BATCH, [&](int) {
        failures += cublasLtMatmul(light, product, &one, a, layouts[0], b, layouts[1], &one, c, layouts[2],
                                   c, layouts[2], nullptr, nullptr, 0, nullptr);
    });
    EXPECT(!failures);
    return 0;
}
