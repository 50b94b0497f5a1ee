// expect: out-of-bounds
// witness: 0
// Only the last rows of the last band go too far, and each row runs two nested loops first.
enum { WIDTH = 64, HEIGHT = 47, BAND = 16, RADIUS = 3 };

__global__ void blur(float *out, const float *in)
{
    for (int i = 0; i < BAND; i++) {
        int x = threadIdx.x, y = blockIdx.x * BAND + i;
        if (RADIUS <= x && x < WIDTH - RADIUS && RADIUS <= y && y < HEIGHT - RADIUS) {
            float sum = 0;
            for (int dy = -RADIUS; dy <= RADIUS; dy++)
                for (int dx = -RADIUS; dx <= RADIUS; dx++)
                    sum += in[(y + dy) * WIDTH + x + dx];
            out[(y + BUG * (RADIUS + 1)) * WIDTH + x] = sum; // FAULT
        }
    }
}

int main()
{
    float *in, *out;
    cudaMalloc(&in, WIDTH * HEIGHT * sizeof(float));
    cudaMalloc(&out, WIDTH * HEIGHT * sizeof(float));
    blur<<<(HEIGHT + BAND - 1) / BAND, WIDTH>>>(out, in);
    return cudaDeviceSynchronize();
}
