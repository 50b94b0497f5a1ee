// expect: stack-overflow
// A scratch array of a size that the caller gives is larger than the default stack of 1 KiB.
#include "case.h"
#include <alloca.h>

__global__ void reverse(int *values, int n) {
  volatile int *scratch = (int *)alloca(n * sizeof(int)); // FAULT
  for (int i = 0; i < n; i++) scratch[i] = values[i];
  for (int i = 0; i < n; i++) values[i] = scratch[n - 1 - i];
}

int main(int argc, char **argv) {
  const int n = parse_mode(argc, argv) ? 300 : 200;
  int *values = dev_iota<int>(n);
  reverse<<<1, 1>>>(values, n);
  SYNC();
  EXPECT(dev_read(values) == n - 1);
  return 0;
}
