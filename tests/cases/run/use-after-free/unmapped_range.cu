// expect: use-after-free
// needs: driver
// A growable array is made of two mappings, and is read after the second was unmapped. One pointer
// may cross from a mapping into the next.
#include "case.h"
#include <cuda.h>

#define DRIVER(call) case_require((call) == CUDA_SUCCESS, #call, __FILE__, __LINE__, 2)

__global__ void sample(int *out, const int *a, size_t step) {
  int value = a[threadIdx.x * step]; // FAULT
  out[threadIdx.x] = value;
}

int main(int argc, char **argv) {
  const int bug = parse_mode(argc, argv);
  int *out = dev_zeros<int>(32);
  CUmemAllocationProp properties = {};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, 0};
  CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  size_t granule;
  CUdeviceptr base;
  DRIVER(cuMemGetAllocationGranularity(&granule, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
  DRIVER(cuMemAddressReserve(&base, 4 * granule, 0, 0, 0));
  for (int i = 0; i < 2; i++) {
    CUmemGenericAllocationHandle memory;
    DRIVER(cuMemCreate(&memory, granule, &properties, 0));
    DRIVER(cuMemMap(base + i * granule, granule, 0, memory, 0));
    DRIVER(cuMemRelease(memory));
  }
  DRIVER(cuMemSetAccess(base, 2 * granule, &access, 1));
  DRIVER(cuMemsetD32(base, 7, 2 * granule / sizeof(int)));
  SYNC();
  if (bug) DRIVER(cuMemUnmap(base + granule, granule));
  sample<<<1, 32>>>(out, (int *)base, 2 * granule / sizeof(int) / 32);
  SYNC();
  EXPECT(dev_read(out + 31) == 7);
  if (!bug) DRIVER(cuMemUnmap(base + granule, granule));
  DRIVER(cuMemUnmap(base, granule));
  DRIVER(cuMemAddressFree(base, 4 * granule));
  CHECK(cudaFree(out));
  return 0;
}
