/* A stand-in for cuBLAS, of the major version MAJOR. A call launches an empty kernel, and touches
 * no operand. Its handle is the pointer mode, and then the stream. */
#include <cuda.h>

enum { INVALID_VALUE = 7 };

typedef struct {
    int pointer_mode;
    CUstream stream;
} handle;

static int launch(const handle *h, const void *operand)
{
    static const char code[] = ".version 7.0\n.target sm_75\n.address_size 64\n"
                               ".visible .entry mock(.param .u64 p) { ret; }";
    static CUfunction kernel;
    CUmodule module;
    if (!kernel &&
        (cuModuleLoadData(&module, code) || cuModuleGetFunction(&kernel, module, "mock")))
        return 1;
    return (int)cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, h->stream, (void *[]){&operand}, 0);
}

int cublasGetPointerMode_v2(const handle *h, int *mode)
{
    *mode = h->pointer_mode;
    return 0;
}

int cublasGetStream_v2(const handle *h, CUstream *stream)
{
    *stream = h->stream;
    return 0;
}

int cublasSscal_v2(const handle *h, int n, const float *alpha, float *x, int incx)
{
    return n == MAJOR ? -MAJOR : launch(h, x);
}

/* The call within is at fault, but is the library's own affair. */
int cublasSgemm_v2(const handle *h, int transa, int transb, int m, int n, int k, const float *alpha,
                   const float *a, int lda, const float *b, int ldb, const float *beta, float *c,
                   int ldc)
{
    return ldc < m ? INVALID_VALUE : cublasSscal_v2(h, 1 << 20, beta, c, 1);
}

int cublasSgemmStridedBatched(const handle *h)
{
    return launch(h, 0);
}

int cublasSgemmBatched(const handle *h)
{
    return launch(h, 0);
}
