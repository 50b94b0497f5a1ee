// Kernels whose patches are as exact as their twins of PTX, and kernels whose patches are not.
#define KERNEL extern "C" __global__ void

__device__ int table[100];

KERNEL gather(int *out, const int *in, const int *index) { out[threadIdx.x] = in[index[threadIdx.x]]; }

KERNEL in_place(int *data, const int *index) { data[threadIdx.x] = data[index[threadIdx.x]]; }

KERNEL chooses(int *out, const int *a, const int *b, const int *index) {
  int at = index[threadIdx.x];
  out[threadIdx.x] = (at % 2 ? a : b)[at];
}

KERNEL in_variable(int *out, const int *index) { out[threadIdx.x] = table[index[threadIdx.x]]; }

template <int Length> __device__ void use_tile(int *out, const int *index) {
  __shared__ __align__(16) int tile[Length];
  tile[threadIdx.x] = threadIdx.x;
  __syncthreads();
  int at = 2 * index[threadIdx.x];
  out[threadIdx.x] = tile[at] + tile[at + 1];
}

KERNEL even_tile(int *out, const int *index) { use_tile<64>(out, index); }

KERNEL odd_tile(int *out, const int *index) { use_tile<63>(out, index); }

KERNEL two_tiles(int *out, const int *index) {
  use_tile<64>(out, index);
  use_tile<128>(out + 64, index);
}

KERNEL on_stack(int *out, const int *index) {
  volatile int own[40];
  own[index[threadIdx.x]] = 1;
  out[threadIdx.x] = own[7];
}

KERNEL chases(int *out, const int *const *rows) { out[threadIdx.x] = *rows[threadIdx.x]; }

KERNEL halves(unsigned short *counts, const int *index) {
  atomicCAS(&counts[index[threadIdx.x]], (unsigned short)0, (unsigned short)1);
}
