// Thrust and CUB.
#include "bench.h"

#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <thrust/execution_policy.h>
#include <thrust/sort.h>

WORKLOAD(thrust_sort) {
  int n = bench.size(16'000'000, 20'000);
  Buffer<int> input = bench.random_ints(n, 1 << 30);
  bench.time([&] {
    Buffer<int> keys(n);
    for (int step = 0; step < bench.size(8, 1); step++) {
      keys.copy_from(input);
      thrust::sort(thrust::device, keys.data(), keys.data() + n);
    }
    bench.result(keys);
  });
}

WORKLOAD(cub_scan_reduce) {
  int n = bench.size(16'000'000, 20'000);
  Buffer<int> input = bench.random_ints(n, 100);
  bench.time([&] {
    Buffer<int> sums(n), total(1);
    size_t scan_bytes = 0, reduce_bytes = 0;
    CHECK(cub::DeviceScan::ExclusiveSum(nullptr, scan_bytes, input.data(), sums.data(), n));
    CHECK(cub::DeviceReduce::Sum(nullptr, reduce_bytes, input.data(), total.data(), n));
    Buffer<char> scratch(std::max(scan_bytes, reduce_bytes));
    for (int step = 0; step < bench.size(60, 1); step++) {
      CHECK(cub::DeviceScan::ExclusiveSum(scratch, scan_bytes, input.data(), sums.data(), n));
      CHECK(cub::DeviceReduce::Sum(scratch, reduce_bytes, input.data(), total.data(), n));
    }
    bench.result(sums);
    bench.result(total);
  });
}
