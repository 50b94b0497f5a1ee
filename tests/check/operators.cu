// Operators that differ in what they check.
#if __has_include(<torch/library.h>)
#include <ATen/ATen.h>
#include <torch/library.h>
#else
#include <ATen/mock.h>
#endif

template <int Extra, class T> __global__ void add_rows(T *sums, const T *x, int64_t columns)
{
    T sum = 0;
    for (int64_t j = 0; j < columns + Extra; j++)
        sum += x[blockIdx.x * columns + j]; // READ
    sums[blockIdx.x] = sum;                 // WRITE
}

template <int Extra> static void launch(at::Tensor &sums, const at::Tensor &x)
{
    TORCH_CHECK(x.dim() == 2 && x.is_contiguous() && sums.dim() == 1 && sums.is_contiguous());
    TORCH_CHECK(x.size(0) >= 3 && x.size(1) >= 17);
    AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "add_rows", [&] {
        add_rows<Extra><<<x.size(0), 1>>>(sums.data_ptr<scalar_t>(), x.data_ptr<scalar_t>(), x.size(1));
    });
}

void careful(at::Tensor &sums, const at::Tensor &x)
{
    TORCH_CHECK(sums.size(0) == x.size(0));
    launch<0>(sums, x);
}

void trusting(at::Tensor &sums, const at::Tensor &x)
{
    launch<0>(sums, x);
}

void faulty(at::Tensor &sums, const at::Tensor &x)
{
    TORCH_CHECK(sums.size(0) == x.size(0));
    launch<1>(sums, x);
}

__global__ void copy_elements(float *to, const float *from)
{
    to[blockIdx.x] = from[blockIdx.x]; // COPY
}

static void copy_first(at::Tensor &out, const at::Tensor &x, int64_t count)
{
    TORCH_CHECK(x.is_contiguous() && out.dim() == 1 && out.is_contiguous());
    TORCH_CHECK(out.size(0) == x.size(0) * x.size(1));
    copy_elements<<<count, 1>>>(out.data_ptr<float>(), x.data_ptr<float>());
}

void flatten_any(at::Tensor &out, const at::Tensor &x)
{
    copy_first(out, x, x.numel());
}

void flatten_matrix(at::Tensor &out, const at::Tensor &x)
{
    TORCH_CHECK(x.dim() == 2);
    copy_first(out, x, x.numel());
}

void flatten_ends(at::Tensor &out, const at::Tensor &x)
{
    TORCH_CHECK(x.is_contiguous() && out.dim() == 1 && out.is_contiguous());
    TORCH_CHECK(out.size(0) == x.size(0) * x.size(-1));
    copy_elements<<<out.size(0), 1>>>(out.data_ptr<float>(), x.data_ptr<float>());
}

TORCH_LIBRARY(rows, library)
{
    library.def("careful", &careful);
    library.def("trusting", &trusting);
    library.def("faulty", &faulty);
    library.def("flatten_any", &flatten_any);
    library.def("flatten_matrix", &flatten_matrix);
    library.def("flatten_ends", &flatten_ends);
}
