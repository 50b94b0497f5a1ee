__global__ void scale(float *values, int last)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i <= last)
        atomicAdd(&values[i], 2.0f); // FAULT
}

void launch_scale(float *values, int last)
{
    scale<<<last / 256 + 1, 256>>>(values, last);
}
