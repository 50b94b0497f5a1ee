// Calls CUDA from places that a report must name. Each is marked with its mode.
#include <string>

__global__ void plain(int *p) { *p = 1; }

namespace ops {
template <class T> static __global__ void fill(T *p) { *p = 1; }

inline void start_fill(float *p) {
  fill<<<1, 1>>>(p);  // template
}
}  // namespace ops

int main(int, char **argv) {
  std::string mode = argv[1];
  if (mode == "plain")
    plain<<<1, 1>>>(nullptr);  // plain
  if (mode == "template")
    ops::start_fill(nullptr);  // outer
  if (mode == "lambda") {
    auto start = [](int *p) __attribute__((noinline)) {
      plain<<<1, 1>>>(p);  // lambda
      asm volatile("");
    };
    start(nullptr);
  }
  float *p;
  if (mode == "call")
    cudaMalloc(&p, 4);  // call
  return 0;
}
