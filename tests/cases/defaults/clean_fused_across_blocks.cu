// expect: clean
// needs: gpu
// The assembler fuses a product between two gathers with a sum in another block, and so keeps what rounding loses.
#include "case.h"

__global__ void residue(const float *table, const int *index, int n, float *out) {
  float x = table[index[0]], square, sum;
  asm volatile("mul.f32 %0, %1, %1;" : "=f"(square) : "f"(x) : "memory");
  out[index[1]] = 0;
#pragma unroll 1
  for (int i = 0; i < n; i++) {
    asm volatile("sub.f32 %0, %1, %2;" : "=f"(sum) : "f"(square), "f"(table[index[1] + i]) : "memory");
    out[i] = sum;
  }
}

int main() {
  const float values[] = {1 + 0x1p-13f, 1 + 0x1p-12f};
  float *out = dev_zeros<float>(2);
  residue<<<1, 1>>>(dev_copy(values, 2), dev_iota<int>(2), 1, out);
  SYNC();
  EXPECT(dev_read(out) == 0x1p-26f);
  return 0;
}
