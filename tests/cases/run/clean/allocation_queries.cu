// expect: clean
// needs: driver
// Calls that tell how a buffer was allocated, and how large it is.
#include "case.h"
#include <cuda.h>

// 0 if there is no buffer at the address.
static unsigned long long buffer_id(const char *at) {
  unsigned long long id;
  return cuPointerGetAttribute(&id, CU_POINTER_ATTRIBUTE_BUFFER_ID, (CUdeviceptr)at) ? 0 : id;
}

int main() {
  const size_t size = 1000;
  char *plain = dev_zeros<char>(size), *managed;
  CHECK(cudaMallocManaged(&managed, size));
  cudaStream_t stream;
  CHECK(cudaStreamCreate(&stream));
  CHECK(cudaStreamAttachMemAsync(stream, managed, size, cudaMemAttachSingle));
  CHECK(cudaStreamSynchronize(stream));

  unsigned on = 1;
  EXPECT(cuPointerSetAttribute(&on, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, (CUdeviceptr)plain) == CUDA_SUCCESS);
  CUmemGenericAllocationHandle handle;
  EXPECT(cuMemRetainAllocationHandle(&handle, plain) == CUDA_ERROR_INVALID_VALUE);
  EXPECT(cuMemUnmap((CUdeviceptr)plain, 2 << 20) != CUDA_SUCCESS);
  EXPECT(dev_read(plain + size - 1) == 0);

  char *other = dev_zeros<char>(size);
  EXPECT(buffer_id(plain) && buffer_id(plain) == buffer_id(plain + size - 1));
  EXPECT(buffer_id(other) != buffer_id(plain));
  CHECK(cudaFree(plain));
  EXPECT(!buffer_id(plain) && !buffer_id(other + size) && !buffer_id(managed + size));
  CHECK(cudaFree(other));
  CHECK(cudaFree(managed));
  return 0;
}
