// expect: out-of-bounds
// needs: async
// A graph allocates and frees its own temporary, which is one element short.
#include "case.h"

__global__ void scale(int *out, const int *in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  int value = in[i]; // FAULT
  out[i] = 2 * value;
}

int main(int argc, char **argv) {
  const int bug = parse_mode(argc, argv), n = 1000;
  int *out = dev_zeros<int>(n), *in;
  size_t bytes = (n - bug) * sizeof(int);
  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t exec;
  CHECK(cudaStreamCreate(&stream));
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  CHECK(cudaMallocAsync(&in, bytes, stream));
  CHECK(cudaMemsetAsync(in, 1, bytes, stream));
  scale<<<4, 256, 0, stream>>>(out, in, n);
  CHECK(cudaFreeAsync(in, stream));
  CHECK(cudaStreamEndCapture(stream, &graph));
  CHECK(cudaGraphInstantiate(&exec, graph, 0));
  for (int replay = 0; replay < 3; replay++) CHECK(cudaGraphLaunch(exec, stream));
  SYNC();
  EXPECT(dev_read(out + n - 1) == 0x02020202);
  CHECK(cudaGraphExecDestroy(exec));
  CHECK(cudaGraphDestroy(graph));
  CHECK(cudaStreamDestroy(stream));
  CHECK(cudaFree(out));
  return 0;
}
