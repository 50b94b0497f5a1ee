// expect: use-after-free
// needs: library
// flags: -lcurand
// A buffer is replaced by a larger one, and the numbers go to the old one.
#include "case.h"
#include <curand.h>

int main(int argc, char **argv) {
  const int bug = parse_mode(argc, argv), n = 100;
  float *old = dev_zeros<float>(n), *grown = dev_zeros<float>(2 * n);
  curandGenerator_t generator;
  if (curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_PHILOX4_32_10)) return 2;
  CHECK(cudaFree(old));
  if (curandGenerateNormal(generator, bug ? old : grown, n, 1000, 1)) return 2; // FAULT
  SYNC();
  EXPECT(fabsf(dev_read(grown + n - 1) - 1000) < 10);
  curandDestroyGenerator(generator); CHECK(cudaFree(grown));
  return 0;
}
