// expect: clean
// tool: synccheck
// Early returns, barriers that need not be at one place, and lanes that meet from two branches.
#include "case.h"

__global__ void returns_early(const int *in, int *out, int n) {
  __shared__ int tile[96];
  int i = threadIdx.x;
  if (i >= n) {
    out[i] = -1;
    return;
  }
  tile[i] = in[i];
  __syncthreads();
  __syncwarp();
  out[i] = tile[n - 1 - i] + __any_sync(~0u, i < 0);
}

__global__ void meets_from_branches(const int *in, int *out) {
  int v = in[threadIdx.x];
  if (v & 1) {
    out[100 + v] = __shfl_xor_sync(~0u, v, 1);
    __barrier_sync(0);
  } else {
    atomicAdd(out + 100 + v, __shfl_xor_sync(~0u, 2 * v, 1));
    __barrier_sync(0);
  }
  __syncthreads();
}

__global__ void passes_tokens(int *out, int rounds) {
  for (int i = 0; i < rounds; i++) {
    if (threadIdx.x < 32) {
      asm volatile("bar.arrive 1, 96;" ::: "memory");
      asm volatile("bar.sync 2, 96;" ::: "memory");
    } else {
      asm volatile("bar.sync 1, 96;" ::: "memory");
      asm volatile("bar.sync 3, 64;" ::: "memory");
      asm volatile("bar.arrive 2, 96;" ::: "memory");
    }
    __syncthreads();
  }
  out[255] = rounds;
}

int main(int argc, char **argv) {
  const int bug = parse_mode(argc, argv);
  int *in = dev_iota<int>(256), *out = dev_zeros<int>(256);
  (void)bug;
  returns_early<<<2, 96>>>(in, out, 50);
  meets_from_branches<<<1, 64>>>(in, out);
  passes_tokens<<<3, 96>>>(out, 50);
  SYNC();
  EXPECT(dev_read(out) == 49 && dev_read(out + 101) == 0 && dev_read(out + 255) == 50);
  CHECK(cudaFree(in)); CHECK(cudaFree(out));
  return 0;
}
