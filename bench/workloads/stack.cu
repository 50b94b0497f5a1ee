// Kernels that keep arrays on each thread's stack.
#include "bench.h"

constexpr int MAX_NEIGHBOURS = 32;

__global__ void nearest(const float2 *points, int count, const float2 *queries, int query_count,
                        int k, int *out) {
  int q = blockIdx.x * blockDim.x + threadIdx.x;
  if (q >= query_count) return;
  float best[MAX_NEIGHBOURS];
  int who[MAX_NEIGHBOURS];
  for (int j = 0; j < k; j++) best[j] = INFINITY;
  float2 me = queries[q];
  for (int p = 0; p < count; p++) {
    float dx = points[p].x - me.x, dy = points[p].y - me.y, distance = dx * dx + dy * dy;
    if (distance >= best[k - 1]) continue;
    int j = k - 1;
    for (; j > 0 && best[j - 1] > distance; j--) {
      best[j] = best[j - 1];
      who[j] = who[j - 1];
    }
    best[j] = distance;
    who[j] = p;
  }
  for (int j = 0; j < k; j++) out[q * k + j] = who[j];
}

WORKLOAD(nearest_neighbours) {
  int count = bench.size(4000, 100), query_count = bench.size(200'000, 500), k = 10;
  Buffer<float> points = bench.random_floats(2 * count);
  Buffer<float> queries = bench.random_floats(2 * query_count);
  bench.time([&] {
    Buffer<int> out(query_count * k);
    for (int step = 0; step < bench.size(2, 1); step++)
      nearest<<<ceil_div(query_count, 128), 128>>>((float2 *)points.data(), count,
                                                   (float2 *)queries.data(), query_count, k, out);
    bench.result(out);
  });
}

// A node of a bounding hierarchy over a line. A leaf has no children.
struct Span {
  int low, high, left, right;
};

__global__ void count_overlaps(const Span *tree, const int *starts, int n, int width, int *out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  int low = starts[i], high = low + width, hits = 0;
  int stack[64], top = 0;
  stack[top++] = 0;
  while (top > 0) {
    Span node = tree[stack[--top]];
    if (node.high <= low || node.low >= high) continue;
    if (node.left < 0) {
      hits++;
    } else {
      stack[top++] = node.left;
      stack[top++] = node.right;
    }
  }
  out[i] = hits;
}

static int grow(Bench &bench, std::vector<Span> &tree, int low, int high) {
  int index = tree.size();
  tree.push_back({low, high, -1, -1});
  if (high - low > 16) {
    int middle = low + (high - low) / 3 + bench.random((high - low) / 3);
    int left = grow(bench, tree, low, middle), right = grow(bench, tree, middle, high);
    tree[index].left = left;
    tree[index].right = right;
  }
  return index;
}

WORKLOAD(tree_traversal) {
  int n = bench.size(2'000'000, 1000), length = bench.size(1'000'000, 10'000);
  std::vector<Span> spans;
  grow(bench, spans, 0, length);
  Buffer<Span> tree = spans;
  Buffer<int> starts = bench.random_ints(n, length);
  bench.time([&] {
    Buffer<int> out(n);
    for (int step = 0; step < bench.size(4, 1); step++)
      count_overlaps<<<ceil_div(n, 128), 128>>>(tree, starts, n, 60, out);
    bench.result(out);
  });
}
