// As much of PyTorch's interface as operators.cu uses. `check` knows it by its names.
#include <cstdint>

namespace c10
{
enum class ScalarType : int8_t { Float = 6, Double };
namespace detail
{
[[noreturn]] void torchCheckFail();
}
} // namespace c10

namespace at
{
struct Tensor {
    Tensor(const Tensor &);
    int64_t dim() const, numel() const, size(int64_t) const;
    bool is_contiguous() const;
    c10::ScalarType scalar_type() const;
    template <class T> T *data_ptr() const;
    void *impl;
};
} // namespace at

namespace torch
{
struct Library {
    void def(const char *name, void (*function)(at::Tensor &, const at::Tensor &));
};
} // namespace torch

#define TORCH_CHECK(condition) ((condition) ? void() : c10::detail::torchCheckFail())
#define TORCH_LIBRARY(name, library) void TORCH_LIBRARY_init_##name(torch::Library &library)
#define AT_DISPATCH_FLOATING_TYPES(type, name, ...) \
    if ((type) == c10::ScalarType::Float) {         \
        using scalar_t = float;                     \
        __VA_ARGS__();                              \
    } else {                                        \
        using scalar_t = double;                    \
        __VA_ARGS__();                              \
    }
