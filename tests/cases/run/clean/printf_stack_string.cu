// expect: clean
// A string is built on the stack by a callee, and handed to printf.
#include "case.h"

__device__ __noinline__ char *format_number(char *end, unsigned value) {
  *--end = 0;
  do *--end = '0' + value % 10;
  while (value /= 10);
  return end;
}

__global__ void announce(int *out, unsigned value) {
  char digits[12];
  const char *text = format_number(digits + sizeof digits, value);
  printf("value %s at %p\n", text, digits);
  *out = text[0];
}

int main(int argc, char **argv) {
  parse_mode(argc, argv);
  int *out = dev_zeros<int>(1);
  announce<<<1, 1>>>(out, 7041);
  SYNC();
  EXPECT(dev_read(out) == '7');
  CHECK(cudaFree(out));
  return 0;
}
