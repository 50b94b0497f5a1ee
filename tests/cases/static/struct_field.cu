// expect: out-of-bounds
// witness: 9
// Records a trail of positions for each particle. A long trail runs into the next field.
#include <cstdlib>

struct Particle {
    float trail[8];
    float mass;
};

__global__ void record(Particle *particles, int count, int steps)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count)
        return;
    particles[i].mass = 1.0f;
    for (int s = 0; s < steps; s++)
        particles[i].trail[s] = s * 0.5f; // FAULT
}

int main(int argc, char **argv)
{
    const int count = 100;
    int steps = argc > 1 ? atoi(argv[1]) : 4;
    if (steps > (BUG ? 9 : 8))
        return 2;
    Particle *particles;
    if (cudaMalloc(&particles, count * sizeof(Particle)) != cudaSuccess)
        return 1;
    record<<<2, 64>>>(particles, count, steps);
    return cudaFree(particles) != cudaSuccess;
}
