// Stencils and convolution.
#include "bench.h"

// Runs `step(from, to)` back and forth between two grids that start alike.
template <class Step> static void time_sweeps(Bench &bench, int cells, int sweeps, Step step) {
  Buffer<float> initial = bench.random_floats(cells);
  bench.time([&] {
    Buffer<float> even(cells), odd(cells);
    even.copy_from(initial);
    odd.copy_from(initial);
    for (int sweep = 0; sweep < sweeps; sweep += 2) {
      step(even.data(), odd.data());
      step(odd.data(), even.data());
    }
    bench.result(even);
  });
}

__global__ void smooth(const float *in, float *out, int width, int height) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < 1 || x >= width - 1 || y < 1 || y >= height - 1) return;
  float sum = 0;
  for (int dy = -1; dy <= 1; dy++)
    for (int dx = -1; dx <= 1; dx++) sum += in[(y + dy) * width + x + dx];
  out[y * width + x] = sum * (1.0f / 9);
}

WORKLOAD(stencil_2d) {
  int width = bench.size(4000, 130), height = bench.size(3000, 100);
  time_sweeps(bench, width * height, bench.size(100, 2), [&](float *from, float *to) {
    smooth<<<dim3(ceil_div(width, 32), ceil_div(height, 8)), dim3(32, 8)>>>(from, to, width,
                                                                            height);
  });
}

struct Grid {
  float *cells;
  int nx, ny, nz;
  __device__ float &at(int x, int y, int z) const { return cells[(z * ny + y) * nx + x]; }
};

__global__ void diffuse(Grid in, Grid out, float rate) {
  int x = blockIdx.x * blockDim.x + threadIdx.x + 1;
  int y = blockIdx.y * blockDim.y + threadIdx.y + 1;
  if (x >= in.nx - 1 || y >= in.ny - 1) return;
  for (int z = 1; z < in.nz - 1; z++) {
    float around = in.at(x - 1, y, z) + in.at(x + 1, y, z) + in.at(x, y - 1, z) +
                   in.at(x, y + 1, z) + in.at(x, y, z - 1) + in.at(x, y, z + 1);
    out.at(x, y, z) = in.at(x, y, z) + rate * (around - 6 * in.at(x, y, z));
  }
}

WORKLOAD(stencil_3d) {
  int n = bench.size(400, 34), nz = bench.size(80, 12);
  time_sweeps(bench, n * n * nz, bench.size(60, 2), [&](float *from, float *to) {
    dim3 grid(ceil_div(n - 2, 32), ceil_div(n - 2, 8)), block(32, 8);
    diffuse<<<grid, block>>>(Grid{from, n, n, nz}, Grid{to, n, n, nz}, 0.1f);
  });
}

constexpr int MAX_RADIUS = 7, TILE = 16;
__constant__ float filter[(2 * MAX_RADIUS + 1) * (2 * MAX_RADIUS + 1)];

__global__ void convolve(const float *in, float *out, int width, int height, int radius) {
  extern __shared__ float patch[];
  int side = TILE + 2 * radius, taps = 2 * radius + 1;
  int left = blockIdx.x * TILE, top = blockIdx.y * TILE;
  for (int i = threadIdx.y * TILE + threadIdx.x; i < side * side; i += TILE * TILE) {
    int x = min(max(left + i % side - radius, 0), width - 1);
    int y = min(max(top + i / side - radius, 0), height - 1);
    patch[i] = in[y * width + x];
  }
  __syncthreads();
  int x = left + threadIdx.x, y = top + threadIdx.y;
  if (x >= width || y >= height) return;
  float sum = 0;
  for (int v = 0; v < taps; v++)
    for (int u = 0; u < taps; u++)
      sum += filter[v * taps + u] * patch[(threadIdx.y + v) * side + threadIdx.x + u];
  out[y * width + x] = sum;
}

WORKLOAD(convolution) {
  int width = bench.size(3840, 100), height = bench.size(2160, 60), radius = 3;
  int side = TILE + 2 * radius, taps = 2 * radius + 1;
  std::vector<float> box(taps * taps, 1.0f / (taps * taps));
  CHECK(cudaMemcpyToSymbol(filter, box.data(), box.size() * sizeof(float)));
  time_sweeps(bench, width * height, bench.size(30, 2), [&](float *from, float *to) {
    dim3 grid(ceil_div(width, TILE), ceil_div(height, TILE)), block(TILE, TILE);
    convolve<<<grid, block, side * side * sizeof(float)>>>(from, to, width, height, radius);
  });
}
