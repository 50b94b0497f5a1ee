// expect: out-of-bounds
// witness: --size 18
// Fills a triangular table one row a launch, in two buffers that trade places.
#include <cstdlib>
#include <cstring>
#include <utility>

__global__ void next_row(const long *above, long *row, int length)
{
    int i = blockIdx.x;
    row[i] = (i > 0 ? above[i - 1] : 0) + (i + 1 < length ? above[i] : 0); // FAULT
}

int main(int argc, char **argv)
{
    int size = 16;
    for (int i = 1; i < argc; i++)
        if (!strcmp(argv[i], "--size") && i + 1 < argc)
            size = atoi(argv[++i]);
    if (size < 1 || size > 5000)
        return 2;
    long *current, *other;
    cudaMalloc(&current, size * sizeof(long));
#if BUG
    cudaMalloc(&other, 16 * sizeof(long));
#else
    cudaMalloc(&other, size * sizeof(long));
#endif
    cudaMemset(current, 0, sizeof(long));
    for (int length = 2; length <= size; length++) {
        next_row<<<length, 1>>>(current, other, length);
        std::swap(current, other);
    }
    cudaFree(current);
    cudaFree(other);
    return 0;
}
