// expect: out-of-bounds
// needs: gpu async
// A batched copy from an array counts its rows in elements, and its target is one element short.
#include "case.h"

int main(int argc, char **argv) {
  const int bug = parse_mode(argc, argv), width = 8, height = 4, row = 10;
  const int last = (height - 1) * row + width - 1;
  int *in = dev_iota<int>(width * height), *out = dev_zeros<int>(bug ? last : last + 1);
  SYNC();
  cudaArray_t array;
  cudaChannelFormatDesc format = cudaCreateChannelDesc<int>();
  CHECK(cudaMallocArray(&array, &format, width, height));
  cudaStream_t stream;
  CHECK(cudaStreamCreate(&stream));
  cudaMemcpy3DBatchOp fill = {};
  fill.src.type = cudaMemcpyOperandTypePointer;
  fill.src.op.ptr.ptr = in;
  fill.dst.type = cudaMemcpyOperandTypeArray;
  fill.dst.op.array.array = array;
  fill.extent = make_cudaExtent(width, height, 1);
  fill.srcAccessOrder = cudaMemcpySrcAccessOrderStream;
  cudaMemcpy3DBatchOp drain = fill;
  drain.src = fill.dst;
  drain.dst = fill.src;
  drain.dst.op.ptr.ptr = out;
  drain.dst.op.ptr.rowLength = row;
  CHECK(cudaMemcpy3DBatchAsync(1, &fill, 0, stream));
  TRY(cudaMemcpy3DBatchAsync(1, &drain, 0, stream)); // FAULT
  SYNC();
  EXPECT(dev_read(out + last) == width * height - 1);
  return 0;
}
