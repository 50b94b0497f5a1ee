// expect: out-of-bounds
// needs: gpu driver
// A stream writes a word just past a buffer.
#include "case.h"
#include <cuda.h>

int main(int argc, char **argv) {
  const int bug = parse_mode(argc, argv), n = 10;
  int *words = dev_zeros<int>(n);
  CUresult r = cuStreamWriteValue32(0, (CUdeviceptr)(words + (bug ? n : n - 1)), 7, 0); // FAULT
  SYNC();
  EXPECT(r == CUDA_SUCCESS && dev_read(words + n - 1) == 7);
  return 0;
}
