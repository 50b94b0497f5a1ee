// Kernels that are bound by memory bandwidth.
#include "bench.h"

__global__ void saxpy(int n, float a, const float *x, float *y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + y[i];
}

WORKLOAD(saxpy) {
  int n = bench.size(20'000'000, 20'000);
  Buffer<float> x = bench.random_floats(n);
  bench.time([&] {
    Buffer<float> y(n);
    y.fill_bytes(0);
    for (int step = 0; step < bench.size(80, 2); step++)
      saxpy<<<ceil_div(n, 256), 256>>>(n, 0.5f, x, y);
    bench.result(y);
  });
}

__global__ void triad(float4 *a, const float4 *b, const float4 *c, float s, size_t n) {
  size_t stride = (size_t)gridDim.x * blockDim.x;
  for (size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x; i < n; i += stride) {
    float4 p = b[i], q = c[i];
    a[i] = make_float4(p.x + s * q.x, p.y + s * q.y, p.z + s * q.z, p.w + s * q.w);
  }
}

WORKLOAD(triad_grid_stride) {
  int n = bench.size(1 << 24, 1 << 15);
  Buffer<float> b = bench.random_floats(n), c = bench.random_floats(n);
  bench.time([&] {
    Buffer<float> a(n);
    for (int step = 0; step < bench.size(100, 2); step++)
      triad<<<bench.size(2048, 8), 256>>>((float4 *)a.data(), (float4 *)b.data(),
                                          (float4 *)c.data(), 3.0f, n / 4);
    bench.result(a);
  });
}

constexpr int TILE = 32, TILE_ROWS = 8;

__global__ void transpose(float *out, const float *in, int rows, int cols) {
  __shared__ float tile[TILE][TILE + 1];
  int x = blockIdx.x * TILE + threadIdx.x, y = blockIdx.y * TILE + threadIdx.y;
  for (int j = 0; j < TILE; j += TILE_ROWS)
    if (x < cols && y + j < rows) tile[threadIdx.y + j][threadIdx.x] = in[(y + j) * cols + x];
  __syncthreads();
  x = blockIdx.y * TILE + threadIdx.x;
  y = blockIdx.x * TILE + threadIdx.y;
  for (int j = 0; j < TILE; j += TILE_ROWS)
    if (x < rows && y + j < cols) out[(y + j) * rows + x] = tile[threadIdx.x][threadIdx.y + j];
}

WORKLOAD(transpose) {
  int rows = bench.size(4000, 150), cols = bench.size(4200, 170);
  Buffer<float> in = bench.random_floats(rows * cols);
  bench.time([&] {
    Buffer<float> out(rows * cols);
    dim3 grid(ceil_div(cols, TILE), ceil_div(rows, TILE)), block(TILE, TILE_ROWS);
    for (int step = 0; step < bench.size(100, 2); step++)
      transpose<<<grid, block>>>(out, in, rows, cols);
    bench.result(out);
  });
}
