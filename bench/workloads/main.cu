// Runs the named workloads and probes, and prints one line of JSON for each.
//
//   workloads list                                  names them all
//   workloads hold                                  keeps the GPU initialised until input ends
//   workloads full|small REPEATS LIMIT_S NAME...    a name that takes longer ends the process
#include "bench.h"

#include <chrono>
#include <cmath>
#include <cstring>
#include <string>
#include <unistd.h>

// A slow tool gets fewer repeats, but at least one.
constexpr double REPEAT_BUDGET_SECONDS = 0.2;
constexpr size_t CHUNK_WORDS = 1000003;

static std::vector<const Entry *> &entries() {
  static std::vector<const Entry *> all;
  return all;
}

Entry::Entry(const char *kind, const char *name, void (*run)(Bench &))
    : kind(kind), name(name), run(run) {
  entries().push_back(this);
}

double now_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

uint32_t Bench::random(uint32_t limit) {
  seed_ = seed_ * 6364136223846793005ull + 1442695040888963407ull;
  return (seed_ >> 32) * limit >> 32;
}

std::vector<int> Bench::random_ints(size_t count, int limit) {
  std::vector<int> values(count);
  for (int &value : values) value = random(limit);
  return values;
}

// One chunk, repeated: making large inputs would otherwise take longer than using them.
Buffer<float> Bench::random_floats(size_t count, float scale) {
  std::vector<float> chunk(std::min(count, CHUNK_WORDS));
  for (float &value : chunk) value = scale * (random(1 << 24) / float(1 << 23) - 1);
  Buffer<float> buffer(count);
  for (size_t at = 0; at < count; at += chunk.size())
    CHECK(cudaMemcpy(buffer + at, chunk.data(), std::min(chunk.size(), count - at) * sizeof(float),
                     cudaMemcpyHostToDevice));
  return buffer;
}

static uint64_t hash_step(uint64_t hash, uint32_t word) {
  return (hash ^ word) * 0x100000001b3ull + (hash >> 32);
}

// Results that differ only by rounding have the same integers, and nearly the same magnitude.
void Bench::digest(const void *words, size_t count, bool are_floats) {
  if (timing_) return;
  if (!weighed_) weigh();
  std::vector<uint32_t> chunk;
  unsigned position = 0;
  for (size_t at = 0; at < count; at += chunk.size()) {
    chunk.resize(std::min(CHUNK_WORDS, count - at));
    CHECK(cudaMemcpy(chunk.data(), static_cast<const uint32_t *>(words) + at,
                     chunk.size() * sizeof(uint32_t), cudaMemcpyDeviceToHost));
    for (uint32_t word : chunk) {
      float value;
      memcpy(&value, &word, sizeof value);
      hash_ = hash_step(hash_, word);
      if (!are_floats) integer_hash_ = hash_step(integer_hash_, word);
      magnitude_ += (1 + position++ % 7) * (are_floats ? std::fabs(value) : double(word));
    }
  }
}

static double run_phase(const std::function<void()> &phase) {
  CHECK(cudaDeviceSynchronize());
  double start = now_seconds();
  phase();
  CHECK(cudaGetLastError());
  CHECK(cudaDeviceSynchronize());
  return now_seconds() - start;
}

void Bench::time(const std::function<void()> &phase) {
  run_phase(phase);
  timing_ = true;
  std::vector<double> seconds;
  double deadline = now_seconds() + REPEAT_BUDGET_SECONDS;
  for (int i = 0; i < repeats_ && (!i || now_seconds() < deadline); i++)
    seconds.push_back(run_phase(phase));
  if (!seconds.empty()) figure("seconds", median(seconds));
  // A result of NaNs would agree with anything.
  if (!std::isfinite(magnitude_) || magnitude_ == 0) {
    fprintf(stderr, "the result is %g\n", magnitude_);
    exit(1);
  }
  figure("magnitude", magnitude_);
}

void Bench::figure(const char *name, double value) { figures_.emplace_back(name, value); }

void Bench::weigh() {
  size_t free_bytes, total_bytes;
  CHECK(cudaDeviceSynchronize());
  CHECK(cudaMemGetInfo(&free_bytes, &total_bytes));
  figure("requested", requested_bytes);
  figure("used", total_bytes - free_bytes);
  weighed_ = true;
}

void Bench::print(const char *name) const {
  printf("{\"name\":\"%s\",\"hash\":\"%016llx\"", name, (unsigned long long)hash_);
  printf(",\"integer_hash\":\"%016llx\"", (unsigned long long)integer_hash_);
  for (auto [key, value] : figures_) printf(",\"%s\":%.12g", key, value);
  printf("}\n");
  fflush(stdout);
}

static void hold() {
  cudaDeviceProp device;
  CHECK(cudaFree(nullptr));
  CHECK(cudaGetDeviceProperties(&device, 0));
  printf("%s\n", device.name);
  fflush(stdout);
  getchar();
}

int main(int argc, char **argv) {
  std::string mode = argc > 1 ? argv[1] : "";
  if (mode == "list")
    for (const Entry *entry : entries()) printf("%s %s\n", entry->kind, entry->name);
  if (mode == "hold") hold();
  for (int i = 4; i < argc; i++) {
    for (const Entry *entry : entries()) {
      if (strcmp(entry->name, argv[i])) continue;
      alarm(atoi(argv[3]));
      Bench bench(mode == "small", atoi(argv[2]));
      entry->run(bench);
      bench.print(entry->name);
    }
  }
}
