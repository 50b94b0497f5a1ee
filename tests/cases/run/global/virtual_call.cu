// expect: out-of-bounds
// needs: heap indirect
// An object made by one kernel holds a table, and a virtual call in another reads past it.
#include "case.h"

struct Curve {
  __device__ virtual int at(int x) const { return x; }
  __device__ virtual ~Curve() {}
};

struct Sampled : Curve {
  const int *samples;
  int last;
  __device__ Sampled(const int *samples, int last) : samples(samples), last(last) {}
  __device__ int at(int x) const override {
    return samples[min(x, last)]; // FAULT
  }
};

__global__ void create(Curve **curves, const int *samples, int last) {
  curves[0] = new Curve;
  curves[1] = new Sampled(samples, last);
}

__global__ void evaluate(int *out, Curve **curves) {
  out[threadIdx.x] = curves[threadIdx.x % 2]->at(threadIdx.x);
}

__global__ void destroy(Curve **curves) { delete curves[threadIdx.x]; }

int main(int argc, char **argv) {
  const int bug = parse_mode(argc, argv), n = 50;
  int *samples = dev_iota<int>(n), *out = dev_zeros<int>(64);
  Curve **curves = dev_zeros<Curve *>(2);
  create<<<1, 1>>>(curves, samples, bug ? n : n - 1);
  evaluate<<<1, 64>>>(out, curves);
  destroy<<<1, 2>>>(curves);
  SYNC();
  EXPECT(dev_read(out + 62) == 62 && dev_read(out + 63) == n - 1);
  CHECK(cudaFree(curves));
  CHECK(cudaFree(samples));
  CHECK(cudaFree(out));
  return 0;
}
