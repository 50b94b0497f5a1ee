// Kernels that check their own results with assert. They hold on a GPU too.
// Each gets a zeroed buffer of 64 Ki words, and counts the threads that reach its end.
#include <cassert>
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cuda/barrier>
#include <cuda/ptx>
#include <cuda_fp16.h>
#include <cuda_pipeline.h>
#include <mma.h>

namespace cg = cooperative_groups;

#define CASE_WITH(attributes, name, blocks, threads, cooperative)              \
  __device__ unsigned name##_launch[] = {blocks, threads, cooperative};        \
  __device__ __forceinline__ void name##_body(int *buffer, int tid, int lane); \
  extern "C" __global__ void attributes name(int *buffer, int *finished) {     \
    name##_body(buffer, threadIdx.x, threadIdx.x % 32);                        \
    atomicAdd(finished, 1);                                                    \
  }                                                                            \
  __device__ __forceinline__ void name##_body(int *buffer, int tid, int lane)
#define CASE(name, blocks, threads) CASE_WITH(, name, blocks, threads, false)

constexpr unsigned ALL = 0xffffffff;

CASE(barriers_order_shared_memory, 5, 200) {
  __shared__ int sums[256];
  sums[tid] = tid;
  for (int step = 128; step; step /= 2) {
    __syncthreads();
    if (tid < step && tid + step < 200) sums[tid] += sums[tid + step];
  }
  assert(__syncthreads_count(tid % 4 == 0) == 50);
  assert(sums[0] == 199 * 100);
  assert(__syncthreads_or(tid == 77) && !__syncthreads_and(tid != 77) && __syncthreads_and(1));
}

CASE(named_barriers_pair_producers_with_consumers, 2, 128) {
  __shared__ volatile int slot[64];
  for (int round = 0; round < 5; round++) {
    if (tid >= 64) {
      slot[tid - 64] = round * 100 + tid - 64;
      asm volatile("bar.arrive 1, 128; bar.sync 2, 128;" ::: "memory");
    } else {
      asm volatile("bar.sync 1, 128;" ::: "memory");
      int got = slot[tid];
      asm volatile("bar.arrive 2, 128;" ::: "memory");
      assert(got == round * 100 + tid);
    }
  }
}

CASE(every_lane_gets_a_spin_lock, 3, 96) {
  while (atomicCAS(buffer, 0, 1)) {}
  __threadfence();
  volatile int *total = buffer + 1;
  int before = *total;
  *total = before + 1;
  __threadfence();
  atomicExch(buffer, 0);
  assert(atomicAdd(buffer + 2 + before, 1) == 0);
}

CASE(lanes_wait_for_higher_lanes, 1, 64) {
  volatile int *turn = buffer;
  while (*turn != 63 - tid) {}
  *turn = 64 - tid;
}

CASE(blocks_wait_for_later_blocks, 6, 32) {
  if (tid == 0) atomicAdd(buffer, 1);
  while (*(volatile int *)buffer < gridDim.x) {}
}

CASE(blocks_wait_for_later_blocks_between_barriers, 6, 64) {
  if (tid == 0) atomicAdd(buffer, 1);
  while (__syncthreads_or(tid == 0 && *(volatile int *)buffer < gridDim.x)) {}
}

CASE(blocks_poll_many_places_for_later_blocks, 24, 256) {
  volatile int *arrived = buffer;
  if (tid == 0) arrived[blockIdx.x] = 1;
  for (int count = 0; count < gridDim.x;) {
    count = 0;
#pragma unroll 1
    for (int other = 0; other < gridDim.x; other++) count += arrived[other];
  }
}

CASE(a_warp_that_arrives_and_exits_counts_once, 1, 96) {
  __shared__ volatile int ready;
  if (tid < 32) {
    asm volatile("bar.arrive 1, 96;" ::: "memory");
    return;
  }
  if (tid >= 64) ready = 7;
  asm volatile("bar.sync 1, 96;" ::: "memory");
  assert(ready == 7);
}

CASE_WITH(, the_grid_synchronises, 12, 64, true) {
  cg::grid_group grid = cg::this_grid();
  for (int round = 1; round <= 3; round++) {
    buffer[grid.thread_rank()] = round;
    grid.sync();
    assert(buffer[grid.size() - 1 - grid.thread_rank()] == round);
    grid.sync();
  }
}

