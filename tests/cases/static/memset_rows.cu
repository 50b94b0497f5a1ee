// expect: out-of-bounds
// witness: 3 5
// Clears each of several buffers, which an array holds, with the wrong element size.
#include <cassert>
#include <cstdlib>

int main(int argc, char **argv)
{
    assert(argc == 3);
    int rows = atoi(argv[1]), columns = atoi(argv[2]);
    assert(rows > 0 && rows <= 1000 && columns > 0 && columns <= 1000);
    short *planes[3];
    for (int p = 0; p < 3; p++)
        cudaMalloc(&planes[p], rows * columns * sizeof(short));
    for (int p = 0; p < 3; p++)
        cudaMemset(planes[p], 0, rows * columns * (BUG && p == 2 ? sizeof(int) : sizeof(short))); // FAULT
    for (int p = 0; p < 3; p++)
        cudaFree(planes[p]);
    return 0;
}
