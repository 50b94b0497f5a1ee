// Built with the static runtime and no line information, and careless of errors.
__global__ void clear(int *word) { *word = 0; }

int main()
{
    int *word;
    if (cudaMalloc(&word, sizeof *word) == cudaSuccess)
        clear<<<1, 1>>>(word);
}