CASE(shuffles_meet_across_branches, 1, 48) {
  unsigned members = tid < 32 ? ALL : 0xffff;
  int got;
  if (lane % 2)
    got = __shfl_xor_sync(members, lane * 3, 1);
  else
    got = __shfl_xor_sync(members, lane * 5, 1) + 1000;
  assert(got == (lane % 2 ? (lane - 1) * 5 : (lane + 1) * 3 + 1000));
  unsigned quarter = 0xffu << (lane & 24);
  if (lane & 8) __nanosleep(10);
  assert(__ballot_sync(quarter, lane % 2) == (quarter & 0xaaaaaaaa));
  assert(__match_any_sync(members, lane / 4) == 0xfu << (lane & 28));
  assert(__reduce_add_sync(quarter, 1) == 8);
}

CASE(groups_reduce, 2, 128) {
  cg::thread_block block = cg::this_thread_block();
  assert(cg::reduce(cg::tiled_partition<8>(block), tid, cg::greater<int>()) == (tid | 7));
  assert(cg::reduce(cg::tiled_partition<64>(block), 1, cg::plus<int>()) == 64);
}

__device__ __noinline__ int fibonacci(int n) {
  volatile int kept[2] = {n, n};
  return n < 2 ? n : fibonacci(kept[0] - 1) + fibonacci(kept[1] - 2);
}

CASE(lanes_recurse_to_different_depths, 1, 40) {
  const int expected[] = {0, 1, 1, 2, 3, 5, 8, 13, 21};
  assert(fibonacci(tid % 9) == expected[tid % 9]);
}

struct Mixed {
  char small;
  double wide;
  short list[5];
};
__device__ __noinline__ Mixed doubled(Mixed m, int at) { return m.list[at] *= 2, m.wide *= 2, m; }
__device__ __noinline__ Mixed negated(Mixed m, int at) { return m.list[at] *= -1, m; }
__device__ Mixed (*transforms[])(Mixed, int) = {doubled, negated};

CASE(lanes_call_different_functions_with_structs, 1, 32) {
  Mixed m = transforms[lane % 2]({-3, 1.5, {1, 2, 3, 4, 5}}, lane % 5);
  assert(m.small == -3 && m.wide == (lane % 2 ? 1.5 : 3));
  assert(m.list[lane % 5] == (lane % 5 + 1) * (lane % 2 ? -1 : 2));
}

__device__ __noinline__ int sum_on_stack(int count) {
  volatile int *values = (int *)alloca(count * sizeof(int));
  int sum = 0;
  for (int i = 0; i < count; i++) values[i] = fibonacci(i % 3);
  for (int i = 0; i < count; i++) sum += values[i];
  return sum;
}

CASE(alloca_differs_by_lane, 1, 32) { assert(sum_on_stack(3 * (lane + 1)) == 2 * (lane + 1)); }

CASE(the_heap_is_reused, 4, 64) {
  for (int round = 0; round < 40; round++) {
    volatile int *mine = (int *)malloc(256 + tid * 4);
    assert(mine && (size_t)mine % 16 == 0);
    mine[63] = tid;
    __syncthreads();
    assert(mine[63] == tid);
    free((void *)mine);
  }
}

__constant__ int constants[] = {7, 7};
__device__ __noinline__ int read_generic(const int *at) { return *at; }

CASE(generic_pointers_reach_every_space, 1, 32) {
  __shared__ int shared;
  int local = 5;
  shared = 6, buffer[0] = 4;
  __syncthreads();
  const int *places[] = {buffer, &local, &shared, constants + 1};
  const int *at = places[lane % 4];
  assert(read_generic(at) == 4 + lane % 4);
  assert(__isLocal(at) == (lane % 4 == 1) && __isShared(at) == (lane % 4 == 2));
  assert(__isConstant(at) == (lane % 4 == 3));
}

CASE(atomics_lose_nothing_between_blocks, 64, 128) {
  for (int i = 0; i < 8; i++) {
    atomicAdd((float *)buffer, 1.0f);
    atomicAdd((double *)buffer + 1, 1.0);
  }
  __threadfence();
  if (atomicInc((unsigned *)buffer + 4, ~0u) == 64 * 128 - 1)
    assert(*(volatile float *)buffer == 65536 && ((volatile double *)buffer)[1] == 65536);
}

