// Kernels that load their pointers from memory.
#include "bench.h"

__global__ void batched_product(const float *const *as, const float *const *bs, float *out, int n) {
  const float *a = as[blockIdx.z], *b = bs[blockIdx.z];
  int row = blockIdx.y * blockDim.y + threadIdx.y;
  int col = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= n || col >= n) return;
  float sum = 0;
  for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + col];
  out[(blockIdx.z * n + row) * n + col] = sum;
}

WORKLOAD(pointer_table) {
  int batch = bench.size(500, 6), n = bench.size(96, 30);
  std::vector<Buffer<float>> matrices;
  std::vector<float *> pointers;
  for (int i = 0; i < 2 * batch; i++) {
    matrices.push_back(bench.random_floats(n * n));
    pointers.push_back(matrices.back());
  }
  Buffer<float *> table = pointers;
  bench.time([&] {
    Buffer<float> out(batch * n * n);
    dim3 grid(ceil_div(n, 16), ceil_div(n, 16), batch), block(16, 16);
    for (int step = 0; step < bench.size(30, 1); step++)
      batched_product<<<grid, block>>>(table, table + batch, out, n);
    bench.result(out);
  });
}

struct Node {
  int key;
  Node *next;
};

__device__ unsigned bucket_of(int key, unsigned buckets) { return key * 2654435761u % buckets; }

__global__ void insert(Node **heads, unsigned buckets, Node *pool, const int *keys, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  auto *head = (unsigned long long *)&heads[bucket_of(keys[i], buckets)];
  pool[i].key = keys[i];
  pool[i].next = (Node *)atomicExch(head, (unsigned long long)&pool[i]);
}

__global__ void count_matches(Node *const *heads, unsigned buckets, const int *keys, int n,
                              int *out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  int key = keys[i], matches = 0;
  for (const Node *node = heads[bucket_of(key, buckets)]; node; node = node->next)
    matches += node->key == key;
  out[i] = matches;
}

WORKLOAD(chained_hash_table) {
  int n = bench.size(2'000'000, 5000), buckets = n / 4;
  Buffer<int> keys = bench.random_ints(n, n), queries = bench.random_ints(n, n);
  bench.time([&] {
    Buffer<Node *> heads(buckets);
    Buffer<Node> pool(n);
    Buffer<int> out(n);
    heads.fill_bytes(0);
    insert<<<ceil_div(n, 256), 256>>>(heads, buckets, pool, keys, n);
    for (int step = 0; step < bench.size(30, 1); step++)
      count_matches<<<ceil_div(n, 256), 256>>>(heads, buckets, queries, n, out);
    bench.result(out);
  });
}
