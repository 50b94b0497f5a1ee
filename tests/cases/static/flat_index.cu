// expect: out-of-bounds
// witness: 1 2 1
// Moves the channel of an image from the outermost dimension to the innermost.
#include <cstdlib>

struct Shape {
    int channels, height, width;
    __host__ __device__ int count() const { return channels * height * width; }
};

__global__ void interleave(const float *in, float *out, Shape s)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= s.count())
        return;
    int x = i % s.width, y = i / s.width % s.height, c = i / s.width / s.height;
    int row = BUG ? s.height : s.width;
    out[(y * row + x) * s.channels + c] = in[i]; // FAULT
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    Shape s = {atoi(argv[1]), atoi(argv[2]), atoi(argv[3])};
    float *in, *out;
    cudaMalloc(&in, s.count() * sizeof(float));
    cudaMalloc(&out, s.count() * sizeof(float));
    cudaMemset(in, 0, s.count() * sizeof(float));
    interleave<<<(s.count() + 255) / 256, 256>>>(in, out, s);
    return cudaDeviceSynchronize() != cudaSuccess;
}