CASE(asynchronous_copies_arrive, 1, 96) {
  __shared__ int4 staged[96];
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  if (tid == 0) init(&barrier, 96);
  ((int4 *)buffer)[tid] = make_int4(tid, 1, 2, 3);
  __syncthreads();
  __pipeline_memcpy_async(staged + tid, buffer + 4 * tid, 16, 8);
  __pipeline_commit();
  __pipeline_wait_prior(0);
  barrier.arrive_and_wait();
  assert(staged[95 - tid].x == 95 - tid && staged[95 - tid].y == 1 && staged[95 - tid].w == 0);
  barrier.arrive_and_wait();
  cuda::memcpy_async(cg::this_thread_block(), staged, (int4 *)buffer,
                     cuda::aligned_size_t<16>(sizeof staged), barrier);
  barrier.arrive_and_wait();
  assert(staged[95 - tid].w == 3);
}

CASE_WITH(__cluster_dims__(4), clusters_share_memory, 8, 64, false) {
  __shared__ int own, visits;
  cg::cluster_group cluster = cg::this_cluster();
  own = blockIdx.x, visits = 0;
  cluster.sync();
  assert(*cluster.map_shared_rank(&own, lane % 4) == blockIdx.x / 4 * 4 + lane % 4);
  atomicAdd(cluster.map_shared_rank(&visits, lane % 4), 1);
  cluster.sync();
  assert(visits == 64);
}

CASE_WITH(__cluster_dims__(2), bulk_copies_and_stores_cross_a_cluster, 2, 1, false) {
  namespace ptx = cuda::ptx;
  __shared__ alignas(16) int mine[4], copied[4], stored;
  __shared__ uint64_t barrier;
  cg::cluster_group cluster = cg::this_cluster();
  int peer = 1 - blockIdx.x;
  for (int i = 0; i < 4; i++) mine[i] = 10 * blockIdx.x + i;
  ptx::mbarrier_init(&barrier, 1);
  ptx::fence_proxy_async();
  cluster.sync();

  uint64_t *signal = cluster.map_shared_rank(&barrier, peer);
  ptx::cp_async_bulk(ptx::space_cluster, ptx::space_shared, cluster.map_shared_rank(copied, peer),
                     mine, sizeof mine, signal);
  ptx::st_async(cluster.map_shared_rank(&stored, peer), mine[1], signal);
  ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cluster, ptx::space_shared, &barrier, 20);
  while (!ptx::mbarrier_try_wait_parity(ptx::sem_acquire, ptx::scope_cluster, &barrier, 0)) {}
  assert(copied[3] == 10 * peer + 3 && stored == 10 * peer + 1);

  ptx::cp_reduce_async_bulk(ptx::space_global, ptx::space_shared, ptx::op_add, buffer, mine, sizeof mine);
  ptx::cp_async_bulk_commit_group();
  ptx::cp_async_bulk_wait_group(ptx::n32_t<0>());
  cluster.sync();
  assert(((volatile int *)buffer)[2] == 2 + 12);
}

struct alignas(16) Pair {
  long long up, down;
};

CASE(atomics_of_16_bytes_are_whole, 16, 64) {
  Pair guess{}, seen;
  while ((seen = atomicCAS((Pair *)buffer, guess, Pair{guess.up + 1, guess.down - 1})).up != guess.up)
    guess = seen;
  assert(seen.up == -seen.down && atomicAdd(buffer + 4 + seen.up, 1) == 0);
}

CASE(wmma_multiplies_matrices_in_memory, 1, 32) {
  using namespace nvcuda::wmma;
  __shared__ alignas(32) half a[32][24], b[8][16];
  for (int k = 0; k < 16; k++) a[lane][k] = lane - k, b[lane % 8][k] = lane % 8 * k;
  __syncwarp();
  fragment<matrix_a, 32, 8, 16, half, row_major> rows;
  fragment<matrix_b, 32, 8, 16, half, col_major> columns;
  fragment<accumulator, 32, 8, 16, float> sums;
  fill_fragment(sums, 0.5f);
  load_matrix_sync(rows, a[0], 24);
  load_matrix_sync(columns, b[0], 16);
  mma_sync(sums, rows, columns, sums);
  store_matrix_sync((float *)buffer, sums, 32, mem_col_major);
  __syncwarp();
  for (int j = 0; j < 8; j++) assert(((float *)buffer)[j * 32 + lane] == j * (120 * lane - 1240) + 0.5f);
}
