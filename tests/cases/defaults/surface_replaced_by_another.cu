// expect: use-after-free
// flags: -G
// A surface is destroyed and made anew, and the kernel is given the old handle.
#include "case.h"

__global__ void paint(cudaSurfaceObject_t surface) {
  surf2Dwrite(7.0f, surface, threadIdx.x * sizeof(float), 0); // FAULT
}

int main(int argc, char **argv) {
  cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
  cudaResourceDesc resource = {};
  cudaSurfaceObject_t old, fresh;
  CHECK(cudaMallocArray(&resource.res.array.array, &format, 4, 1, cudaArraySurfaceLoadStore));
  CHECK(cudaCreateSurfaceObject(&old, &resource));
  CHECK(cudaDestroySurfaceObject(old));
  CHECK(cudaCreateSurfaceObject(&fresh, &resource));
  paint<<<1, 4>>>(parse_mode(argc, argv) ? old : fresh);
  SYNC();
  float row[4];
  CHECK(cudaMemcpy2DFromArray(row, sizeof row, resource.res.array.array, 0, 0, sizeof row, 1, cudaMemcpyDeviceToHost));
  EXPECT(row[3] == 7);
  return 0;
}
