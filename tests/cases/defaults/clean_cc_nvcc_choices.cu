// expect: clean
// needs: exact
// flags: -DN=32 -DHeight=4 -DGONE -UGONE --extended-lambda
// The macros and overloads that nvcc gives a program, and what its optimiser leaves alone.
#include "case.h"
#include <algorithm>
#include <type_traits>
using namespace std;

#if !defined(__NVCC__) || __CUDACC_VER_MAJOR__ * 1000 + __CUDACC_VER_MINOR__ * 10 != CUDART_VERSION
#error "not nvcc's version"
#endif
#if !__CUDACC_VER_BUILD__ || __CUDA_ARCH_LIST__ != 900 || !defined(__CUDACC_EXTENDED_LAMBDA__)
#error "an option is not shown"
#endif
#if defined(__CUDACC_RDC__) || defined(__CUDACC_DEBUG__) || defined(__CUDACC_RELAXED_CONSTEXPR__)
#error "an option is shown that was not given"
#endif
#if N != 32 || Height != 4 || defined(GONE)
#error "the command line's macros"
#endif

__device__ __noinline__ int store_only(double *to) { *to = 4; }

__global__ void compute(double *out, float *same, float base, int exponent) {
  out[0] = pow(base, exponent);
  out[1] = pow((double)base, (double)exponent);
  *same = 1;
  *(int *)(same + exponent - 7) = 0x40000000;
  out[2] = *same;
  store_only(out + 3);
}

int main() {
  double *out = dev_zeros<double>(4);
  compute<<<1, 1>>>(out, dev_zeros<float>(1), 1.1f, 7);
  SYNC();
  EXPECT(dev_read(out) == dev_read(out + 1) && dev_read(out + 2) == 2 && dev_read(out + 3) == 4);
  volatile float missing = __builtin_nanf("");
  EXPECT(max((float)missing, 1.0f) == 1 && min((double)missing, 2.0f) == 2);
  EXPECT((is_same<decltype(::sqrt(2.0f)), float>::value && is_same<decltype(::exp10(2.0f)), float>::value));
  EXPECT(min(-1, 1u) == 1 && umax(1, 2) == 2 && llmin(-1, 2) == -1);
  return 0;
}
