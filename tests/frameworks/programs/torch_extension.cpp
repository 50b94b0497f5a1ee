#include <ATen/core/Tensor.h>
#include <torch/library.h>

void launch_scale(float *values, int last);

TORCH_LIBRARY(warpsan_test, library)
{
    library.def("scale",
                [](at::Tensor x, int64_t last) { launch_scale(x.data_ptr<float>(), last); });
}
