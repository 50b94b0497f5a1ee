// expect: out-of-bounds
// A recursive merge sort keeps its scratch array on the stack, and is given too long a row.
#include "case.h"

constexpr int LONGEST = 16;

__device__ __noinline__ void merge_sort(int *row, int n) {
  if (n < 2) return;
  int half = n / 2, merged[LONGEST];
  merge_sort(row, half);
  merge_sort(row + half, n - half);
  for (int k = 0, i = 0, j = half; k < n; k++) {
    int next = j == n || (i < half && row[i] > row[j]) ? row[i++] : row[j++];
    merged[k] = next; // FAULT
  }
  for (int k = 0; k < n && k < LONGEST; k++) row[k] = merged[k];
}

__global__ void sort_rows(int *rows, int n) { merge_sort(rows + threadIdx.x * n, n); }

int main(int argc, char **argv) {
  const int bug = parse_mode(argc, argv), n = bug ? 2 * LONGEST : LONGEST;
  CHECK(cudaDeviceSetLimit(cudaLimitStackSize, 4096));
  int *rows = dev_iota<int>(4 * n);
  sort_rows<<<1, 4>>>(rows, n);
  SYNC();
  EXPECT(dev_read(rows) == n - 1 && dev_read(rows + n - 1) == 0);
  CHECK(cudaFree(rows));
  return 0;
}
