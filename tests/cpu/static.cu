// Built with the static runtime, as a program and as a library. It is careless of errors.
#include <cstdio>

__global__ void fill(int *words) { words[threadIdx.x] = threadIdx.x; }

extern "C" int run(int threads)
{
    int *words, last = 0;
    if (cudaMalloc(&words, 4 * sizeof *words) == cudaSuccess)
        fill<<<1, threads>>>(words);
    cudaMemcpy(&last, words + 3, sizeof last, cudaMemcpyDeviceToHost);
    cudaFree(words);
    return last;
}

int main(int argc, char **) { printf("%d\n", run(3 + argc)); }
