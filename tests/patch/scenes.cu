// scenes NAME EXTRA: launches one kernel of kernels.cuh, or "all", and prints a hash of its result.
#include "case.h"
#include "kernels.cuh"

#include <functional>
#include <map>
#include <string>
#include <vector>

static node *const *make_lists(int extra) {
  std::vector<node *> heads(64);
  for (int i = 0; i < 200; i++) {
    node n = {heads[i % 64], i};
    heads[i % 64] = dev_copy(&n, 1);
  }
  if (extra) CHECK(cudaFree(heads[7]));
  return dev_copy(heads.data(), heads.size());
}

static void in_graph(const std::function<void(cudaStream_t)> &launch) {
  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t exec;
  CHECK(cudaStreamCreate(&stream));
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  launch(stream);
  CHECK(cudaStreamEndCapture(stream, &graph));
  CHECK(cudaGraphInstantiate(&exec, graph));
  CHECK(cudaGraphLaunch(exec, stream));
}

int main(int argc, char **argv) {
  if (argc != 3) return 3;
  int extra = atoi(argv[2]), three = 3;
  std::vector<int> order(N), result(N);
  for (int i = 0; i < N; i++) order[i] = i * 37 % N;
  int *out = dev_zeros<int>(N), *in = dev_iota<int>(N), *other = dev_iota<int>(N);
  int *index = dev_copy(order.data(), N), *managed;
  CHECK(cudaMallocManaged(&managed, N * sizeof(int)));
  CHECK(cudaMemcpy(managed, in, N * sizeof(int), cudaMemcpyDefault));
  table t;
  for (auto &row : t.rows) row = dev_iota<int>(N);
  const int **rows = dev_copy(t.rows, TABLE);
  const int *managed_table[] = {managed, managed};
  CHECK(cudaMemcpyToSymbol(variable, order.data(), sizeof variable));
  CHECK(cudaMemcpyToSymbol(constants, order.data(), sizeof constants));
  CHECK(cudaMemcpyToSymbol(factor, &three, sizeof three));

  if (!strcmp(argv[1], "asserts")) {
    CHECK(cudaMemset((void *)t.rows[1], 0xff, sizeof(int)));
    prints<<<1, 1>>>(out, rows, index, 0);
    printf("%s\n", cudaGetErrorName(cudaDeviceSynchronize()));
    return 0;
  }

#define SCENE(kernel, ...) {#kernel, [&] { kernel<<<4, N / 4, N * sizeof(int)>>>(out, __VA_ARGS__); }}
  std::map<std::string, std::function<void()>> scenes = {
      SCENE(gather, in, index, extra),
      SCENE(neighbours, in, index, extra),
      SCENE(guarded_gather, in, index, extra),
      SCENE(misaligned, (const char *)in, index, extra),
      SCENE(strides, rows, 100, extra),
      SCENE(shuffles, in, index, extra),
      SCENE(diverges, in, index, extra),
      SCENE(predicates, in, index, extra),
      SCENE(swaps, dev_iota<int>(N), dev_iota<int>(N), index, 3, extra),
      SCENE(chooses, in, other, index, extra ? other - in : 0),
      SCENE(chases, make_lists(extra)),
      SCENE(many_rows, rows, index, extra),
      SCENE(picks, t, index, extra),
      SCENE(prints, rows, index, extra),
      SCENE(prints_and_chooses, in, other, index, extra),
      SCENE(calls, in, index, extra),
      SCENE(calls_deeper, in, index, extra),
      SCENE(points_at_constant, in, index, extra),
      SCENE(reads_variable, index, extra),
      SCENE(reads_constant, index, extra),
      SCENE(in_shared, index, extra),
      SCENE(in_stack, index, extra),
      SCENE(copies, in, index, extra),
      SCENE(halves, dev_zeros<unsigned short>(101), index, extra),
      SCENE(wide_tiles, in, index, extra),
      {"writes_variable", [&] {
         writes_variable<<<4, N / 4>>>(out, index, extra);
         CHECK(cudaMemcpyFromSymbol(out, written, sizeof written, 0, cudaMemcpyDeviceToDevice));
       }},
      {"joins_loads", [&] { joins_loads<<<4, N / 4, 5 * sizeof(int)>>>(out, index, 5 + 4 * extra); }},
      {"anywhere", [&] { anywhere<<<4, N / 4>>>(out, in, index, 2 * extra); }},
      {"crowded", [&] { crowded<<<1, N>>>(out, rows, index, extra); }},
      {"managed", [&] { crowded<<<2, N / 2>>>(out, dev_copy(managed_table, 2), index, extra); }},
      {"graph", [&] {
         in_graph([&](cudaStream_t s) { gather<<<4, N / 4, 0, s>>>(out, in, index, extra); });
       }},
  };
  for (auto &[name, launch] : scenes) {
    if (name != argv[1] && strcmp(argv[1], "all")) continue;
    launch();
    SYNC();
    CHECK(cudaMemcpy(result.data(), out, N * sizeof(int), cudaMemcpyDeviceToHost));
    unsigned hash = 0;
    for (int value : result) hash = hash * 31 + value;
    printf("%s %x\n", name.c_str(), hash);
  }
}
