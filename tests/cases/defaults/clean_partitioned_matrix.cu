// expect: clean
// Each part of a matrix is passed as if it began at row 0. Such a pointer may equal another part's start.
#include "case.h"

__global__ void number_rows(float *matrix, const int *rows, int width) {
  int row = rows[blockIdx.x];
  matrix[(size_t)row * width + threadIdx.x] = row;
}

enum Memory { DEVICE, MANAGED, ORDERED };

static void run(Memory memory, int parts, int width) {
  float **part = new float *[parts];
  int *rows = dev_iota<int>(parts);
  for (int p = 0; p < parts; p++) {
    size_t bytes = width * sizeof(float);
    CHECK(memory == DEVICE    ? cudaMalloc(&part[p], bytes)
          : memory == MANAGED ? cudaMallocManaged(&part[p], bytes)
                              : cudaMallocAsync(&part[p], bytes, 0));
  }
  for (int p = 0; p < parts; p++) number_rows<<<1, 32>>>(part[p] - (size_t)p * width, rows + p, width);
  SYNC();
  for (int p = 0; p < parts; p++) {
    EXPECT(dev_read(part[p] + 31) == p);
    CHECK(cudaFree(part[p]));
  }
  delete[] part;
}

int main() {
  run(DEVICE, 100, 128);
  run(DEVICE, 40, 1 << 19);
  run(MANAGED, 40, 128);
  run(ORDERED, 40, 128);
  return 0;
}
