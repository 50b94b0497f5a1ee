// expect: out-of-bounds
// needs: async
// A node of a hand-built graph is pointed at a smaller input, and keeps its old length.
#include "case.h"

__global__ void scale(int *out, const int *in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  int value = in[i]; // FAULT
  out[i] = 2 * value;
}

int main(int argc, char **argv) {
  const int bug = parse_mode(argc, argv), fewer = 600;
  int n = 1000, *out = dev_zeros<int>(n), *large = dev_zeros<int>(n), *small = dev_iota<int>(fewer);
  int *in = large;
  void *arguments[] = {&out, &in, &n};
  cudaKernelNodeParams launch = {(void *)scale, dim3(4), dim3(256), 0, arguments};
  cudaGraph_t graph;
  cudaGraphNode_t node;
  cudaGraphExec_t exec;
  CHECK(cudaGraphCreate(&graph, 0));
  CHECK(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &launch));
  CHECK(cudaGraphInstantiate(&exec, graph, 0));
  CHECK(cudaGraphLaunch(exec, 0));
  in = small;
  if (!bug) n = fewer;
  CHECK(cudaGraphExecKernelNodeSetParams(exec, node, &launch));
  CHECK(cudaGraphLaunch(exec, 0));
  SYNC();
  EXPECT(dev_read(out + fewer - 1) == 2 * (fewer - 1));
  CHECK(cudaGraphExecDestroy(exec));
  CHECK(cudaGraphDestroy(graph));
  CHECK(cudaFree(large));
  CHECK(cudaFree(small));
  CHECK(cudaFree(out));
  return 0;
}
