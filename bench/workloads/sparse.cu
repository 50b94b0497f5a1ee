// Kernels whose addresses come from loaded indices.
#include "bench.h"

struct Csr {
  Buffer<int> starts, columns;
};

// Rows of uneven length. Most columns lie near the diagonal, and one in eight anywhere.
static Csr random_csr(Bench &bench, int rows, int longest) {
  std::vector<int> starts{0}, columns;
  for (int row = 0; row < rows; row++) {
    for (int left = 1 + bench.random(longest); left > 0; left--)
      columns.push_back(bench.random(8) ? (row + bench.random(2000)) % rows : bench.random(rows));
    starts.push_back(columns.size());
  }
  return {starts, columns};
}

__global__ void spmv_row_per_thread(int rows, const int *starts, const int *columns,
                                    const float *values, const float *x, float *y) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  float sum = 0;
  for (int j = starts[row]; j < starts[row + 1]; j++) sum += values[j] * x[columns[j]];
  y[row] = sum;
}

__global__ void spmv_row_per_warp(int rows, const int *__restrict__ starts,
                                  const int *__restrict__ columns, const float *__restrict__ values,
                                  const float *__restrict__ x, float *__restrict__ y) {
  int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32, lane = threadIdx.x % 32;
  if (row >= rows) return;
  float sum = 0;
  for (int j = starts[row] + lane; j < starts[row + 1]; j += 32) sum += values[j] * x[columns[j]];
  for (int offset = 16; offset > 0; offset /= 2) sum += __shfl_down_sync(~0u, sum, offset);
  if (lane == 0) y[row] = sum;
}

template <class Kernel>
static void time_spmv(Bench &bench, Kernel kernel, int rows, int longest, int threads_per_row) {
  Csr a = random_csr(bench, rows, longest);
  Buffer<float> values = bench.random_floats(a.columns.count()), x = bench.random_floats(rows);
  bench.time([&] {
    Buffer<float> y(rows);
    for (int step = 0; step < bench.size(80, 1); step++)
      kernel<<<ceil_div(rows * threads_per_row, 256), 256>>>(rows, a.starts, a.columns, values, x,
                                                             y);
    bench.result(y);
  });
}

WORKLOAD(spmv_thread) { time_spmv(bench, spmv_row_per_thread, bench.size(500'000, 3000), 30, 1); }
WORKLOAD(spmv_warp) { time_spmv(bench, spmv_row_per_warp, bench.size(60'000, 300), 250, 32); }

__global__ void expand(int nodes, const int *starts, const int *edges, int *level, int current,
                       int *changed) {
  int node = blockIdx.x * blockDim.x + threadIdx.x;
  if (node >= nodes || level[node] != current) return;
  for (int e = starts[node]; e < starts[node + 1]; e++) {
    int next = edges[e];
    if (level[next] < 0) {
      level[next] = current + 1;
      *changed = 1;
    }
  }
}

WORKLOAD(breadth_first_search) {
  int nodes = bench.size(1'000'000, 3000);
  Csr graph = random_csr(bench, nodes, 16);
  bench.time([&] {
    Buffer<int> level(nodes), changed(1);
    for (int source = 0; source < bench.size(15, 1); source++) {
      level.fill_bytes(0xff);
      CHECK(cudaMemset(level + source, 0, sizeof(int)));
      for (int current = 0, more = 1; more; current++) {
        changed.fill_bytes(0);
        expand<<<ceil_div(nodes, 256), 256>>>(nodes, graph.starts, graph.columns, level, current,
                                              changed);
        CHECK(cudaMemcpy(&more, changed, sizeof more, cudaMemcpyDeviceToHost));
      }
    }
    bench.result(level);
  });
}

__global__ void embed(float *out, const float *table, const int *tokens, int count, int width) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count * width) out[i] = table[tokens[i / width] * width + i % width];
}

WORKLOAD(embedding_gather) {
  int words = bench.size(30'000, 100), count = bench.size(16384, 40), width = 768;
  Buffer<float> table = bench.random_floats(words * width);
  Buffer<int> tokens = bench.random_ints(count, words);
  bench.time([&] {
    Buffer<float> out(count * width);
    for (int step = 0; step < bench.size(100, 1); step++)
      embed<<<ceil_div(count * width, 256), 256>>>(out, table, tokens, count, width);
    bench.result(out);
  });
}
