// What test_random.py's kernels are made of. Each is a template: its plain form runs under the
// tool, and its observed form runs unchecked and records what really happens.
#include <cstdio>
#include <cstring>
#include <vector>

enum { THREADS = 96, WORDS = 128, MAX_MEETINGS = 64 };

template <class T> T *allocate(int count) {
  T *p;
  cudaMalloc(&p, count * sizeof(T));
  return p;
}

template <class T> std::vector<T> fetch(const T *p, int count) {
  std::vector<T> copy(count);
  cudaMemcpy(copy.data(), p, count * sizeof(T), cudaMemcpyDeviceToHost);
  return copy;
}

// ---- initcheck ----

enum { UNWRITTEN, WRITTEN, USED }; // the last: computed from what was unwritten

struct Observed {
  unsigned value, state;
};

__device__ unsigned used_count;

__device__ unsigned mix(unsigned a, unsigned b) { return a * 77 + b * 3; }
__device__ Observed mix(Observed a, Observed b) {
  return {mix(a.value, b.value), a.state == WRITTEN && b.state == WRITTEN ? WRITTEN : USED};
}

__device__ void make(unsigned &to, unsigned value) { to = value; }
__device__ void make(Observed &to, unsigned value) { to = {value, WRITTEN}; }

__device__ void store(unsigned *to, unsigned from) { *(volatile unsigned *)to = from; }
__device__ void store(Observed *to, Observed from) {
  if (from.state == USED) atomicAdd(&used_count, 1);
  *to = from;
}

__device__ void leave_unwritten(unsigned *) {}
__device__ void leave_unwritten(Observed *p) { *p = {}; }

template <class T> __global__ void write_start(T *p, int count) {
  if ((int)threadIdx.x < count) make(p[threadIdx.x], threadIdx.x);
  else leave_unwritten(p + threadIdx.x);
}

// The second launch reads what the first has copied.
template <class T> bool run_values(void (*kernel)(T *, T *, int), int written, int shift) {
  T *a = allocate<T>(WORDS), *b = allocate<T>(WORDS);
  unsigned used = 0;
  cudaMemcpyToSymbol(used_count, &used, sizeof used);
  write_start<<<1, WORDS>>>(a, written);
  write_start<<<1, WORDS>>>(b, WORDS - 8);
  kernel<<<1, THREADS>>>(a, b, shift);
  kernel<<<1, THREADS>>>(b, a, shift);
  cudaMemcpyFromSymbol(&used, used_count, sizeof used);
  cudaFree(a), cudaFree(b);
  return used;
}

// ---- synccheck ----

#define MEET(number)                                       \
  do {                                                     \
    if (IS_OBSERVED) log[met++] = number;                  \
    else asm volatile("bar.sync 0; // " #number ::: "memory"); \
  } while (0)

// Whether two threads were at different barriers, or one worked on after missing some.
inline bool run_meetings(void (*kernel)(int *, int *, int), int limit) {
  int *logs = allocate<int>(THREADS * MAX_MEETINGS), *worked = allocate<int>(THREADS);
  cudaMemset(logs, 0, THREADS * MAX_MEETINGS * sizeof(int));
  cudaMemset(worked, 0, THREADS * sizeof(int));
  kernel<<<1, THREADS>>>(logs, worked, limit);
  std::vector<int> met = fetch(logs, THREADS * MAX_MEETINGS), has_worked = fetch(worked, THREADS);
  bool is_misused = false;
  for (int one = 0; one < THREADS; one++)
    for (int other = 0; other < THREADS; other++)
      for (int i = 0; i < MAX_MEETINGS; i++) {
        int own = met[one * MAX_MEETINGS + i], theirs = met[other * MAX_MEETINGS + i];
        is_misused |= theirs && own != theirs && (own || has_worked[one]);
      }
  cudaFree(logs), cudaFree(worked);
  return is_misused;
}
