// verdicts SCENE: what becomes of an access that is at fault, and of its report.
#include "scenes.h"

__global__ void reach(int *p, long index, int *out)
{
    p[index] += 5; // REACH
    *out = p[index]; // REACH AGAIN
}

// The element lies in the padding of the buffer, where it works without warpsan too.
static void padding(int)
{
    int *p = dev_zeros<int>(10), *out = dev_zeros<int>(1);
    reach<<<1, 1>>>(p, 10, out);
    int before = dev_read(out);
    reach<<<1, 1>>>(p, 10, out);
    printf("%d\n", dev_read(out) - before);
}

static void unmapped(int)
{
    int *out = dev_zeros<int>(1);
    reach<<<1, 1>>>(dev_zeros<int>(10), 1L << 30, out);
    SYNC();
    printf("%d\n", dev_read(out));
}

__device__ __noinline__ int swap_in(int *at, int value)
{
    return atomicExch(at, value); // SWAP
}

__global__ void beside(int index, int *out)
{
    __shared__ int tile[5];
    swap_in(tile + index, 7);
    *out = swap_in(tile + index, 0);
}

static void callee(int)
{
    int *out = dev_zeros<int>(1);
    beside<<<1, 1, 64>>>(5, out);
    printf("%d\n", dev_read(out));
}

__global__ void put(char *p, int offset)
{
    *(int *)(p + offset) = 1; // PUT
}

static void two_kinds(int)
{
    char *p = dev_zeros<char>(16);
    put<<<1, 1>>>(p, 2);
    put<<<1, 1>>>(p, 16);
    SYNC();
}

// With seven buffers between them, the two share a lane.
static void neighbours(int between)
{
    int *out = dev_zeros<int>(1 << 12), *first = dev_zeros<int>(10);
    for (int i = 0; i < between; i++)
        dev_zeros<int>(10);
    int *last = dev_zeros<int>(10);
    reach<<<1, 1>>>(first, last - first, out);
    printf("%d\n", dev_read(last));
}

__global__ void await(volatile int *flag)
{
    while (!*flag) {
    }
}

__global__ void raise_flag(int *flags, const int *which)
{
    flags[*which] = 1;
}

// Nothing but the second launch ends the first. It needs CUDA_MODULE_LOADING=EAGER.
static void awaited(int)
{
    int *flag = dev_zeros<int>(1), *which = dev_zeros<int>(1);
    cudaStream_t first = new_stream(), second = new_stream();
    SYNC();
    await<<<1, 1, 0, first>>>(flag);
    raise_flag<<<1, 1, 0, second>>>(flag, which);
    SYNC();
}

int main(int argc, char **argv)
{
    return play(argc, argv,
                {{"padding", padding},
                 {"unmapped", unmapped},
                 {"callee", callee},
                 {"two-kinds", two_kinds},
                 {"neighbours", neighbours},
                 {"awaited", awaited}});
}
