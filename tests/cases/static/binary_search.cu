// expect: out-of-bounds
// witness: 1 5
// Looks a key up in a table of zeros. A key above every entry ends one past the table.
#include <cstdlib>

__global__ void lower_bound(const int *table, int n, int key, int *found)
{
    int low = 0, high = BUG ? n : n - 1;
    while (low < high) {
        int middle = low + (high - low) / 2;
        if (table[middle] < key)
            low = middle + 1;
        else
            high = middle;
    }
    *found = table[low]; // FAULT
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    int n = atoi(argv[1]), *table, *found;
    if (n < 1 || n > 1000000)
        return 2;
    cudaMalloc(&table, n * sizeof(int));
    cudaMalloc(&found, sizeof(int));
    cudaMemset(table, 0, n * sizeof(int));
    lower_bound<<<1, 1>>>(table, n, atoi(argv[2]), found);
    return cudaDeviceSynchronize() != cudaSuccess;
}
