// Hosts that keep changing what they launch, or that launch from several threads.
#include "bench.h"

#include <thread>

__global__ void add_chosen(float *out, const float *in, const int *index, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] += in[index[i]];
}

__global__ void halve(float *out, const float *in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = in[i] / 2;
}

IRREGULAR(four_launching_threads) {
  const int threads = 4, n = 256;
  Buffer<float> in = bench.random_floats(n);
  Buffer<int> index = bench.random_ints(n, n);
  bench.time([&] {
    Buffer<float> out(threads * n);
    out.fill_bytes(0);
    std::vector<std::thread> all;
    for (int t = 0; t < threads; t++)
      all.emplace_back([&, t] {
        for (int step = 0; step < bench.size(1000, 50); step++)
          add_chosen<<<1, n, 0, cudaStreamPerThread>>>(out + t * n, in, index, n);
        CHECK(cudaStreamSynchronize(cudaStreamPerThread));
      });
    for (std::thread &thread : all) thread.join();
    bench.result(out);
  });
}

IRREGULAR(graph_between_allocations) {
  const int n = 256, nodes = 50;
  cudaStream_t stream = cudaStreamPerThread;
  Buffer<float> in = bench.random_floats(n), out(n);
  Buffer<int> index = bench.random_ints(n, n);
  cudaGraph_t graph;
  cudaGraphExec_t replay;
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  halve<<<1, n, 0, stream>>>(out, in, n);
  for (int node = 1; node < nodes; node++) add_chosen<<<1, n, 0, stream>>>(out, in, index, n);
  CHECK(cudaStreamEndCapture(stream, &graph));
  CHECK(cudaGraphInstantiate(&replay, graph, 0));
  bench.time([&] {
    for (int step = 0; step < bench.size(100, 5); step++) {
      Buffer<float> unrelated(n);
      CHECK(cudaGraphLaunch(replay, stream));
    }
    bench.result(out);
  });
  CHECK(cudaGraphExecDestroy(replay));
  CHECK(cudaGraphDestroy(graph));
}

IRREGULAR(new_shape_at_each_launch) {
  int most = bench.size(100'000, 2000);
  Buffer<float> in = bench.random_floats(most), out(most);
  out.fill_bytes(0);
  bench.time([&] {
    for (int step = 0; step < bench.size(300, 20); step++) {
      int n = 1 + bench.random(most);
      Buffer<float> between(n);
      halve<<<ceil_div(n, 128), 128>>>(between, in, n);
      halve<<<ceil_div(n, 128), 128>>>(out, between, n);
    }
    bench.result(out);
  });
}
