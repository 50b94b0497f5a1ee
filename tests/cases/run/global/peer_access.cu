// expect: out-of-bounds
// A kernel reads past a buffer on a peer device. Without a peer, the buffer is on its own device.
#include "case.h"

__global__ void scale(int *out, const int *in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  int value = in[i]; // FAULT
  out[i] = 2 * value;
}

int main(int argc, char **argv) {
  const int bug = parse_mode(argc, argv), n = 1000;
  int devices, reachable = 0;
  CHECK(cudaGetDeviceCount(&devices));
  if (devices > 1) CHECK(cudaDeviceCanAccessPeer(&reachable, 0, 1));
  CHECK(cudaSetDevice(reachable ? 1 : 0));
  int *in = dev_iota<int>(n - bug);
  SYNC();
  CHECK(cudaSetDevice(0));
  if (reachable) CHECK(cudaDeviceEnablePeerAccess(1, 0));
  int *out = dev_zeros<int>(n);
  scale<<<4, 256>>>(out, in, n);
  SYNC();
  EXPECT(dev_read(out + n - 1) == 2 * (n - 1));
  CHECK(cudaFree(in));
  CHECK(cudaFree(out));
  return 0;
}
