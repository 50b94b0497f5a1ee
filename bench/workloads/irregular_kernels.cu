// Kernels whose pointers keep changing, or whose code is too large for a quick proof.
#include "bench.h"

#include <cub/device/device_merge_sort.cuh>
#include <cub/device/device_radix_sort.cuh>

// Buffers of random floats, and what `describe` makes of each.
template <class T, class Describe>
static std::vector<T> make_arrays(Bench &bench, std::vector<Buffer<float>> &owner, int count, int n,
                                  Describe describe) {
  std::vector<T> all;
  for (int i = 0; i < count; i++) {
    owner.push_back(bench.random_floats(n));
    all.push_back(describe(owner.back().data()));
  }
  return all;
}

__global__ void add_arrays(float *out, const float *const *arrays, int count, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float sum = 0;
  for (int k = 0; k < count; k++) sum += arrays[k][i];
  out[i] = sum;
}

IRREGULAR(pointer_in_each_iteration) {
  int count = bench.size(128, 16), n = bench.size(60'000, 4000);
  std::vector<Buffer<float>> owner;
  Buffer<float *> table = make_arrays<float *>(bench, owner, count, n, [](float *p) { return p; });
  bench.time([&] {
    Buffer<float> out(n);
    for (int step = 0; step < bench.size(300, 1); step++)
      add_arrays<<<ceil_div(n, 256), 256>>>(out, table, count, n);
    bench.result(out);
  });
}

struct View {
  float *data;
  int rows, columns;
};

__device__ __noinline__ float wrapped(const View &view, int row, int column) {
  return view.data[row % view.rows * view.columns + column % view.columns];
}

__global__ void smooth_views(float *out, const View *views, int side) {
  int row = blockIdx.y, column = blockIdx.x * blockDim.x + threadIdx.x;
  if (column >= side) return;
  float sum = 0;
  for (int k = 0; k < 9; k++) sum += wrapped(views[blockIdx.z], row + k / 3, column + k % 3);
  out[(blockIdx.z * side + row) * side + column] = sum / 9;
}

IRREGULAR(views_in_memory) {
  int count = bench.size(64, 4), side = bench.size(256, 40);
  std::vector<Buffer<float>> owner;
  Buffer<View> views = make_arrays<View>(bench, owner, count, side * side,
                                         [=](float *p) { return View{p, side, side}; });
  bench.time([&] {
    Buffer<float> out(count * side * side);
    for (int step = 0; step < bench.size(30, 1); step++)
      smooth_views<<<dim3(ceil_div(side, 128), side, count), 128>>>(out, views, side);
    bench.result(out);
  });
}

struct Branch {
  const Branch *children[2];
  int key;
};

static const Branch *grow(std::vector<Branch> &host, const Branch *device, int first, int end) {
  if (first == end) return nullptr;
  int middle = (first + end) / 2;
  host[middle] = {{grow(host, device, first, middle), grow(host, device, middle + 1, end)}, middle};
  return device + middle;
}

__global__ void descend(int *depths, const Branch *root, const int *keys, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  int key = keys[i], depth = 0;
  for (const Branch *at = root; at && at->key != key; at = at->children[key > at->key]) depth++;
  depths[i] = depth;
}

IRREGULAR(tree_in_one_buffer) {
  int nodes = bench.size(100'000, 1000), n = bench.size(2'000'000, 4000);
  Buffer<int> keys = bench.random_ints(n, nodes);
  Buffer<Branch> tree(nodes);
  std::vector<Branch> host(nodes);
  const Branch *root = grow(host, tree, 0, nodes);
  CHECK(cudaMemcpy(tree, host.data(), tree.bytes(), cudaMemcpyHostToDevice));
  bench.time([&] {
    Buffer<int> depths(n);
    for (int step = 0; step < bench.size(30, 1); step++)
      descend<<<ceil_div(n, 256), 256>>>(depths, root, keys, n);
    bench.result(depths);
  });
}

// `sort` takes the scratch memory and its size, the input, the output and their length.
template <class Sort> static void time_sort(Bench &bench, Sort sort) {
  int n = bench.size(4'000'000, 20'000);
  Buffer<int> input = bench.random_ints(n, 1 << 30);
  bench.time([&] {
    Buffer<int> sorted(n);
    size_t bytes = 0;
    CHECK(sort(nullptr, bytes, input.data(), sorted.data(), n));
    Buffer<char> scratch(bytes);
    for (int step = 0; step < bench.size(20, 1); step++)
      CHECK(sort(scratch.data(), bytes, input.data(), sorted.data(), n));
    bench.result(sorted);
  });
}

struct Ascending {
  __device__ bool operator()(int a, int b) const { return a < b; }
};

IRREGULAR(cub_merge_sort) {
  time_sort(bench, [](void *scratch, size_t &bytes, int *in, int *out, int n) {
    return cub::DeviceMergeSort::SortKeysCopy(scratch, bytes, in, out, n, Ascending());
  });
}

IRREGULAR(cub_radix_sort) {
  time_sort(bench, [](void *scratch, size_t &bytes, int *in, int *out, int n) {
    return cub::DeviceRadixSort::SortKeys(scratch, bytes, in, out, n);
  });
}
