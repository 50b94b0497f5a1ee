// Calls of cuBLAS, cuBLASLt and cuRAND, against plain loops. It passes on a GPU too.
#include "case.h"

#include <cmath>
#include <cublasLt.h>
#include <cublas_v2.h>
#include <curand.h>
#include <functional>
#include <vector>

#define REQUIRE(condition) case_require(condition, #condition, __FILE__, __LINE__, 1)
#define CALL(call) REQUIRE((call) == 0)

enum { M = 5, N = 4, K = 3, LD = 8, SIZE = 3 * LD * LD };

// Small integers, which every type holds exactly.
template <class T> struct Array {
    std::vector<T> host = std::vector<T>(SIZE);
    T *device;
    explicit Array(int seed)
    {
        for (int i = 0; i < SIZE; i++)
            host[i] = T(float((i * seed + i / 7) % 5 - 2));
        device = dev_copy(host.data(), SIZE);
    }
    double at(int i) const { return float(host[i]); }
    double at(bool transposed, int row, int column, int first = 0) const
    {
        return at(first + (transposed ? row * LD + column : column * LD + row));
    }
    void want(int i, double value) { host[i] = T(float(value)); }
    bool is_as_wanted() const
    {
        std::vector<T> got(SIZE);
        CHECK(cudaMemcpy(got.data(), device, SIZE * sizeof(T), cudaMemcpyDeviceToHost));
        for (int i = 0; i < SIZE; i++)
            if (!(std::fabs(float(got[i]) - at(i)) <= 1e-2))
                return false;
        return true;
    }
};

static void for_each_element(const std::function<void(int, int)> &visit)
{
    for (int i = 0; i < M * N; i++)
        visit(i % M, i / M);
}

template <class T> static double dot(Array<T> &a, bool ta, Array<T> &b, bool tb, int i, int j, int first = 0)
{
    double sum = 0;
    for (int k = 0; k < K; k++)
        sum += a.at(ta, i, k, first) * b.at(tb, k, j);
    return sum;
}

