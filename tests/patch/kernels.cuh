// Kernels that take each way through the patcher. Each reaches `extra` elements too far.
#include <assert.h>
#include <cuda_pipeline_primitives.h>
#include <stdio.h>
#if !defined __CUDA_ARCH__ || __CUDA_ARCH__ >= 800
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#endif

#define KERNEL extern "C" __global__ void

enum { N = 1024, TABLE = 480 };

static __device__ int thread() { return blockIdx.x * blockDim.x + threadIdx.x; }

KERNEL gather(int *out, const int *in, const int *index, int extra) {
  out[thread()] = in[index[thread()] + extra];
}

// Neighbours share a test.
KERNEL neighbours(int *out, const volatile int *in, const int *index, int extra) {
  const volatile int *at = in + min(index[thread()], N - 3) + extra;
  out[thread()] = at[0] + at[1] + at[2];
}

KERNEL guarded_gather(int *out, const int *in, const int *index, int extra) {
  int at = index[thread()] * 3, value = 7;
  asm("{ .reg .pred p; setp.lt.s32 p, %1, %2; @p ld.global.u32 %0, [%3]; }"
      : "+r"(value)
      : "r"(at), "r"(N + 3 * extra), "l"(in + at));
  out[thread()] = value;
}

KERNEL misaligned(int *out, const char *in, const int *index, int extra) {
  out[thread()] = *(const int *)(in + index[thread()] / 2 * 4 + extra);
}

// Only the first of these addresses is tested for its alignment.
KERNEL strides(int *out, const int *const *rows, int stride, int extra) {
  const int *column = (const int *)((const char *)rows[0] + extra) + thread() % stride;
  int sum = 0;
  for (int i = 0; i < 8; i++, column += stride) sum += *column;
  out[thread()] = sum;
}

// One lane is at fault, and the warp must still be whole for its shuffles.
KERNEL shuffles(int *out, const int *in, const int *index, int extra) {
  int value = in[index[thread()] + extra];
  for (int distance = 16; distance; distance /= 2) value += __shfl_xor_sync(~0u, value, distance);
  out[thread()] = value;
}

KERNEL diverges(int *out, const int *in, const int *index, int extra) {
  int at = index[thread()], sum = 0;
  if (at % 2) {
    for (int i = 0; i <= at % 5; i++) sum += in[at - i % 2 + extra];
  } else {
    for (int i = 0; i <= at % 3; i++) sum -= in[(at + i) % N];
  }
  out[thread()] = sum + __popc(__ballot_sync(~0u, true));
}

// Seven predicates are live across the load.
KERNEL predicates(int *out, const int *in, const int *index, int extra) {
  int at = index[thread()], sum = 0;
  bool flags[7];
  for (int i = 0; i < 7; i++) flags[i] = at % (i + 2) == 1;
#pragma unroll 1
  for (int round = 0; round < 3 + (at & 1); round++) {
    int value = ((const volatile int *)in)[at + extra];
    for (int i = 0; i < 7; i++) sum = flags[i] ? sum * (i + 3) + value : sum;
  }
  out[thread()] = sum;
}

// It has all the registers that its block can have, and loads its pointer.
extern "C" __global__ void __launch_bounds__(N)
    crowded(int *out, const int *const *rows, const int *index, int extra) {
  int kept[54], at = index[thread()];
  for (int i = 0; i < 54; i++) kept[i] = index[(at + i) % N];
#pragma unroll 1
  for (int round = 0; round < 2 + (at & 1); round++) {
    int value = rows[round % 2][at + extra];
    for (int i = 0; i < 54; i++) kept[i] = kept[i] * kept[(i + 1) % 54] + value;
  }
  for (int i = 1; i < 54; i++) kept[0] ^= kept[i];
  out[thread()] = kept[0];
}

KERNEL swaps(int *out, int *a, int *b, const int *index, int rounds, int extra) {
  int at = index[thread()];
#pragma unroll 1
  for (int round = 0; round < rounds; round++) {
    b[at + (round == 1) * extra] = a[at] + 1;
    int *was = a;
    a = b;
    b = was;
  }
  out[thread()] = a[at];
}

// An index that leads from one buffer exactly into the other.
KERNEL chooses(int *out, const int *a, const int *b, const int *index, long distance) {
  int at = index[thread()];
  out[thread()] = (at % 2 ? a : b)[at + at % 2 * distance];
}

struct node {
  const node *next;
  int value;
};

KERNEL chases(int *out, const node *const *heads) {
  int sum = 0;
  for (const node *n = heads[thread() % 64]; n; n = n->next) sum += n->value;
  out[thread()] = sum;
}

KERNEL many_rows(int *out, const int *const *rows, const int *index, int extra) {
  const int *row[10];
  int at = index[thread()], sum = 0;
  for (int i = 0; i < 10; i++) row[i] = rows[(at + i) % TABLE];
#pragma unroll 1
  for (int round = 0; round < 2 + (at & 1); round++)
    for (int i = 0; i < 10; i++) sum += row[i][(at + round) % N + (i == 9) * extra] * i;
  out[thread()] = sum;
}

