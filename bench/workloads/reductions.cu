// Many values into few.
#include "bench.h"

__global__ void block_sums(const float *in, float *out, unsigned n) {
  extern __shared__ float partial[];
  unsigned tid = threadIdx.x, i = blockIdx.x * blockDim.x * 2 + tid;
  float sum = i < n ? in[i] : 0;
  if (i + blockDim.x < n) sum += in[i + blockDim.x];
  partial[tid] = sum;
  __syncthreads();
  for (unsigned s = blockDim.x / 2; s > 0; s >>= 1) {
    if (tid < s) partial[tid] += partial[tid + s];
    __syncthreads();
  }
  if (tid == 0) out[blockIdx.x] = partial[0];
}

WORKLOAD(tree_reduction) {
  int n = bench.size(30'000'000, 30'000), threads = 256;
  int blocks = ceil_div(n, 2 * threads), fewer = ceil_div(blocks, 2 * threads);
  Buffer<float> values = bench.random_floats(n);
  bench.time([&] {
    Buffer<float> first(blocks), second(fewer), total(1);
    size_t shared = threads * sizeof(float);
    for (int step = 0; step < bench.size(60, 1); step++) {
      block_sums<<<blocks, threads, shared>>>(values, first, n);
      block_sums<<<fewer, threads, shared>>>(first, second, blocks);
      block_sums<<<1, threads, shared>>>(second, total, fewer);
    }
    bench.result(total);
  });
}

__global__ void histogram(const int *keys, int n, int *counts, int bins) {
  extern __shared__ int local[];
  for (int b = threadIdx.x; b < bins; b += blockDim.x) local[b] = 0;
  __syncthreads();
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    atomicAdd(&local[keys[i]], 1);
  __syncthreads();
  for (int b = threadIdx.x; b < bins; b += blockDim.x) atomicAdd(&counts[b], local[b]);
}

WORKLOAD(histogram) {
  int n = bench.size(16'000'000, 30'000), bins = 1000;
  Buffer<int> keys = bench.random_ints(n, bins);
  bench.time([&] {
    Buffer<int> counts(bins);
    counts.fill_bytes(0);
    for (int step = 0; step < bench.size(150, 1); step++)
      histogram<<<bench.size(1024, 8), 256, bins * sizeof(int)>>>(keys, n, counts, bins);
    bench.result(counts);
  });
}

__global__ void accelerations(const float4 *bodies, float *out, int n) {
  extern __shared__ float4 others[];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float4 me = bodies[i];
  float3 a = {0, 0, 0};
  for (int tile = 0; tile < n; tile += blockDim.x) {
    others[threadIdx.x] = bodies[tile + threadIdx.x];
    __syncthreads();
    for (int j = 0; j < blockDim.x; j++) {
      float dx = others[j].x - me.x, dy = others[j].y - me.y, dz = others[j].z - me.z;
      float r = rsqrtf(dx * dx + dy * dy + dz * dz + 0.01f), pull = others[j].w * r * r * r;
      a.x += dx * pull, a.y += dy * pull, a.z += dz * pull;
    }
    __syncthreads();
  }
  out[3 * i] = a.x, out[3 * i + 1] = a.y, out[3 * i + 2] = a.z;
}

WORKLOAD(n_body) {
  int n = bench.size(65536, 512), threads = 256;
  Buffer<float> bodies = bench.random_floats(4 * n);
  bench.time([&] {
    Buffer<float> out(3 * n);
    for (int step = 0; step < bench.size(2, 1); step++)
      accelerations<<<n / threads, threads, threads * sizeof(float4)>>>((float4 *)bodies.data(),
                                                                        out, n);
    bench.result(out);
  });
}
