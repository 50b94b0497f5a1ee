// expect: out-of-bounds
// A name fills its buffer, and is printed without a precision, or with one that is too large.
#include "case.h"

__global__ void greet(const char *name, int length, bool is_loud) {
  printf("%5.1f%% %s %.*s\n", 1.5, is_loud ? "HELLO" : "hello", length, name); // FAULT
}

int main(int argc, char **argv) {
  greet<<<1, 1>>>(dev_copy("Ada", 3), 3 + parse_mode(argc, argv), false);
  SYNC();
  return 0;
}
