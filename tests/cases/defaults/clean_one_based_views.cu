// expect: clean
// needs: heap
// flags: -G
// Views that count from a lower bound are kept in memory, over stack, shared and heap arrays that lie side by side.
#include "case.h"

struct View {
  int *origin;
  __device__ View(int *first, int low) : origin(first - low) {}
  __device__ int &operator[](int i) const { return origin[i]; }
};

__device__ int fill_and_sum(int *first, int low, int value) {
  View v(first, low);
  int sum = 0;
  for (int i = low; i < low + 4; i++) v[i] = value;
  for (int i = low; i < low + 4; i++) sum += v[i];
  return sum;
}

__global__ void sums(int *out, int most) {
  __shared__ int s[4], t[4];
  int a[4], b[4], *h = (int *)malloc(16), *k = (int *)malloc(16);
  int *arrays[] = {s, t, a, b, h, k};
  for (int low = -most; low <= most; low++)
    for (int *array : arrays) *out += fill_and_sum(array, low, 1);
  *out += fill_and_sum(k, k - h, 1) + fill_and_sum(h, h - k, 1);
  free(h), free(k);
}

int main() {
  int *out = dev_zeros<int>(1);
  sums<<<1, 1>>>(out, 12);
  SYNC();
  EXPECT(dev_read(out) == 25 * 6 * 4 + 8);
  return 0;
}
