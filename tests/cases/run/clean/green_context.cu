// expect: clean
// needs: gpu driver
// Memory and kernels that a green context used first outlive it, and its events order streams.
#include "case.h"
#include <cuda.h>

#define DRIVER(call) case_require((call) == CUDA_SUCCESS, #call, __FILE__, __LINE__, 2)

__global__ void gather(int *out, int *const *rows, const int *order) {
  out[threadIdx.x] += rows[0][order[threadIdx.x]];
}

static CUgreenCtx create_green() {
  CUdevResource all, part;
  CUdevResourceDesc description;
  CUgreenCtx green;
  unsigned count = 1;
  DRIVER(cuDeviceGetDevResource(0, &all, CU_DEV_RESOURCE_TYPE_SM));
  DRIVER(cuDevSmResourceSplitByCount(&part, &count, &all, NULL, 0, 8));
  DRIVER(cuDevResourceGenerateDesc(&description, &part, 1));
  DRIVER(cuGreenCtxCreate(&green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM));
  return green;
}

int main() {
  const int n = 32;
  CHECK(cudaSetDevice(0));
  CUgreenCtx green = create_green();
  CUcontext inside;
  DRIVER(cuCtxFromGreenCtx(&inside, green));
  DRIVER(cuCtxPushCurrent(inside));
  int *in = dev_iota<int>(n), *out = dev_zeros<int>(n), **rows = dev_copy(&in, 1), *order;
  gather<<<1, n>>>(out, rows, in);
  SYNC();
  DRIVER(cuCtxPopCurrent(&inside));

  cudaStream_t owner, worker;
  cudaEvent_t done;
  CHECK(cudaStreamCreateWithFlags(&owner, cudaStreamNonBlocking));
  DRIVER(cuGreenCtxStreamCreate(&worker, green, CU_STREAM_NON_BLOCKING, 0));
  CHECK(cudaEventCreateWithFlags(&done, cudaEventDisableTiming));
  CHECK(cudaMallocAsync(&order, n * sizeof *order, owner));
  CHECK(cudaMemcpyAsync(order, in, n * sizeof *order, cudaMemcpyDeviceToDevice, owner));
  CHECK(cudaEventRecord(done, owner));
  DRIVER(cuGreenCtxWaitEvent(green, done));
  gather<<<1, n, 0, worker>>>(out, rows, order);
  DRIVER(cuGreenCtxRecordEvent(green, done));
  CHECK(cudaStreamWaitEvent(owner, done));
  CHECK(cudaFreeAsync(order, owner));
  SYNC();
  CHECK(cudaStreamDestroy(worker));
  DRIVER(cuGreenCtxDestroy(green));

  gather<<<1, n>>>(out, rows, in);
  SYNC();
  EXPECT(dev_read(out + n - 1) == 3 * (n - 1));
  CHECK(cudaFree(in));
  CHECK(cudaFree(out));
  CHECK(cudaFree(rows));
  return 0;
}
