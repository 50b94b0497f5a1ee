// expect: uninitialised-read
// tool: initcheck
// Both sides of a choice are loaded and computed. The unwritten side matters only if it is the one chosen.
#include "case.h"

__global__ void update(const float *x, const float *old, float keep, bool blends, float *out) {
  float fresh = x[threadIdx.x];
  float blended = fresh + keep * ((const volatile float *)old)[threadIdx.x]; // FAULT
  out[threadIdx.x] = blends ? blended : fresh;
}

int main(int argc, char **argv) {
  const int bug = parse_mode(argc, argv);
  float *x = dev_iota<float>(32), *old, *out = dev_zeros<float>(32);
  CHECK(cudaMalloc(&old, 32 * sizeof(float)));
  update<<<1, 32>>>(x, old, 0.5f, bug, out);
  SYNC();
  EXPECT(dev_read(out + 31) == 31);
  CHECK(cudaFree(x)); CHECK(cudaFree(old)); CHECK(cudaFree(out));
  return 0;
}
