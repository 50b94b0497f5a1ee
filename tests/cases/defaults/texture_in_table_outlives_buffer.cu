// expect: use-after-free
// The kernel loads its texture from a table, and the buffer behind one of them has been freed.
#include "case.h"

__global__ void lookup(const cudaTextureObject_t *table, float *out) {
  out[threadIdx.x] = tex1Dfetch<float>(table[threadIdx.x], 2); // FAULT
}

static cudaTextureObject_t texture_over(float *texels) {
  cudaResourceDesc resource = {}; cudaTextureDesc how = {}; cudaTextureObject_t object;
  resource.resType = cudaResourceTypeLinear;
  resource.res.linear = {texels, cudaCreateChannelDesc<float>(), 4 * sizeof(float)};
  CHECK(cudaCreateTextureObject(&object, &resource, &how, nullptr));
  return object;
}

int main(int argc, char **argv) {
  float *first = dev_iota<float>(4), *second = dev_iota<float>(4), *out = dev_zeros<float>(2);
  const cudaTextureObject_t objects[] = {texture_over(first), texture_over(second)}, *table = dev_copy(objects, 2);
  lookup<<<1, 2>>>(table, out);
  if (parse_mode(argc, argv)) CHECK(cudaFree(second));
  lookup<<<1, 2>>>(table, out);
  for (cudaTextureObject_t object : objects) CHECK(cudaDestroyTextureObject(object)); // the launch may still wait
  SYNC();
  EXPECT(dev_read(out + 1) == 2);
  return 0;
}
