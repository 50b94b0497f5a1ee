// Three of five launches follow a pointer to a stack object that no frame lists, and so are partial.
#include <alloca.h>

__global__ void follow(int *volatile *kept, int *out, int count, int chosen) {
#pragma unroll 1
  for (int i = 0; i < count; i++) {
    int *cell = (int *)alloca(4 * count * sizeof(int));
    cell[1] = i;
    if (i == chosen) kept[threadIdx.x] = cell + 1;
  }
  out[threadIdx.x] = *kept[threadIdx.x];
}

int main() {
  int *out, **kept;
  cudaMalloc(&kept, 64 * sizeof *kept);
  cudaMalloc(&out, 64 * sizeof(int));
  for (int launch = 0; launch < 5; launch++) follow<<<1, 64>>>(kept, out, 3, launch < 3 ? 0 : 2);
  return cudaDeviceSynchronize();
}
