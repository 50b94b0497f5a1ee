// A kernel with an inlined call, and with -DLINKED one into another unit.
__device__ __forceinline__ float fetch(const float *from, int i) { return from[i]; }

#ifdef LINKED
__device__ float twice(float x);
#else
__device__ inline float twice(float x) { return 2 * x; }
#endif

extern "C" __global__ void scale(float *y, const float *x) {
  float value = fetch(x, threadIdx.x);
  y[threadIdx.x] = twice(value);
}

int main() { scale<<<1, 1>>>(nullptr, nullptr); }
