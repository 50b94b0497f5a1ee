// expect: clean
// needs: exact
// Pointers into dynamic shared memory that are second names, and pointers that rightly leave a field.
#include "case.h"
#include <stddef.h>

extern __shared__ int pool[];

__global__ void wide_halo(int *out, int radius) {
  int *tile = pool, *inner = tile + radius, t = threadIdx.x;
  for (int i = t; i < blockDim.x + 2 * radius; i += blockDim.x) tile[i] = 1;
  __syncthreads();
  int sum = tile[t] + tile[t + 2 * radius];
  __syncthreads();
  inner[t] += sum;
  out[t] = inner[t];
}

__global__ void right_halo(int *out) {
  int *body = pool, *halo = body + blockDim.x, t = threadIdx.x;
  body[t] = 1;
  if (t < 2) halo[t] = 1, halo[t] += 1;
  __syncthreads();
  out[t] = body[t] + body[t + 2];
}

__global__ void cleared_as_one(int *out, int n) {
  int *counts = pool, t = threadIdx.x;
  float *sums = (float *)(counts + n);
  for (int i = t; i < 2 * n; i += blockDim.x) counts[i] = 0;
  __syncthreads();
  counts[t] += 1, sums[t] += 2;
  out[t] = counts[t] + sums[t];
}

__global__ void looked_up_as_one(int *out, const int *places) {
  int *low = pool, *high = low + blockDim.x, t = threadIdx.x;
  low[t] = 1, high[t] = 2;
  __syncthreads();
  out[t] = high[t] + low[places[t] * 2];
}

__global__ void scanned_as_one(int *out) {
  int *low = pool, *high = low + blockDim.x, t = threadIdx.x;
  low[t] = high[t] = 1;
  for (int step = 1; step <= blockDim.x; step *= 2) {
    __syncthreads();
    int at = (t + 1) * 2 * step - 1;
    if (at < 2 * blockDim.x) low[at] += low[at - step];
  }
  __syncthreads();
  out[t] = high[t];
}

__global__ void walked_as_one(int *out) {
  int *low = pool, *high = low + blockDim.x, t = threadIdx.x, sum = 0;
  low[t] = high[t] = 1;
  __syncthreads();
  for (int *at = low; at != high + blockDim.x; at++) sum += *at;
  out[t] = sum;
}

struct Packet { int length, words[2]; };
struct alignas(16) Aligned { int length, words[2]; };
struct Envelope { int kind; Packet packet; };
struct Node { int key, links[2]; char mark, label[7]; };
struct Tagged { char tag, text[7]; };
struct Row { int cells[4]; };

__device__ Node *node_of(int *links) { return (Node *)(links - 1); }

__global__ void fields(int *out, char *bytes, Node *nodes, int n, int offset) {
  ((Packet *)(bytes + 16))->words[n] = 1;
  ((Aligned *)bytes)->words[n] = 2;
  ((Envelope *)bytes)->packet.words[n] = 3;
  ((Packet *)bytes)[0].words[n + 2] = 4;
  alignas(4) char own[32];
  ((Packet *)own)->words[n] = 5;
  nodes[1].key = 6, nodes[1].mark = 7;
  char *label = n ? nodes[1].label : nodes[0].label;
  int *from_one = nodes[1].links - 1;
  from_one[n / 2] = 8;
  Row rows[2];
  for (int i = 0; i < 2 * n; i++) (rows[0].cells + 0)[i] = i;
  *out = ((Packet *)own)->words[n] + node_of(nodes[1].links)->key + ((Node *)(label - offset))->key +
         ((Tagged *)(nodes[1].label - 1))->tag + nodes[1].links[1] + rows[1].cells[n - 1];
}

int main() {
  const int n = 32, bytes = 2 * n * sizeof(int);
  int *out = dev_zeros<int>(n);
  auto last = [&] { SYNC(); return dev_read(out + n - 1); };
  wide_halo<<<1, n, bytes>>>(out, 16);
  EXPECT(last() == 3);
  right_halo<<<1, n, bytes>>>(out);
  EXPECT(last() == 3);
  cleared_as_one<<<1, n, bytes>>>(out, n);
  EXPECT(last() == 3);
  looked_up_as_one<<<1, n, bytes>>>(out, dev_iota<int>(n));
  EXPECT(last() == 4);
  scanned_as_one<<<1, n, bytes>>>(out);
  EXPECT(last() == 2 * n);
  walked_as_one<<<1, n, bytes>>>(out);
  EXPECT(last() == 2 * n);
  fields<<<1, 1>>>(out + n - 1, dev_zeros<char>(64), dev_zeros<Node>(2), 4, offsetof(Node, label));
  EXPECT(last() == 5 + 6 + 6 + 7 + 8 + 7);
  return 0;
}
