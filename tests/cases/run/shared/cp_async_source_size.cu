// expect: out-of-bounds
// needs: async
// The last asynchronous copy of a row has a source size that was rounded up. With the exact size,
// copies that reach or start past the end read nothing there, and are legal.
#include "case.h"

#define COPY "cp.async.cg.shared.global [%0], [%1], 16, %2;"

__global__ void padded_copy(int *out, const int *in, int readable) {
  __shared__ __align__(16) int tile[128];
  int first = 4 * threadIdx.x, bytes = 4 * max(0, min(4, readable - first));
  unsigned to = (unsigned)__cvta_generic_to_shared(tile + first);
  asm volatile(COPY :: "r"(to), "l"(in + first), "r"(bytes) : "memory"); // FAULT
  asm volatile("cp.async.wait_all;" ::: "memory");
  for (int i = first; i < first + 4; i++) out[i] = tile[i];
}

int main(int argc, char **argv) {
  const int bug = parse_mode(argc, argv), n = 101;
  int *in = dev_iota<int>(n), *out = dev_iota<int>(128);
  padded_copy<<<1, 32>>>(out, in, bug ? (n + 3) / 4 * 4 : n);
  SYNC();
  EXPECT(dev_read(out + n - 1) == n - 1 && dev_read(out + n) == 0 && dev_read(out + 127) == 0);
  CHECK(cudaFree(in));
  CHECK(cudaFree(out));
  return 0;
}
