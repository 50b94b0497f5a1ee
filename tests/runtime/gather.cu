// No proof can bound the inner index, so this kernel needs a twin.
extern "C" __global__ void gather(int *a)
{
    a[blockDim.x + threadIdx.x] += a[a[threadIdx.x]];
}
