// expect: out-of-bounds
// A loop runs until a loaded sequence number wraps, and so for longer than its two ends suggest.
#include "case.h"

__global__ void stamp(unsigned *out, const unsigned *window) {
  unsigned sequence = window[0], oldest = window[1], step = window[2];
#pragma unroll 1
  do {
    *out++ = sequence; // FAULT
    sequence += step;
  } while (sequence > oldest);
}

int main(int argc, char **argv) {
  const int bug = parse_mode(argc, argv), n = 16;
  const unsigned host[3] = {0u - n - bug, 0xffffff00u, 1};
  unsigned *window = dev_copy(host, 3), *out = dev_zeros<unsigned>(n);
  stamp<<<1, 1>>>(out, window);
  SYNC();
  EXPECT(dev_read(out + n - 1) == 0xffffffffu);
  CHECK(cudaFree(window));
  CHECK(cudaFree(out));
  return 0;
}
