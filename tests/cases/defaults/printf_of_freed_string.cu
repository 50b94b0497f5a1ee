// expect: use-after-free
// A kernel's only use of a freed buffer is to print it.
#include "case.h"

__global__ void show(const char *label) { printf("%d %s\n", threadIdx.x, label); } // FAULT

int main(int argc, char **argv) {
  char *label = dev_copy("done", 5);
  if (parse_mode(argc, argv)) CHECK(cudaFree(label));
  show<<<1, 1>>>(label);
  SYNC();
  return 0;
}
