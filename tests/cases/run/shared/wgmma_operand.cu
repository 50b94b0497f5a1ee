// expect: out-of-bounds
// needs: gpu sm_90a
// A product walks its operands in steps of 16 along k, and the second has too few steps.
#include "case.h"
#include <cuda_fp16.h>

constexpr int M = 64, N = 8, K = 16, STEPS = 4;

// Blocks of 8 x 8 elements: neighbours along k are 128 bytes apart, and along the rows 256.
__device__ uint64_t describe(const __half *tile) {
  uint64_t address = __cvta_generic_to_shared(tile);
  return (address & 0x3ffff) >> 4 | uint64_t(128 >> 4) << 16 | uint64_t(256 >> 4) << 32;
}

#define MMA \
  "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3}, %4, %5, 1, 1, 1, 0, 0;"

__global__ void product(float *out, int steps) {
  __shared__ __align__(128) __half a[(STEPS + 1) * M * K], b[STEPS * N * K];
  for (int i = threadIdx.x; i < (STEPS + 1) * M * K; i += 128) a[i] = __float2half(2);
  for (int i = threadIdx.x; i < STEPS * N * K; i += 128) b[i] = __float2half(3);
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  __syncthreads();
  float d[4] = {};
  for (int step = 0; step < steps; step++) {
    uint64_t left = describe(a + step * M * K), right = describe(b + step * N * K);
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
    asm volatile(MMA : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) : "l"(left), "l"(right)); // FAULT
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
    asm volatile("wgmma.wait_group.sync.aligned 0;" : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]));
  }
  for (int i = 0; i < 4; i++) out[4 * threadIdx.x + i] = d[i];
}

int main(int argc, char **argv) {
  const int bug = parse_mode(argc, argv);
  float *out = dev_zeros<float>(M * N);
  product<<<1, 128>>>(out, STEPS + bug);
  SYNC();
  EXPECT(dev_read(out) == 6 * K * STEPS && dev_read(out + M * N - 1) == 6 * K * STEPS);
  CHECK(cudaFree(out));
  return 0;
}
