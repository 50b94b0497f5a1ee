// expect: out-of-bounds
// needs: driver
// A kernel that ran correctly in the primary context reads past a buffer in a second one.
#include "case.h"
#include <cuda.h>

#define DRIVER(call) case_require((call) == CUDA_SUCCESS, #call, __FILE__, __LINE__, 2)

__global__ void scale(int *out, const int *in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  int value = in[i]; // FAULT
  out[i] = 2 * value;
}

static void run(int readable, int n) {
  int *in = dev_iota<int>(readable), *out = dev_zeros<int>(n);
  scale<<<4, 256>>>(out, in, n);
  SYNC();
  EXPECT(dev_read(out + n - 1) == 2 * (n - 1));
  CHECK(cudaFree(in));
  CHECK(cudaFree(out));
}

int main(int argc, char **argv) {
  const int bug = parse_mode(argc, argv), n = 1000;
  run(n, n);
  CUcontext context;
#if CUDA_VERSION >= 13000
  DRIVER(cuCtxCreate(&context, nullptr, 0, 0));
#else
  DRIVER(cuCtxCreate(&context, 0, 0));
#endif
  run(n - bug, n);
  DRIVER(cuCtxDestroy(context));
  run(n, n);
  return 0;
}
