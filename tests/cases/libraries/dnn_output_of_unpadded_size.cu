// expect: out-of-bounds
// needs: gpu library
// flags: -lcudnn
// The output is sized for a convolution without padding, and the convolution is padded.
#include "case.h"
#include <cudnn.h>

int main(int argc, char **argv) {
  const int bug = parse_mode(argc, argv), side = 8, kept = bug ? side - 2 : side;
  float *x = dev_iota<float>(side * side), *w = dev_iota<float>(9), *y = dev_zeros<float>(kept * kept), one = 1, zero = 0;
  cudnnHandle_t dnn; cudnnTensorDescriptor_t image; cudnnFilterDescriptor_t filter; cudnnConvolutionDescriptor_t how;
  if (cudnnCreate(&dnn)) return 2;
  cudnnCreateTensorDescriptor(&image); cudnnCreateFilterDescriptor(&filter); cudnnCreateConvolutionDescriptor(&how);
  cudnnSetTensor4dDescriptor(image, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 1, 1, side, side);
  cudnnSetFilter4dDescriptor(filter, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW, 1, 1, 3, 3);
  cudnnSetConvolution2dDescriptor(how, 1, 1, 1, 1, 1, 1, CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT);
  if (cudnnConvolutionForward(dnn, &one, image, x, filter, w, how, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, nullptr, 0, &zero, image, y)) return 2; // FAULT
  SYNC();
  EXPECT(dev_read(y) == 133);
  cudnnDestroy(dnn);
  return 0;
}
