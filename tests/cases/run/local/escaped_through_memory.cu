// expect: out-of-bounds
// A stack array reaches a callee inside a struct whose length is wrong.
#include "case.h"

struct Span {
  int *items;
  int count;
};

__device__ __noinline__ void fill_squares(const Span *span) {
  for (int i = 0; i < span->count; i++) span->items[i] = i * i; // FAULT
}

__global__ void last_square(int *out, int count, int pick) {
  int squares[8];
  Span span = {squares, count};
  fill_squares(&span);
  out[threadIdx.x] = squares[pick];
}

int main(int argc, char **argv) {
  const int bug = parse_mode(argc, argv);
  int *out = dev_zeros<int>(32);
  last_square<<<1, 32>>>(out, bug ? 9 : 8, 7);
  SYNC();
  EXPECT(dev_read(out + 31) == 49);
  CHECK(cudaFree(out));
  return 0;
}
