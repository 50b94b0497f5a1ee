// expect: leak
// needs: heap leakcheck
// One kernel builds a list on the device heap, and another frees all but its last node.
#include "case.h"

struct Node {
  Node *next;
  int value;
};

__global__ void build(Node **head, int count) {
  for (int i = 1; i <= count; i++) {
    Node *node = (Node *)malloc(sizeof(Node)); // FAULT
    *node = {*head, i};
    *head = node;
  }
}

__global__ void drain(Node **head, int count, int *total) {
  for (int i = 0; i < count; i++) {
    Node *node = *head;
    *head = node->next;
    *total += node->value;
    free(node);
  }
}

int main(int argc, char **argv) {
  const int bug = parse_mode(argc, argv), count = 5;
  Node **head = dev_zeros<Node *>(1);
  int *total = dev_zeros<int>(1);
  build<<<1, 1>>>(head, count);
  drain<<<1, 1>>>(head, count - bug, total);
  SYNC();
  EXPECT(dev_read(total) == 15);
  CHECK(cudaFree(head));
  CHECK(cudaFree(total));
  return 0;
}
