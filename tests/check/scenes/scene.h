// A file of scenes is one program, and each scene one way through it. See test_scenes.py.
#include <cstdio>
#include <cstdlib>
#include <cstring>

template <class Body> __global__ void kernel(Body body)
{
    body();
}

// Each use is a kernel of its own, whose accesses have the line of that use.
#define ON(stream, threads, ...) kernel<<<1, threads, 0, stream>>>([=] __device__ { __VA_ARGS__; })
#define RUN(threads, ...) ON(0, threads, __VA_ARGS__)
#define FILL(pointer, threads) RUN(threads, (pointer)[threadIdx.x] = 1)

template <class T = int> T *buffer(size_t count = 32)
{
    T *p;
    cudaMalloc(&p, count * sizeof(T));
    return p;
}

#define SCENE(name) void name(int argc, char **argv)
