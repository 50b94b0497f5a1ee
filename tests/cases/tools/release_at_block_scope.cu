// expect: data-race
// tool: racecheck
// One block hands a value to another through a flag, whose release reaches only its own block.
#include "case.h"

template <bool ForDevice> __global__ void hand_over(const int *in, int *out) {
  int *flag = out + 1, *message = out + 2, is_set = 0;
  if (blockIdx.x == 0) {
    *message = in[7]; // FAULT
    if (ForDevice) asm volatile("st.release.gpu.u32 [%0], 1;" ::"l"(flag) : "memory");
    else asm volatile("fence.acq_rel.cta; st.relaxed.gpu.u32 [%0], 1;" ::"l"(flag) : "memory");
    return;
  }
  for (int tries = 0; !is_set && tries < 1 << 24; tries++)
    asm volatile("ld.acquire.gpu.u32 %0, [%1];" : "=r"(is_set) : "l"(flag) : "memory");
  if (is_set) *out = *message; // FAULT
}

int main(int argc, char **argv) {
  const int bug = parse_mode(argc, argv);
  int *in = dev_iota<int>(256), *out = dev_zeros<int>(256);
  if (bug) hand_over<false><<<2, 1>>>(in, out);
  else hand_over<true><<<2, 1>>>(in, out);
  SYNC();
  EXPECT(dev_read(out) == 7);
  CHECK(cudaFree(in)); CHECK(cudaFree(out));
  return 0;
}
