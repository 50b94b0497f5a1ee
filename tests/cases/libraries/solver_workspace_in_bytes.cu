// expect: out-of-bounds
// needs: gpu library
// flags: -lcusolver
// The size of a workspace is a count of doubles, and is taken for one of bytes.
#include "case.h"
#include <cusolverDn.h>

int main(int argc, char **argv) {
  const int bug = parse_mode(argc, argv), n = 2;
  const double values[] = {4, 2, 2, 3};
  double *a = dev_copy(values, n * n);
  int *pivots = dev_zeros<int>(n), *info = dev_zeros<int>(1), count;
  cusolverDnHandle_t solver;
  if (cusolverDnCreate(&solver) || cusolverDnDgetrf_bufferSize(solver, n, n, a, n, &count)) return 2;
  double *work = (double *)dev_zeros<char>(bug ? count : count * sizeof(double));
  if (cusolverDnDgetrf(solver, n, n, a, n, work, pivots, info)) return 2; // FAULT
  SYNC();
  EXPECT(dev_read(info) == 0 && dev_read(a + 3) == 2);
  cusolverDnDestroy(solver);
  return 0;
}
