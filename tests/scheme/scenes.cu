// Accesses that tell the schemes apart: scenes NAME COUNT INDEX. A scene touches the element INDEX of
// an object of COUNT, and exits with 1 if a valid run gives a wrong result.
#include "case.h"

#include <vector>

__global__ void touch(char *bytes, long index) { bytes[index] = 1; }

__global__ void touch_heap(int count, long index) {
  volatile char *bytes = (char *)malloc(count);
  bytes[index] = 1;
  free((void *)bytes);
}

__device__ __noinline__ void touch_elsewhere(volatile char *bytes, int index) { bytes[index] = 1; }

// Each object has 300 bytes, and so a slot of 512.
__global__ void touch_stack(long index, bool in_callee) {
  volatile char before[300], bytes[300], after[300];
  before[index & 255] = after[index & 255] = 2;
  if (in_callee) touch_elsewhere(bytes, index);
  else bytes[index] = 1;
  if (before[index & 255] != 2 || after[index & 255] != 2) __trap();
}

__global__ void touch_shared(long index, bool in_callee) {
  __shared__ volatile char before[300], bytes[300], after[300];
  before[index & 255] = after[index & 255] = 2;
  if (in_callee) touch_elsewhere(bytes, index);
  else bytes[index] = 1;
  if (before[index & 255] != 2 || after[index & 255] != 2) __trap();
}

__global__ void touch_either(long index, bool first) {
  __shared__ volatile char one[300], other[1000];
  volatile char *bytes = first ? one : other;
  bytes[index] = 1;
}

// The pointer leaves its slot in the loop's last step, and comes back in the second loop.
__global__ void wander(volatile char *bytes, long step, int out, int back) {
#pragma unroll 1
  for (int i = 0; i < out; i++) asm("add.s64 %0, %0, %1;" : "+l"(bytes) : "l"(step));
#pragma unroll 1
  for (int i = 0; i < back; i++) asm("sub.s64 %0, %0, %1;" : "+l"(bytes) : "l"(step));
  if (back >= 0) *bytes = 1;
}

__global__ void neighbours(const volatile int *words, int at, int *sum) {
  *sum = words[at + 1] + words[at] + words[at + 3] + words[at + 2];
}

__global__ void recurring(volatile int *words, int at, bool again) {
  int first = words[at];
  if (again) words[at] = first + 1;
}

// Loops whose last access is to words[last], but for the one that leaves early.
__global__ void loops(const int *words, int last, int step, int shape, int *out) {
  int sum = 0;
  if (shape == 0)
    for (int i = 0; i <= last; i++) sum += words[i];
  if (shape == 1)
#pragma unroll 1
    for (int i = last % step; i < last + step; i += step) sum += words[i];
  if (shape == 2)
#pragma unroll 1
    for (int i = 0; i >= -last; i -= 1) sum += words[-i];
  if (shape == 3)
#pragma unroll 1
    for (const int *p = words; p != words + last + 1; p++) sum += *p;
  if (shape == 4)
#pragma unroll 1
    for (size_t i = last + 1; i > 0; i--) sum += words[last + 1 - i];
  if (shape == 5)
#pragma unroll 1
    for (int i = 0; i < 1 << 20; i++) {
      sum += words[i];
      if (words[i] == last) break;
    }
  if (shape == 6)
#pragma unroll 1
    for (int i = 0; i < last + 1000; i++)
      if (i <= last) sum += words[i];
  *out = sum;
}

__global__ void gather(int *const *rows, int count, int last, int *sum) {
  for (int i = 0; i < count; i++) *sum += rows[i][i + 1 == count ? last : 0];
}

__global__ void print(long number) {
  char *text = (char *)malloc(3), own[] = {'o', char('k' + number), 0};
  __shared__ char shared[3];
  memcpy(text, own, 3);
  memcpy(shared, own, 3);
  printf("%d%% %s %5.1f %llx %*s %hd %s\n", 1, text, 2.5, ~number, 3, own, 4, shared);
  free(text);
}

int main(int argc, char **argv) {
  if (argc != 4) return 3;
  const int count = atoi(argv[2]), index = atoi(argv[3]);
  auto is = [&](const char *name) { return !strcmp(argv[1], name); };
  char *bytes = dev_zeros<char>(count);
  int *words = dev_iota<int>(count), *out = dev_zeros<int>(1);
  if (is("global")) touch<<<1, 1>>>(bytes, index);
  // Into the next buffer, by a distance that does not take its tag along.
  if (is("jump")) touch<<<1, 1>>>(bytes, ((char *)words - bytes) & ((1L << 38) - 1));
  if (is("heap")) touch_heap<<<1, 1>>>(count, index);
  if (is("stack") || is("stack-callee")) touch_stack<<<1, 1>>>(index, !is("stack"));
  if (is("shared") || is("shared-callee")) touch_shared<<<1, 1>>>(index, !is("shared"));
  if (is("either")) touch_either<<<1, 1>>>(index, count == 300);
  if (is("wander")) wander<<<1, 1>>>(bytes, 1 << 20, 1, index);
  if (is("neighbours")) neighbours<<<1, 1>>>(words, index, out);
  if (is("recurring")) recurring<<<1, 1>>>(words, index, true);
  if (is("print")) print<<<1, 1>>>(0);
  for (int shape = 0; shape < 7; shape++) {
    if (!is("loops") && (strncmp(argv[1], "loop", 4) || argv[1][4] != '0' + shape)) continue;
    loops<<<1, 1>>>(words, index, shape == 1 ? 7 : 1, shape, out);
    SYNC();
    int sum = 0;
    for (int i = index; i >= 0; i -= shape == 1 ? 7 : 1) sum += i;
    EXPECT(dev_read(out) == sum);
  }
  if (is("many")) {
    std::vector<int *> rows;
    for (int i = 0; i < count; i++) {
      if (i % 3 == 0) CHECK(cudaFree(dev_zeros<int>(1 + 100 * i)));
      rows.push_back(dev_iota<int>(10 + i % 2 * i));
    }
    gather<<<1, 1>>>(dev_copy(rows.data(), count), count, index, out);
    SYNC();
    EXPECT(dev_read(out) == index);
  }
  SYNC();
  return 0;
}
