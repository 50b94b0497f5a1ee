// expect: clean
// needs: gpu
// The assembler fuses a product with a sum in another block only if a factor is an argument, and so keeps what rounding loses.
#include "case.h"

__global__ void residue(const float *table, const int *index, float factor, int n, float *out) {
  float x = table[index[0]], square, scaled, sums[2];
  asm volatile("mul.f32 %0, %2, %2; mul.f32 %1, %2, %3;" : "=&f"(square), "=f"(scaled) : "f"(x), "f"(factor) : "memory");
  out[index[1]] = 0;
#pragma unroll 1
  for (int i = 0; i < n; i++) {
    asm volatile("sub.f32 %0, %2, %4; sub.f32 %1, %3, %4;" : "=&f"(sums[0]), "=f"(sums[1])
                 : "f"(square), "f"(scaled), "f"(table[index[1] + i]) : "memory");
    out[i] = sums[0], out[i + 1] = sums[1];
  }
}

int main() {
  const float values[] = {1 + 0x1p-13f, 1 + 0x1p-12f};
  float *out = dev_zeros<float>(2);
  residue<<<1, 1>>>(dev_copy(values, 2), dev_iota<int>(2), values[0], 1, out);
  SYNC();
  EXPECT(dev_read(out) == 0);
  EXPECT(dev_read(out + 1) == 0x1p-26f);
  return 0;
}
