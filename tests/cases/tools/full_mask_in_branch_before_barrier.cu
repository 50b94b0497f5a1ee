// expect: barrier-misuse
// tool: synccheck
// Eight lanes reduce with a full mask, while the rest of their warp waits at the next barrier.
#include "case.h"

template <bool Bug> __global__ void last_step(const int *in, int *out) {
  __shared__ int total;
  if (threadIdx.x < 8) {
    int v = in[threadIdx.x];
    for (int d = 4; d; d /= 2) v += __shfl_down_sync(Bug ? ~0u : 0xffu, v, d); // FAULT
    if (threadIdx.x == 0) total = v;
  }
  __syncthreads();
  out[threadIdx.x] = total;
}

int main(int argc, char **argv) {
  const int bug = parse_mode(argc, argv);
  int *in = dev_iota<int>(256), *out = dev_zeros<int>(256);
  if (bug) last_step<true><<<2, 64>>>(in, out);
  else last_step<false><<<2, 64>>>(in, out);
  SYNC();
  EXPECT(dev_read(out + 40) == 28);
  CHECK(cudaFree(in)); CHECK(cudaFree(out));
  return 0;
}