static void products(cublasHandle_t h)
{
    for (int form = 0; form < 4; form++) {
        auto ta = cublasOperation_t(form & 1), tb = cublasOperation_t(form / 2);
        Array<__half> a(3), b(4);
        Array<float> c(2);
        float alpha = 2, beta = -1;
        CALL(cublasGemmStridedBatchedEx(h, ta, tb, M, N, K, &alpha, a.device, CUDA_R_16F, LD, LD * LD,
                                        b.device, CUDA_R_16F, LD, 0, &beta, c.device, CUDA_R_32F, LD,
                                        LD * LD, 3, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
        for (int first = 0; first < SIZE; first += LD * LD)
            for_each_element([&](int i, int j) {
                c.want(first + j * LD + i, 2 * dot(a, ta, b, tb, i, j, first) - c.at(false, i, j, first));
            });
        REQUIRE(c.is_as_wanted());
    }
}

static void listed_products_and_systems(cublasHandle_t h)
{
    Array<double> a(3), b(4), c(2), x(1);
    double one = 1, zero = 0, **lists = dev_copy(std::vector{a.device, b.device, c.device}.data(), 3);
    CALL(cublasDgemmBatched(h, CUBLAS_OP_N, CUBLAS_OP_T, M, N, K, &one, lists, LD, lists + 1, LD, &zero,
                            lists + 2, LD, 1));
    for_each_element([&](int i, int j) { c.want(j * LD + i, dot(a, false, b, true, i, j)); });
    REQUIRE(c.is_as_wanted());
    REQUIRE(cublasDgemm(h, CUBLAS_OP_N, CUBLAS_OP_N, M, N, K, &one, a.device, M - 1, b.device, LD, &zero,
                        c.device, LD) == CUBLAS_STATUS_INVALID_VALUE);

    CALL(cublasDtrsm(h, CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_UPPER, CUBLAS_OP_T, CUBLAS_DIAG_UNIT, M, N, &one,
                     a.device, LD, x.device, LD));
    for_each_element([&](int i, int j) {
        for (int k = 0; k < i; k++)
            x.want(j * LD + i, x.at(false, i, j) - a.at(true, i, k) * x.at(false, k, j));
    });
    REQUIRE(x.is_as_wanted());

    CALL(cublasDgeam(h, CUBLAS_OP_T, CUBLAS_OP_N, M, N, &one, a.device, LD, &one, b.device, LD, c.device, LD));
    for_each_element([&](int i, int j) { c.want(j * LD + i, a.at(true, i, j) + b.at(false, i, j)); });
    REQUIRE(c.is_as_wanted());
}

static void vectors(cublasHandle_t h)
{
    Array<float> a(3), x(4), y(2);
    float two = 2, result, wanted = 0;
    CALL(cublasSaxpy(h, M, &two, x.device, -2, y.device, 3));
    for (int i = 0; i < M; i++)
        y.want(3 * i, y.at(3 * i) + 2 * x.at(2 * (M - 1 - i)));
    CALL(cublasSgemv(h, CUBLAS_OP_T, K, M, &two, a.device, LD, x.device, 1, &two, y.device, 2));
    for (int i = 0; i < M; i++)
        y.want(2 * i, 2 * y.at(2 * i) + 2 * dot(a, true, x, false, i, 0));
    REQUIRE(y.is_as_wanted());
    CALL(cublasSger(h, M, N, &two, x.device, 1, y.device, 2, a.device, LD));
    for_each_element([&](int i, int j) { a.want(j * LD + i, a.at(false, i, j) + 2 * x.at(i) * y.at(2 * j)); });
    REQUIRE(a.is_as_wanted());

    for (int i = 0; i < M; i++)
        wanted += x.at(2 * i) * x.at(2 * i);
    CALL(cublasSnrm2(h, M, x.device, 2, &result));
    REQUIRE(std::fabs(result * result - wanted) < 1e-3);
    CALL(cublasSetPointerMode(h, CUBLAS_POINTER_MODE_DEVICE));
    CALL(cublasSdot(h, M, x.device, 2, x.device, 2, y.device));
    CALL(cublasGetVector(1, sizeof result, y.device, 1, &result, 1));
    REQUIRE(result == wanted);
}

static void product_with_epilogue()
{
    Array<float> a(3), b(4), bias(2), d(1);
    cublasLtHandle_t h;
    cublasLtMatmulDesc_t operation;
    cublasLtMatrixLayout_t layouts[3];
    const int transposed = CUBLAS_OP_T, epilogue = CUBLASLT_EPILOGUE_GELU_BIAS;
    const int shapes[][2] = {{K, M}, {K, N}, {M, N}};
    float one = 1, zero = 0;
    CALL(cublasLtCreate(&h));
    CALL(cublasLtMatmulDescCreate(&operation, CUBLAS_COMPUTE_32F, CUDA_R_32F));
    CALL(cublasLtMatmulDescSetAttribute(operation, CUBLASLT_MATMUL_DESC_TRANSA, &transposed, 4));
    CALL(cublasLtMatmulDescSetAttribute(operation, CUBLASLT_MATMUL_DESC_EPILOGUE, &epilogue, 4));
    CALL(cublasLtMatmulDescSetAttribute(operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, &bias.device, 8));
    for (int i = 0; i < 3; i++)
        CALL(cublasLtMatrixLayoutCreate(layouts + i, CUDA_R_32F, shapes[i][0], shapes[i][1], LD));
    CALL(cublasLtMatmul(h, operation, &one, a.device, layouts[0], b.device, layouts[1], &zero, d.device,
                        layouts[2], d.device, layouts[2], nullptr, nullptr, 0, 0));
    for_each_element([&](int i, int j) {
        double x = dot(a, true, b, false, i, j) + bias.at(i);
        d.want(j * LD + i, x * (1 + std::erf(x / std::sqrt(2))) / 2);
    });
    REQUIRE(d.is_as_wanted());
}

static void random_numbers()
{
    Array<float> numbers(1);
    curandGenerator_t on_device, on_host;
    CALL(curandCreateGenerator(&on_device, CURAND_RNG_PSEUDO_DEFAULT));
    CALL(curandCreateGeneratorHost(&on_host, CURAND_RNG_PSEUDO_DEFAULT));
    for (curandGenerator_t generator : {on_device, on_host}) {
        CALL(curandSetPseudoRandomGeneratorSeed(generator, 7));
        CALL(curandGenerateNormal(generator, generator == on_host ? numbers.host.data() : numbers.device,
                                  SIZE, 100, 2));
        CALL(curandDestroyGenerator(generator));
    }
    REQUIRE(numbers.is_as_wanted() && std::fabs(numbers.at(0) - 100) < 10);
}

int main()
{
    cublasHandle_t h;
    CALL(cublasCreate(&h));
    products(h);
    listed_products_and_systems(h);
    vectors(h);
    CALL(cublasDestroy(h));
    product_with_epilogue();
    random_numbers();
}
