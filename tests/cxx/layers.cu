// One faulty line, reached in the way that the argument names.
#include "Kokkos_Mock.hpp"

#include <array>
#include <string>

template <class T> __device__ void put(T *words, int at)
{
    words[at] = 1; // helper
}

template <class T> __global__ void twice(T *first, T *second, int at)
{
    put(first, at);
    put(second, at);
}

namespace ops {
namespace {
template <class... Tags> __global__ void hidden(int *words) { words[4] = 1; }
} // namespace
} // namespace ops

int main(int, char **argv)
{
    std::string scene = argv[1];
    int *a, *b;
    cudaMalloc(&a, 16);
    cudaMalloc(&b, 16);
    if (scene == "deep") {
        auto body = [=] __device__(int i) {
            Kokkos::store<40>(a + i); // body
        };
        Kokkos::parallel_for(5, body); // launch
    } else if (scene == "instances") {
        twice<<<1, 1>>>(a, b, 4);
        twice<<<1, 1>>>((double *)a, (double *)b, 4);
    } else if (scene == "short") {
        ops::hidden<<<1, 1>>>(a);
    } else {
        using tag = std::array<std::array<std::string, 1>, 1>;
        ops::hidden<tag, tag><<<1, 1>>>(a);
    }
    return cudaDeviceSynchronize();
}