// With the patch's table, its parameters pass 4 KiB.
struct table {
  const int *rows[TABLE];
};

KERNEL picks(int *out, table t, const int *index, int extra) {
  out[thread()] = t.rows[index[blockIdx.x] % TABLE][index[thread()] + extra];
}

KERNEL prints(int *out, const int *const *rows, const int *index, int extra) {
  const int *row = rows[1];
  int first = row[index[thread()] / 2];
  assert(first >= 0);
  if (thread() == 5) printf("%d\n", first);
  out[thread()] = row[index[thread()] + extra] + first;
}

// The call is the last instruction before the two ways meet.
KERNEL prints_and_chooses(int *out, const int *in, const int *other, const int *index, int extra) {
  const int *row = in;
  if (thread() == 5) {
    row = other + index[0];
    printf("%d\n", row[1]);
  }
  assert(*row >= 0);
  out[thread()] = row[index[thread()] + extra];
}

// With -rdc these functions, and the division, lie in sections of their own.
__device__ __noinline__ int element(const int *row, long at, long unit) { return row[at / unit]; }

__device__ __noinline__ int told_element(const int *row, int at) {
  int value = element(row, (long)at << 32, 1L << 32);
  if (thread() == 5) printf("%d\n", value);
  return value;
}

KERNEL calls(int *out, const int *in, const int *index, int extra) {
  long unit = (1L << 33) + index[1];
  out[thread()] = element(in, (index[thread()] + extra) * unit, unit) + element(index, unit, unit);
}

KERNEL calls_deeper(int *out, const int *in, const int *index, int extra) {
  out[thread()] = told_element(in, index[thread()] + extra) + in[thread()];
}

__device__ int variable[N], written[N];
__constant__ int constants[N];
__constant__ int factor;

KERNEL reads_variable(int *out, const int *index, int extra) {
  out[thread()] = variable[index[thread()] + extra] * factor;
}

KERNEL writes_variable(int *out, const int *index, int extra) {
  written[index[thread()] + extra] = variable[thread()] + 1;
}

KERNEL points_at_constant(int *out, const int *in, const int *index, int extra) {
  int at = index[thread()];
  out[thread()] = (at % 2 ? in : constants)[at + at % 2 * extra];
}

KERNEL reads_constant(int *out, const int *index, int extra) {
  out[thread()] = constants[index[thread()] + extra] + factor;
}

KERNEL in_shared(int *out, const int *index, int extra) {
  extern __shared__ int tile[];
  for (int i = threadIdx.x; i < N; i += blockDim.x) tile[i] = i * 3;
  __syncthreads();
  out[thread()] = tile[index[thread()] + extra];
}

// The assembler reads the last turns' elements at once, however many there are.
KERNEL joins_loads(int *out, const int *index, int length) {
  extern __shared__ int tile[];
  for (int i = threadIdx.x; i < length; i += blockDim.x) tile[i] = i;
  __syncthreads();
  int sum = 0;
  for (int i = 0; i < length; i++) sum += tile[i] * index[(thread() + i) % N];
  out[thread()] = sum;
}

KERNEL in_stack(int *out, const int *index, int extra) {
  int own[32];
#pragma unroll 1
  for (int i = 0; i < 32; i++) own[index[i] % 32] = i + thread();
  out[thread()] = own[index[thread()] % 32 + extra];
}

KERNEL anywhere(int *out, const int *in, const int *index, int extra) {
  __shared__ int tile[N];
  __shared__ const int *volatile places[2];
  for (int i = threadIdx.x; i < N; i += blockDim.x) tile[i] = -i;
  places[0] = in, places[1] = tile;
  __syncthreads();
  int at = index[thread()];
  out[thread()] = places[at % 2][at + extra * (1 - at % 2)];
}

KERNEL copies(int *out, const int *in, const int *index, int extra) {
  __shared__ int tile[N];
  __pipeline_memcpy_async(&tile[threadIdx.x], &in[index[thread()] + extra], sizeof(int));
  __pipeline_commit();
  __pipeline_wait_prior(0);
  out[thread()] = tile[threadIdx.x];
}

// The assembler makes an atomic on a half out of one on the word around it.
KERNEL halves(int *out, unsigned short *counts, const int *index, int extra) {
  atomicCAS(&counts[index[thread()] % 101 + 2 * extra], (unsigned short)0, (unsigned short)1);
  out[thread()] = index[thread()];
}

// Tiles of several warps use the shared memory that the driver reserves.
KERNEL wide_tiles(int *out, const int *in, const int *index, int extra) {
#if __CUDA_ARCH__ >= 800
  namespace cg = cooperative_groups;
  auto tile = cg::tiled_partition<64>(cg::this_thread_block());
  out[thread()] = cg::reduce(tile, in[index[thread()] + extra], cg::plus<int>());
#endif
}
