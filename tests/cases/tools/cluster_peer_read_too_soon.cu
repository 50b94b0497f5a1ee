// expect: data-race
// tool: racecheck
// A block reads its neighbour's shared memory after a barrier of its own block, not of the cluster.
#include "case.h"

__device__ void cluster_sync() { asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory"); }

template <bool Whole> __global__ void __cluster_dims__(2) swap(const int *in, int *out) {
  __shared__ int tile[64];
  int i = blockIdx.x * 64 + threadIdx.x, *peer;
  asm("mapa.u64 %0, %1, %2;" : "=l"(peer) : "l"(tile), "r"(~blockIdx.x & 1));
  cluster_sync();
  tile[threadIdx.x] = in[i]; // FAULT
  if (Whole) cluster_sync();
  else __syncthreads();
  out[i] = peer[threadIdx.x]; // FAULT
  cluster_sync();
}

int main(int argc, char **argv) {
  const int bug = parse_mode(argc, argv);
  int *in = dev_iota<int>(256), *out = dev_zeros<int>(256);
  if (bug) swap<false><<<4, 64>>>(in, out);
  else swap<true><<<4, 64>>>(in, out);
  SYNC();
  EXPECT(dev_read(out + 128) == 192);
  CHECK(cudaFree(in)); CHECK(cudaFree(out));
  return 0;
}
