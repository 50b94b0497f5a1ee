// expect: clean
// A list is walked by a recursion that nearly fills the stack which the program has asked for.
#include "case.h"

struct Node { Node *next; int value; };

__device__ __noinline__ unsigned digest(const Node *node) {
  return node ? digest(node->next) / 2 + node->value : 0;
}

__global__ void link(Node *nodes, int n) {
  for (int i = 0; i < n; i++) nodes[i] = {i + 1 < n ? nodes + i + 1 : nullptr, 8};
}

__global__ void walk(unsigned *out, const Node *first) { *out = digest(first); }

int main() {
  const size_t limits[] = {2048, 4096};
  unsigned *out = dev_zeros<unsigned>(1);
  for (size_t limit : limits) {
    const int n = limit / 32 - 1; // a frame has 32 bytes, and the null pointer takes one too
    Node *nodes = dev_zeros<Node>(n);
    CHECK(cudaDeviceSetLimit(cudaLimitStackSize, limit));
    link<<<1, 1>>>(nodes, n);
    walk<<<1, 1>>>(out, nodes);
    SYNC();
    size_t seen;
    CHECK(cudaDeviceGetLimit(&seen, cudaLimitStackSize));
    EXPECT(dev_read(out) == 15 && seen == limit);
    CHECK(cudaFree(nodes));
  }
  CHECK(cudaFree(out));
  return 0;
}
