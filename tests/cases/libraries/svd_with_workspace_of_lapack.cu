// expect: out-of-bounds
// needs: gpu library
// flags: -lcusolver
// The workspace has the size that LAPACK asks for. cuSOLVER needs far more, and does not refuse it.
#include "case.h"
#include <cusolverDn.h>

int main(int argc, char **argv) {
  const int n = 2;
  const double values[] = {3, 0, 0, 2};
  double *a = dev_copy(values, n * n), *singular = dev_zeros<double>(n);
  int *info = dev_zeros<int>(1), count = 5 * n;
  cusolverDnHandle_t solver;
  if (cusolverDnCreate(&solver)) return 2;
  if (!parse_mode(argc, argv) && cusolverDnDgesvd_bufferSize(solver, n, n, &count)) return 2;
  double *work = dev_zeros<double>(count);
  if (cusolverDnDgesvd(solver, 'N', 'N', n, n, a, n, singular, nullptr, n, nullptr, n, work, count, nullptr, info)) return 2; // FAULT
  SYNC();
  EXPECT(dev_read(singular) > 2.99 && dev_read(singular) < 3.01);
  cusolverDnDestroy(solver);
  return 0;
}
