// expect: clean
// An update leaves a disabled memset disabled, though the buffer that it names has been freed.
#include "case.h"

__global__ void gather(int *out, const int *in, const int *index) { out[threadIdx.x] = in[index[threadIdx.x]]; }

static cudaGraph_t build(int *out, int *in, int *index, int *spare, cudaGraphNode_t *clear) {
  cudaGraph_t graph;
  cudaGraphNode_t kernel;
  void *arguments[] = {&out, &in, &index};
  cudaKernelNodeParams launch = {(void *)gather, dim3(1), dim3(32), 0, arguments};
  cudaMemsetParams set = {spare, 0, 0, 4, 32, 1};
  CHECK(cudaGraphCreate(&graph, 0));
  CHECK(cudaGraphAddKernelNode(&kernel, graph, nullptr, 0, &launch));
  CHECK(cudaGraphAddMemsetNode(clear, graph, &kernel, 1, &set));
  return graph;
}

int main() {
  int *out = dev_zeros<int>(32), *in = dev_iota<int>(64), *index = dev_iota<int>(32), *spare = dev_zeros<int>(32);
  cudaGraphNode_t clear, ignored;
  cudaGraph_t first = build(out, in, index, spare, &clear), second = build(out, in + 32, index, spare, &ignored);
  cudaGraphExec_t exec;
  cudaGraphExecUpdateResultInfo info;
  CHECK(cudaGraphInstantiate(&exec, first, 0));
  CHECK(cudaGraphLaunch(exec, 0));
  CHECK(cudaGraphNodeSetEnabled(exec, clear, 0));
  CHECK(cudaGraphExecUpdate(exec, second, &info));
  CHECK(cudaFree(spare));
  CHECK(cudaGraphLaunch(exec, 0));
  SYNC();
  EXPECT(dev_read(out + 31) == 63);
  return 0;
}
