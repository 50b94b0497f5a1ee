// Draws a histogram of request latencies.
//
// It has a bug that no test of its output is likely to catch: the slowest request falls into a
// bin one past the last, and is counted in memory that the program does not own.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <string>
#include <vector>

#define CHECK(call)                                                                   \
    do {                                                                              \
        if (cudaError_t error = (call)) {                                             \
            std::fprintf(stderr, "%s failed: %s\n", #call, cudaGetErrorString(error)); \
            std::exit(1);                                                             \
        }                                                                             \
    } while (0)

// Maps the range from `low` to `high` onto 0 to 1.
__global__ void normalise(float *values, int n, float low, float high)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        values[i] = (values[i] - low) / (high - low);
}

__global__ void histogram(const float *values, int n, unsigned *counts, int bins)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        int bin = values[i] * bins;
        atomicAdd(&counts[bin], 1);
    }
}

int main()
{
    const int requests = 100000, bins = 8, block = 256, grid = (requests + block - 1) / block;

    std::mt19937 random(1);
    std::gamma_distribution<float> latency_ms(9, 5);
    std::vector<float> latencies(requests);
    for (float &latency : latencies)
        latency = latency_ms(random);
    const float low = *std::min_element(latencies.begin(), latencies.end());
    const float high = *std::max_element(latencies.begin(), latencies.end());

    float *values;
    unsigned *counts;
    CHECK(cudaMalloc(&values, requests * sizeof *values));
    CHECK(cudaMalloc(&counts, bins * sizeof *counts));
    CHECK(cudaMemcpy(values, latencies.data(), requests * sizeof *values, cudaMemcpyHostToDevice));
    CHECK(cudaMemset(counts, 0, bins * sizeof *counts));

    normalise<<<grid, block>>>(values, requests, low, high);
    histogram<<<grid, block>>>(values, requests, counts, bins);
    CHECK(cudaGetLastError());

    unsigned result[bins];
    CHECK(cudaMemcpy(result, counts, sizeof result, cudaMemcpyDeviceToHost));
    for (int bin = 0; bin < bins; bin++) {
        const double percent = 100.0 * result[bin] / requests;
        std::printf("%4.0f ms %5.1f%% %s\n", low + (high - low) * bin / bins, percent,
                    std::string(percent, '#').c_str());
    }

    CHECK(cudaFree(values));
    CHECK(cudaFree(counts));
}
