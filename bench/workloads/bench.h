// What workloads share: device buffers, inputs that are the same in every run, and the clock.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <vector>

#define CHECK(call) check_cuda(call, __FILE__, __LINE__)

inline void check_cuda(cudaError_t error, const char *file, int line) {
  if (error == cudaSuccess) return;
  fprintf(stderr, "%s:%d: %s\n", file, line, cudaGetErrorString(error));
  exit(1);
}

inline int ceil_div(int a, int b) { return (a + b - 1) / b; }

// What the live buffers have asked for.
inline size_t requested_bytes;

template <class T> class Buffer {
public:
  explicit Buffer(size_t count) : count_(count) {
    CHECK(cudaMalloc(&data_, bytes()));
    requested_bytes += bytes();
  }
  Buffer(const std::vector<T> &host) : Buffer(host.size()) {
    CHECK(cudaMemcpy(data_, host.data(), bytes(), cudaMemcpyHostToDevice));
  }
  Buffer(Buffer &&other) : data_(other.data_), count_(other.count_) { other.data_ = nullptr; }
  ~Buffer() {
    if (!data_) return;
    CHECK(cudaFree(data_));
    requested_bytes -= bytes();
  }

  operator T *() const { return data_; }
  T *data() const { return data_; }
  size_t count() const { return count_; }
  size_t bytes() const { return count_ * sizeof(T); }
  void fill_bytes(int byte) { CHECK(cudaMemset(data_, byte, bytes())); }
  void copy_from(const Buffer &from) {
    CHECK(cudaMemcpy(data_, from.data_, bytes(), cudaMemcpyDeviceToDevice));
  }

private:
  T *data_;
  size_t count_;
};

class Bench {
public:
  Bench(bool small, int repeats) : small_(small), repeats_(repeats) {}

  // A size for a GPU, or for the CPU device.
  int size(int full, int small) const { return small_ ? small : full; }

  uint32_t random(uint32_t limit);
  std::vector<int> random_ints(size_t count, int limit);
  // Between -scale and scale.
  Buffer<float> random_floats(size_t count, float scale = 1);

  // Runs the GPU phase once to warm up and to take its result, then against the clock.
  void time(const std::function<void()> &phase);
  // Called by the phase, for each buffer that it computed.
  void result(const Buffer<float> &buffer) { digest(buffer.data(), buffer.count(), true); }
  void result(const Buffer<int> &buffer) { digest(buffer.data(), buffer.count(), false); }

  // For probes, which measure something other than a phase.
  void figure(const char *name, double value);

  // Notes the bytes requested, and all that are in use on the device, so that a checker's fixed
  // costs count too. A workload's first result does this.
  void weigh();

  void print(const char *name) const;

private:
  void digest(const void *words, size_t count, bool are_floats);

  bool small_, timing_ = false, weighed_ = false;
  int repeats_;
  uint64_t seed_ = 1, hash_ = 0, integer_hash_ = 0;
  double magnitude_ = 0;
  std::vector<std::pair<const char *, double>> figures_;
};

double now_seconds();
double median(std::vector<double> values);

struct Entry {
  Entry(const char *kind, const char *name, void (*run)(Bench &));
  const char *kind, *name;
  void (*run)(Bench &);
};

#define ENTRY(kind, name)                             \
  static void run_##name(Bench &);                    \
  static Entry entry_##name(kind, #name, run_##name); \
  static void run_##name(Bench &bench)
#define WORKLOAD(name) ENTRY("workload", name)
#define IRREGULAR(name) ENTRY("irregular", name)
#define PROBE(name) ENTRY("probe", name)
