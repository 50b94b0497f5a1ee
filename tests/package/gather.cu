// A program, and a library for tests in Python. Its kernel reads one element of an array of 16.
#include <cstdlib>

__global__ void gather(const int *values, const int *index, int *out)
{
    *out = values[*index]; // FAULT
}

// Neither waits for the kernel nor frees, so that only warpsan's own wait can find the fault.
extern "C" int start_gather(int index)
{
    int *values, *arguments;
    cudaMalloc(&values, 16 * sizeof(int));
    cudaMalloc(&arguments, 2 * sizeof(int));
    cudaMemcpy(arguments, &index, sizeof index, cudaMemcpyHostToDevice);
    gather<<<1, 1>>>(values, arguments, arguments + 1);
    return cudaGetLastError();
}

int main(int, char **argv)
{
    return start_gather(std::atoi(argv[1])) || cudaDeviceSynchronize();
}
