// expect: wild-access
// A copy reads a vector that has not been given its size yet.
#include "case.h"
#include <vector>

int main(int argc, char **argv) {
  const int bug = parse_mode(argc, argv), n = 100;
  int *strain = dev_zeros<int>(n);
  std::vector<int> host(bug ? 0 : n, 7);
  TRY(cudaMemcpy(strain, host.data(), n * sizeof(int), cudaMemcpyHostToDevice)); // FAULT
  CHECK(cudaMemcpy(strain, nullptr, 0, cudaMemcpyHostToDevice));
  EXPECT(dev_read(strain + n - 1) == 7);
  CHECK(cudaFree(strain));
  return 0;
}
