// expect: clean
// needs: gpu
// The assembler fuses a product with a sum that follows a gather, and so keeps what rounding loses.
#include "case.h"

__global__ void residue(const float *table, const int *index, float x, float *out) {
  float square, sum;
  asm volatile("mul.f32 %0, %1, %1;" : "=f"(square) : "f"(x) : "memory");
  float rounded = table[index[threadIdx.x]];
  asm volatile("sub.f32 %0, %1, %2;" : "=f"(sum) : "f"(square), "f"(rounded) : "memory");
  *out = sum;
}

int main() {
  const float x = 1 + 0x1p-13f, rounded = 1 + 0x1p-12f;
  float *table = dev_copy(&rounded, 1), *out = dev_zeros<float>(1);
  int *index = dev_zeros<int>(1);
  residue<<<1, 1>>>(table, index, x, out);
  SYNC();
  EXPECT(dev_read(out) == 0x1p-26f);
  CHECK(cudaFree(table));
  CHECK(cudaFree(index));
  CHECK(cudaFree(out));
  return 0;
}
