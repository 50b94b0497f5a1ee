// expect: uninitialised-read
// tool: initcheck
// needs: heap
// The last node of a list from the device's malloc keeps whatever its link held.
#include "case.h"

struct Node { Node *next; int value; };

__global__ void build(bool ends, Node **head) {
  Node *node = (Node *)malloc(sizeof(Node));
  node->value = 7;
  if (ends) node->next = nullptr;
  *head = node;
}

__global__ void inspect(Node **head, int *out) {
  *out = (*head)->next ? -1 : (*head)->value; // FAULT
  free(*head);
}

int main(int argc, char **argv) {
  const int bug = parse_mode(argc, argv);
  Node **head = dev_zeros<Node *>(1);
  int *out = dev_zeros<int>(1);
  build<<<1, 1>>>(!bug, head);
  inspect<<<1, 1>>>(head, out);
  SYNC();
  EXPECT(dev_read(out) == 7);
  CHECK(cudaFree(head)); CHECK(cudaFree(out));
  return 0;
}
