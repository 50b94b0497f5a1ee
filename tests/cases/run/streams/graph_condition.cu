// expect: out-of-bounds
// needs: gpu async
// A kernel in the body of a graph's loop reads past its table in the first turn.
#include "case.h"

__global__ void step(cudaGraphConditionalHandle goes_on, int *sum, const int *table, int *left) {
  *sum += table[--*left + 1]; // FAULT
  cudaGraphSetConditional(goes_on, *left > 0);
}

int main(int argc, char **argv) {
  const int bug = parse_mode(argc, argv), n = 4, turns = bug ? n : n - 1;
  int *table = dev_iota<int>(n), *left = dev_copy(&turns, 1), *sum = dev_zeros<int>(1);
  cudaGraph_t graph;
  cudaGraphNodeParams how = {cudaGraphNodeTypeConditional};
  CHECK(cudaGraphCreate(&graph, 0));
  CHECK(cudaGraphConditionalHandleCreate(&how.conditional.handle, graph, 1, cudaGraphCondAssignDefault));
  how.conditional.type = cudaGraphCondTypeWhile;
  how.conditional.size = 1;
  cudaGraphNode_t loop, body;
  CHECK(cudaGraphAddNode(&loop, graph, NULL, NULL, 0, &how));
  void *arguments[] = {&how.conditional.handle, &sum, &table, &left};
  cudaKernelNodeParams launch = {(void *)step, 1, 1, 0, arguments};
  CHECK(cudaGraphAddKernelNode(&body, how.conditional.phGraph_out[0], NULL, 0, &launch));

  cudaGraphExec_t exec;
  CHECK(cudaGraphInstantiate(&exec, graph));
  CHECK(cudaGraphLaunch(exec, 0));
  SYNC();
  EXPECT(dev_read(sum) == 6);
  return 0;
}
