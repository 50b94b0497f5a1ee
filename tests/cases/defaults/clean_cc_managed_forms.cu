// expect: clean
// needs: exact
// __managed__ variables in every form, also used by a constructor before main.
#include "case.h"

struct Pair { int key; double weights[3]; };
__managed__ int counts[5] = {1, 2, 3};
__device__ __managed__ Pair pair = {7, {0.5, 1.5}};
static __managed__ char letter = 'a';
__managed__ int *buffer;
template <class T> __managed__ T typed = 5;
namespace inner { __managed__ bool flag; }

__global__ void change() {
  static __managed__ int calls;
  counts[4] += counts[2] + ++calls;
  pair.weights[2] = pair.key + pair.weights[1];
  letter++, typed<float> *= 2, typed<long> += 1;
  inner::flag = true;
  if (buffer) buffer[1] = 9;
}

__global__ void set(int *to, int value) { *to = value; }

struct Early {
  int seen;
  Early() {
    set<<<1, 1>>>(&counts[3], 40);
    SYNC();
    seen = counts[3] + counts[0];
  }
} early;

int main(int argc, char **) {
  EXPECT(early.seen == 41);
  CHECK(cudaMallocManaged(&buffer, 2 * sizeof(int)));
  typed<float> = 1.5f;
  change<<<1, 1>>>();
  SYNC();
  EXPECT(counts[4] == 4 && letter == 'b' && inner::flag && buffer[1] == 9);
  EXPECT(typed<float> == 3 && typed<long> == 6);
  Pair copy = pair;
  EXPECT(copy.weights[2] == 8.5);

  int *table[] = {&counts[1], &pair.key, nullptr};
  *table[argc > 9] = 20;
  *(argc > 9 ? &counts[0] : &pair.key) = 21;
  EXPECT(counts[1] == 20 && pair.key == 21 && (uintptr_t)&counts[1] - (uintptr_t)counts == 4);

  int value = 33;
  void *address;
  CHECK(cudaMemcpyToSymbol(counts, &value, sizeof value));
  CHECK(cudaGetSymbolAddress(&address, counts));
  EXPECT(counts[0] == 33 && address == counts);
  CHECK(cudaFree(buffer));
  return 0;
}
