// Dense linear algebra.
#include "bench.h"

__global__ void matmul_naive(const float *a, const float *b, float *c, int n) {
  int row = blockIdx.y * blockDim.y + threadIdx.y;
  int col = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= n || col >= n) return;
  float sum = 0;
  for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + col];
  c[row * n + col] = sum;
}

constexpr int TILE = 16;

__global__ void matmul_tiled(const float *a, const float *b, float *c, int n) {
  __shared__ float as[TILE][TILE], bs[TILE][TILE];
  int tx = threadIdx.x, ty = threadIdx.y;
  int row = blockIdx.y * TILE + ty, col = blockIdx.x * TILE + tx;
  float sum = 0;
  for (int t = 0; t < (n + TILE - 1) / TILE; t++) {
    as[ty][tx] = row < n && t * TILE + tx < n ? a[row * n + t * TILE + tx] : 0;
    bs[ty][tx] = col < n && t * TILE + ty < n ? b[(t * TILE + ty) * n + col] : 0;
    __syncthreads();
    for (int k = 0; k < TILE; k++) sum += as[ty][k] * bs[k][tx];
    __syncthreads();
  }
  if (row < n && col < n) c[row * n + col] = sum;
}

template <class Kernel> static void time_product(Bench &bench, Kernel kernel, int n, int steps) {
  Buffer<float> a = bench.random_floats(n * n), b = bench.random_floats(n * n);
  bench.time([&] {
    Buffer<float> c(n * n);
    dim3 grid(ceil_div(n, TILE), ceil_div(n, TILE)), block(TILE, TILE);
    for (int step = 0; step < steps; step++) kernel<<<grid, block>>>(a, b, c, n);
    bench.result(c);
  });
}

WORKLOAD(matmul_naive) {
  time_product(bench, matmul_naive, bench.size(2000, 70), bench.size(2, 1));
}
WORKLOAD(matmul_tiled) {
  time_product(bench, matmul_tiled, bench.size(2000, 70), bench.size(3, 1));
}
PROBE(product_512) { time_product(bench, matmul_naive, 512, 1); }

__global__ void matvec(const float *a, const float *x, float *y, int rows, int cols) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= rows) return;
  float sum = 0;
  for (int j = 0; j < cols; j++) sum += a[i * cols + j] * x[j];
  y[i] = sum;
}

__global__ void matvec_transposed(const float *a, const float *x, float *y, int rows, int cols) {
  int j = blockIdx.x * blockDim.x + threadIdx.x;
  if (j >= cols) return;
  float sum = 0;
  for (int i = 0; i < rows; i++) sum += a[i * cols + j] * x[i];
  y[j] = sum;
}

// Few warps with long loops, so latency decides.
WORKLOAD(matvec) {
  int rows = bench.size(4000, 150), cols = bench.size(4100, 130);
  Buffer<float> a = bench.random_floats(rows * cols), x = bench.random_floats(cols);
  bench.time([&] {
    Buffer<float> ax(rows), y(cols);
    for (int step = 0; step < bench.size(8, 1); step++) {
      matvec<<<ceil_div(rows, 128), 128>>>(a, x, ax, rows, cols);
      matvec_transposed<<<ceil_div(cols, 128), 128>>>(a, ax, y, rows, cols);
    }
    bench.result(y);
  });
}

// c = l * u, for a lower and an upper triangular matrix; l is packed by rows.
__global__ void triangular_product(const float *l, const float *u, float *c, int n) {
  int i = blockIdx.y * blockDim.y + threadIdx.y;
  int j = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n || j >= n) return;
  float sum = 0;
  for (int k = 0; k <= min(i, j); k++) sum += l[i * (i + 1) / 2 + k] * u[k * n + j];
  c[i * n + j] = sum;
}

WORKLOAD(triangular_product) {
  int n = bench.size(2000, 70);
  Buffer<float> l = bench.random_floats(n * (n + 1) / 2), u = bench.random_floats(n * n);
  bench.time([&] {
    Buffer<float> c(n * n);
    for (int step = 0; step < bench.size(5, 1); step++)
      triangular_product<<<dim3(ceil_div(n, 32), ceil_div(n, 8)), dim3(32, 8)>>>(l, u, c, n);
    bench.result(c);
  });
}

__global__ void add_to_diagonal(float *a, int n, float value) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) a[i * n + i] += value;
}

__global__ void scale_column(float *a, int n, int k) {
  int i = k + 1 + blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) a[i * n + k] /= a[k * n + k];
}

__global__ void update_trailing(float *a, int n, int k) {
  int i = k + 1 + blockIdx.y * blockDim.y + threadIdx.y;
  int j = k + 1 + blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n && j < n) a[i * n + j] -= a[i * n + k] * a[k * n + j];
}

// Each launch has new arguments and a new grid.
WORKLOAD(lu_factorisation) {
  int n = bench.size(1200, 48);
  Buffer<float> input = bench.random_floats(n * n);
  bench.time([&] {
    Buffer<float> a(n * n);
    a.copy_from(input);
    add_to_diagonal<<<ceil_div(n, 256), 256>>>(a, n, n);
    for (int k = 0; k < n - 1; k++) {
      int rest = n - k - 1;
      scale_column<<<ceil_div(rest, 256), 256>>>(a, n, k);
      update_trailing<<<dim3(ceil_div(rest, 32), ceil_div(rest, 8)), dim3(32, 8)>>>(a, n, k);
    }
    bench.result(a);
  });
}
