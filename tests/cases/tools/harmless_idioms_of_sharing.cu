// expect: clean
// tool: racecheck
// Flags that all set alike, bytes of one word, an atomic made of atomicCAS, a warp's matrix loads, and a barrier
// for the grid.
#include "case.h"

__device__ unsigned shared_address(const void *p) { return __cvta_generic_to_shared(p); }

__device__ void atomic_max(float *p, float v) {
  int old = *(int *)p, seen;
  do {
    seen = old;
    old = atomicCAS((int *)p, seen, __float_as_int(fmaxf(v, __int_as_float(seen))));
  } while (old != seen);
}

__device__ void grid_barrier(int *count) {
  __syncthreads();
  if (threadIdx.x == 0) {
    __threadfence();
    atomicAdd(count, 1);
    for (int tries = 0; *(volatile int *)count < gridDim.x && tries < 1 << 24; tries++) {}
  }
  __syncthreads();
}

__global__ void share(const int *in, int *out) {
  __shared__ alignas(16) int rows[2][32];
  int i = blockIdx.x * blockDim.x + threadIdx.x, warp = threadIdx.x / 32, part;
  unsigned char *bytes = (unsigned char *)(out + 4);
  if (in[i] % 3) out[0] = 1;
  atomic_max((float *)out + 1, in[i]);
  rows[warp][i % 32] = in[i];
  asm volatile("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];"
               : "=r"(part) : "r"(shared_address(&rows[warp][i % 8 * 4])) : "memory");
  bytes[in[i]] = part;
  grid_barrier(out + 2);
  out[128 + i] = bytes[127 - i];
}

int main() {
  int *in = dev_iota<int>(256), *out = dev_zeros<int>(256);
  share<<<2, 64>>>(in, out);
  SYNC();
  EXPECT(dev_read(out) == 1 && dev_read((float *)out + 1) == 127 && dev_read(out + 128) == 127);
  CHECK(cudaFree(in)); CHECK(cudaFree(out));
  return 0;
}
