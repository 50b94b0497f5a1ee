extern "C" __global__ void fill(int *to)
{
    to[threadIdx.x] = 7;
}
