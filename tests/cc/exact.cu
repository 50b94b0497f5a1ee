// Valid idioms, which must stay silent, and faults that only exact bounds show. With the argument
// "1", each line that ends in a kind and a name goes wrong in that way.
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <cstring>

struct Node { int key; int links[2]; char label[4]; int weight; };
struct Packet { int length; int words[2]; };
struct Point { float xyz[3]; float w; };
struct Grid { int cells[4][4]; int total; };
union Bits { unsigned char bytes[2]; unsigned word; };
struct Span { int *at; int length; };

__device__ int weight_of(char *label)
{
    return ((Node *)(label - offsetof(Node, label)))->weight;
}

__global__ void idioms(Node *nodes, Packet *packet, Point *points, int *out, int n)
{
    extern __shared__ int pool[];
    int *tile = pool, *centre = pool + 2, t = threadIdx.x;
    for (int i = t; i < n + 4; i += blockDim.x)
        tile[i] = 1;
    __syncthreads();
    int sum = centre[t - 2] + centre[t + 2];

    Grid grid;
    for (int i = 0; i < 4 * n; i++)
        (&grid.cells[0][0])[i] = i;
    Bits bits = {};
    bits.word = 0x01020304;
    Node copy;
    nodes[t].weight = 5;
    memcpy(&copy, &nodes[t], sizeof copy);
    packet->words[n + t] = 3;
    *(float4 *)points[t].xyz = make_float4(1, 2, 3, 4);
    out[t] = sum + grid.cells[3][n - 1] + ((unsigned char *)&bits)[n - 1] + copy.weight +
             weight_of(nodes[t].label) + packet->words[n + t] + (int)points[t].w;
}

__device__ void put(Span span, int index)
{
    span.at[index] = 1; // out-of-bounds links
}

__global__ void faults(Node *nodes, int *out, int bug)
{
    extern __shared__ int pool[];
    int *counts = pool, *sums = counts + blockDim.x, t = threadIdx.x;
    counts[t] = sums[t] = 0;
    __syncthreads();
    atomicAdd(&counts[t + bug], 1); // out-of-bounds counts
    put(Span{nodes[t].links, 2}, 1 + bug);

    char text[5], spare[3] = {};
    for (char *at = text; at < text + 5 + bug; at++)
        *at = 'a'; // out-of-bounds text
    int kept = 1, *newest = &kept;
    if (bug) {
        int inner = 2;
        newest = &inner;
    }
    out[t] = *newest; // use-after-scope
    out[t] += text[t] + spare[t % 3] + sums[t];
}

__global__ void spills(int *out, int n, int bug)
{
    extern __shared__ int pool[];
    int *keys = pool, *bins = keys + n, t = threadIdx.x;
    float *sums = (float *)(bins + n);
    for (int i = t; i < n + bug; i += blockDim.x)
        keys[i] = 0; // out-of-bounds keys
    for (int i = t; i < n; i += blockDim.x)
        bins[i] = sums[i] = 0;
    __syncthreads();
    atomicAdd(&bins[unsigned(keys[t] + n - 1 + bug)], 1); // out-of-bounds bins
    out[t] += keys[t] + bins[t] + sums[t];
}

template <class T> static T *zeros(size_t bytes)
{
    T *p;
    cudaMalloc(&p, bytes);
    cudaMemset(p, 0, bytes);
    return p;
}

int main(int argc, char **argv)
{
    const int n = 4;
    Node *nodes = zeros<Node>(n * sizeof(Node));
    int *out = zeros<int>(2 * n * sizeof(int)), results[2 * n];
    idioms<<<1, n, (n + 4) * sizeof(int)>>>(nodes, zeros<Packet>(64), zeros<Point>(n * sizeof(Point)), out, n);
    faults<<<1, n, 2 * n * sizeof(int)>>>(nodes, out + n, argc > 1 ? atoi(argv[1]) : 0);
    spills<<<1, n, 3 * 16 * sizeof(int)>>>(out, 16, argc > 1 ? atoi(argv[1]) : 0);
    if (cudaMemcpy(results, out, sizeof results, cudaMemcpyDeviceToHost) != cudaSuccess)
        return 1;
    printf("%d %d\n", results[n - 1], results[n]);
    return 0;
}
