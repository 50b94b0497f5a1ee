// expect: out-of-bounds
// needs: gpu async
// The second copy of a batch is one element too long.
#include "case.h"

int main(int argc, char **argv) {
  const int bug = parse_mode(argc, argv), n = 100;
  int *in = dev_iota<int>(2 * n), *first = dev_zeros<int>(n), *second = dev_zeros<int>(n - 1);
  SYNC();
  cudaStream_t stream;
  CHECK(cudaStreamCreate(&stream));
  void *to[] = {first, second};
  const void *from[] = {in, in + n};
  size_t sizes[] = {n * sizeof(int), (bug ? n : n - 1) * sizeof(int)}, start = 0;
  cudaMemcpyAttributes how = {cudaMemcpySrcAccessOrderStream};
  TRY(cudaMemcpyBatchAsync(to, from, sizes, 2, &how, &start, 1, stream)); // FAULT
  SYNC();
  EXPECT(dev_read(first + n - 1) == n - 1 && dev_read(second + n - 2) == 2 * n - 2);
  return 0;
}
