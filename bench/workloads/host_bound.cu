// Programs that spend their time in CUDA calls, and probes of what those calls cost.
#include "bench.h"

#include <deque>

__global__ void decay(float *x, int n, float keep, float add) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) x[i] = keep * x[i] + add;
}

WORKLOAD(tiny_launches) {
  int n = 1000;
  bench.time([&] {
    Buffer<float> x(n);
    x.fill_bytes(0);
    for (int step = 0; step < bench.size(4000, 100); step++)
      decay<<<ceil_div(n, 256), 256>>>(x, n, 0.9999f, 1);
    bench.result(x);
  });
}

__global__ void add_ends(float *total, const float *x, int n) { *total += x[0] + x[n - 1]; }

// Temporaries of many sizes, mostly small, of which a few are alive at a time.
WORKLOAD(allocation_churn) {
  std::vector<int> sizes(bench.size(400, 40));
  for (int &n : sizes) n = 1 + bench.random(16 << bench.random(bench.size(19, 10)));
  bench.time([&] {
    Buffer<float> total(1);
    total.fill_bytes(0);
    std::deque<Buffer<float>> alive;
    for (int n : sizes) {
      Buffer<float> &x = alive.emplace_back(n);
      x.fill_bytes(0);
      decay<<<ceil_div(n, 256), 256>>>(x, n, 0, n % 7);
      add_ends<<<1, 1>>>(total, x, n);
      if (alive.size() > 8) alive.pop_front();
    }
    bench.result(total);
  });
}

__global__ void gather(float *out, const float *in, const int *index, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = in[index[i]];
}

constexpr int BATCHES = 41, BATCH = 200, LAUNCH_ITEMS = 2 * BATCHES * BATCH + 1000;

// Batches are too short to fill the driver's queue, so the host never waits for the device.
template <class Launch> static void time_calls(Bench &bench, Launch launch) {
  std::vector<double> seconds;
  for (int batch = 0; batch < bench.size(BATCHES, 3); batch++) {
    double start = now_seconds();
    for (int i = 0; i < BATCH; i++) launch(batch * BATCH + i);
    seconds.push_back((now_seconds() - start) / BATCH);
    CHECK(cudaDeviceSynchronize());
  }
  bench.figure("seconds", median(seconds));
}

// With `change`, no launch has the pointer and size of an earlier one.
static void time_affine(Bench &bench, int change) {
  Buffer<float> x = bench.random_floats(LAUNCH_ITEMS);
  time_calls(bench, [&](int k) {
    int n = 500 + change * (k % 499);
    decay<<<ceil_div(n, 256), 256>>>(x + change * k, n, 0.5f, 1);
  });
}

static void time_gather(Bench &bench, int change) {
  Buffer<float> out(LAUNCH_ITEMS), in = bench.random_floats(LAUNCH_ITEMS);
  Buffer<int> index = bench.random_ints(LAUNCH_ITEMS, LAUNCH_ITEMS);
  time_calls(bench, [&](int k) {
    int n = 500 + change * (k % 499);
    gather<<<ceil_div(n, 256), 256>>>(out + change * k, in, index + change * k, n);
  });
}

PROBE(launch_affine_repeated) { time_affine(bench, 0); }
PROBE(launch_affine_changing) { time_affine(bench, 1); }
PROBE(launch_gather_repeated) { time_gather(bench, 0); }
PROBE(launch_gather_changing) { time_gather(bench, 1); }

template <class Size> static void weigh(Bench &bench, int count, Size size_bytes) {
  std::vector<Buffer<char>> buffers;
  for (int i = 0; i < count; i++) buffers.emplace_back(size_bytes());
  Buffer<float> out(1), in = bench.random_floats(1);
  Buffer<int> index = bench.random_ints(1, 1);
  gather<<<1, 1>>>(out, in, index, 1);
  bench.figure("buffers", count);
  bench.weigh();
}

PROBE(memory_large_round) {
  weigh(bench, bench.size(100, 4), [&] { return (1 + bench.random(16)) * (size_t(2) << 20); });
}
PROBE(memory_large_uneven) {
  weigh(bench, bench.size(100, 4), [&] { return (2 << 20) + bench.random(30 << 20); });
}
PROBE(memory_small) {
  weigh(bench, bench.size(20'000, 500), [&] { return 1 + bench.random(64 << bench.random(11)); });
}
