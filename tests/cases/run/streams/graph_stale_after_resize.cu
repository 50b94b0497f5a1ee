// expect: use-after-free
// needs: async
// A buffer is reallocated and the graph captured anew, but the executable graph is not updated.
#include "case.h"

__global__ void scale(int *out, const int *in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  int value = in[i]; // FAULT
  out[i] = 2 * value;
}

static cudaGraph_t capture(cudaStream_t stream, int *out, const int *in, int n) {
  cudaGraph_t graph;
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  scale<<<4, 256, 0, stream>>>(out, in, n);
  CHECK(cudaStreamEndCapture(stream, &graph));
  return graph;
}

int main(int argc, char **argv) {
  const int bug = parse_mode(argc, argv), n = 1000;
  int *out = dev_zeros<int>(n), *in = dev_iota<int>(n / 2);
  cudaStream_t stream;
  cudaGraphExec_t exec;
  CHECK(cudaStreamCreate(&stream));
  cudaGraph_t graph = capture(stream, out, in, n / 2);
  CHECK(cudaGraphInstantiate(&exec, graph, 0));
  CHECK(cudaGraphLaunch(exec, stream));
  SYNC();
  CHECK(cudaGraphDestroy(graph));
  CHECK(cudaFree(in));
  in = dev_iota<int>(n);
  graph = capture(stream, out, in, n);
  cudaGraphExecUpdateResultInfo outcome;
  if (!bug) CHECK(cudaGraphExecUpdate(exec, graph, &outcome));
  CHECK(cudaGraphLaunch(exec, stream));
  SYNC();
  EXPECT(dev_read(out + n - 1) == 2 * (n - 1));
  CHECK(cudaGraphExecDestroy(exec));
  CHECK(cudaGraphDestroy(graph));
  CHECK(cudaStreamDestroy(stream));
  CHECK(cudaFree(in));
  CHECK(cudaFree(out));
  return 0;
}
