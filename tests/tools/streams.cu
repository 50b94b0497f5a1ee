// Launches on two streams. A kernel's template argument names its race, and QUIET has none.
#include <cuda_runtime.h>

enum { N = 1000, WIDTH = 64 };

__device__ int total;

__device__ int own_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

template <int> __global__ void add(int *p, int first, int count, int stride) {
  if (own_index() < count) p[first + own_index() * stride] += 1;
}

template <int> __global__ void fill(float *p, int count, float value) {
  for (int i = own_index(); i < count; i += gridDim.x * blockDim.x) p[i] = value;
}

template <int> __global__ void add_to_tile(int *p, int left, int top) {
  p[(top + blockIdx.y * blockDim.y + threadIdx.y) * WIDTH + left + own_index()] += 1;
}

template <int> __global__ void add_where(int *p, const int *marks, int mark) {
  if (marks[own_index()] == mark) p[own_index()] += 1;
}

template <int> __global__ void add_to_residue(int *p, int residue) {
  if (own_index() % 3 == residue) p[own_index()] += 1;
}

template <int> __global__ void add_until(int *p, int first, int last) {
  for (int i = first;; i++) {
    p[i] += 1;
    if (i * i >= last * last) break;
  }
}

template <int> __global__ void count(int *p) { atomicAdd(p, 1); }
template <int> __global__ void count_in_variable() {
  if (own_index() == 37) total += 1;
}

enum { QUIET, SAME_VALUE, CHUNKS, TILES, VALUES, VARIABLE, ATOMIC, LEGACY };

int main() {
  int *p, *marks, seen;
  cudaMalloc(&p, WIDTH * WIDTH * sizeof *p);
  cudaMalloc(&marks, N * sizeof *marks);
  cudaMemset(marks, 0, N * sizeof *marks);
  add<LEGACY><<<4, 256>>>(p, 0, N, 1);
  cudaStream_t a, b, blocking;
  cudaStreamCreateWithFlags(&a, cudaStreamNonBlocking);
  cudaStreamCreateWithFlags(&b, cudaStreamNonBlocking);
  cudaStreamCreate(&blocking);
  add<LEGACY><<<4, 256, 0, a>>>(p, 0, N, 1);

#define BOTH(first, second) (cudaDeviceSynchronize(), first, second)
#define PAIR(kernel, grid, block, first, second) \
  BOTH((kernel<<<grid, block, 0, a>>> first), (kernel<<<grid, block, 0, b>>> second))

  PAIR(add<QUIET>, 4, 256, (p, 0, N, 1), (p, N, N, 1));
  PAIR(add<QUIET>, 4, 256, (p, 0, N, 2), (p + 1, 0, N, 2));
  PAIR(add<CHUNKS>, 4, 256, (p, 0, N + 1, 1), (p + N, 0, N, 1));
  PAIR(add_to_tile<QUIET>, dim3(2, 4), dim3(16, 8), (p, 0, 0), (p, 32, 0));
  PAIR(add_to_tile<TILES>, dim3(2, 4), dim3(16, 8), (p, 0, 0), (p, 16, 16));
  PAIR(add_where<QUIET>, 2, 64, (p, marks, 0), (p, marks, 1));
  PAIR(add_to_residue<QUIET>, 2, 64, (p, 0), (p, 1));
  PAIR(add_until<QUIET>, 1, 1, (p, 0, 9), (p, 10, 19));
  PAIR(fill<SAME_VALUE>, 2, 64, ((float *)p, N, 2), ((float *)p + 500, N, 2));
  PAIR(fill<VALUES>, 2, 64, ((float *)p, N, 2), ((float *)p + 500, N, 3));
  PAIR(count<QUIET>, 2, 64, (p), (p));
  PAIR(count_in_variable<VARIABLE>, 2, 32, (), ());
  BOTH((count<ATOMIC><<<1, 1, 0, a>>>(p + 7)), (add<ATOMIC><<<4, 256, 0, b>>>(p, 0, N, 1)));

  // Each way of ordering two streams.
  auto on = [&](cudaStream_t stream) { add<QUIET><<<4, 256, 0, stream>>>(p, 0, N, 1); };
  cudaEvent_t event;
  cudaEventCreate(&event);
  BOTH(on(blocking), on(0)), on(blocking);
  cudaMemcpy(&seen, p, sizeof seen, cudaMemcpyDeviceToHost), on(a);
  cudaStreamSynchronize(a), on(b);
  cudaEventRecord(event, b), cudaStreamWaitEvent(a, event), on(a);
  cudaEventRecord(event, a), cudaEventSynchronize(event), on(b);
  while (cudaStreamQuery(b) == cudaErrorNotReady) continue;
  on(a);
  cudaMemcpyAsync(&seen, p, sizeof seen, cudaMemcpyDeviceToHost, a), on(b);
  cudaFree(marks), on(a);
  return cudaDeviceSynchronize();
}
