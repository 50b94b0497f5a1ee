// A launch that nobody waits for, so that its finding would arrive during a later test.
__global__ void fill(int *words) { words[threadIdx.x] = 1; }

void fill_four_words(int threads)
{
    int *words;
    cudaMalloc(&words, 4 * sizeof *words);
    fill<<<1, threads>>>(words);
}
