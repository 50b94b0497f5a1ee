// expect: use-after-free
// needs: heap
// A pointer into a device vector is kept while the vector grows with new[] and delete[].
#include "case.h"

struct Vector {
  int *items = new int[4];
  int count = 0, capacity = 4;

  __device__ ~Vector() { delete[] items; }
  __device__ __noinline__ void push(int value) {
    if (count == capacity) {
      int *larger = new int[capacity *= 2];
      for (int i = 0; i < count; i++) larger[i] = items[i];
      delete[] items;
      items = larger;
    }
    items[count++] = value;
  }
};

__global__ void collect(int *out, int pushes) {
  Vector found;
  found.push(100 + threadIdx.x);
  const int *first = found.items;
  for (int i = 1; i < pushes; i++) found.push(i);
  int value = *first; // FAULT
  out[threadIdx.x] = value;
}

int main(int argc, char **argv) {
  const int bug = parse_mode(argc, argv);
  int *out = dev_zeros<int>(8);
  collect<<<1, 8>>>(out, bug ? 5 : 4);
  SYNC();
  EXPECT(dev_read(out + 7) == 107);
  CHECK(cudaFree(out));
  return 0;
}
