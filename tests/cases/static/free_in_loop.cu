// expect: use-after-free
// witness: 12
// Drops a scratch buffer after the tenth step, while later steps still use it.
#include <cstdlib>

__global__ void relax(float *scratch)
{
    scratch[threadIdx.x] = 0.5f; // FAULT
}

int main(int argc, char **argv)
{
    int steps = argc > 1 ? atoi(argv[1]) : 5;
    float *scratch;
    if (cudaMalloc(&scratch, 64 * sizeof(float)) != cudaSuccess)
        return 1;
    for (int step = 0; step < steps; step++) {
        relax<<<1, 64>>>(scratch);
        cudaDeviceSynchronize();
        if (step == (BUG ? 10 : steps - 1))
            cudaFree(scratch);
    }
    return 0;
}
