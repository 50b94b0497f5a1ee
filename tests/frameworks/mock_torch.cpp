// The parts of PyTorch's binary interface that warpsan follows, as two libraries: with -DC10 the
// one that receives reports and has the autograd engine, and otherwise an allocator with a C
// function for each thing a tensor does.
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <stdexcept>
#include <thread>
#include <vector>

namespace c10
{
struct Device {
    int8_t type, index;
};
void reportMemoryUsageToProfiler(void *, int64_t, size_t, size_t, Device);
} // namespace c10

namespace at
{
struct Tensor {
};
} // namespace at

namespace torch::autograd
{
struct Edge {
    void (*step)();
};
struct Engine {
    std::vector<at::Tensor> execute(const std::vector<Edge> &roots, const std::vector<at::Tensor> &,
                                    bool, bool, bool, const std::vector<Edge> &);
};
int get_current_graph_task_id();
} // namespace torch::autograd

#ifdef C10
static thread_local int task = -1;

int torch::autograd::get_current_graph_task_id()
{
    return task;
}

std::vector<at::Tensor> torch::autograd::Engine::execute(const std::vector<Edge> &roots,
                                                         const std::vector<at::Tensor> &inputs,
                                                         bool, bool, bool,
                                                         const std::vector<Edge> &)
{
    if (!roots[0].step)
        throw std::runtime_error("nothing to differentiate");
    std::thread([&] {
        task = 0;
        roots[0].step();
    }).join();
    return inputs;
}

extern "C" int64_t reported_bytes;
int64_t reported_bytes;

void c10::reportMemoryUsageToProfiler(void *, int64_t change_bytes, size_t, size_t, Device)
{
    reported_bytes += change_bytes;
}
#else
#include <cuda.h>
#include <new>

struct DataPtr {
    void *data;
    std::unique_ptr<void, void (*)(void *)> context;
    c10::Device device;
};

struct Allocator {
    virtual ~Allocator() = default;
    virtual DataPtr allocate(size_t size_bytes) = 0;
};

enum { SEGMENT_BYTES = 2 << 20 };

static int64_t rounded(size_t size_bytes)
{
    return (size_bytes + 511) / 512 * 512;
}

struct NativeCachingAllocator : Allocator {
    CUdeviceptr segment = 0;
    size_t used = 0;

    DataPtr allocate(size_t size_bytes) override
    {
        if (size_bytes > SEGMENT_BYTES || (!segment && cuMemAlloc(&segment, SEGMENT_BYTES)))
            throw std::bad_alloc();
        void *block = (void *)(segment + used);
        used += rounded(size_bytes);
        c10::reportMemoryUsageToProfiler(block, rounded(size_bytes), used, SEGMENT_BYTES, {1, 0});
        return {block, {nullptr, [](void *) {}}, {1, 0}};
    }
};

namespace c10::cuda::CUDACachingAllocator
{
Allocator *allocator = new NativeCachingAllocator;
}

extern "C" void *tensor_new(size_t size_bytes)
try {
    return c10::cuda::CUDACachingAllocator::allocator->allocate(size_bytes).data;
} catch (const std::bad_alloc &) {
    return nullptr;
}

extern "C" void tensor_delete(void *data, size_t size_bytes)
{
    c10::reportMemoryUsageToProfiler(data, -rounded(size_bytes), 0, SEGMENT_BYTES, {1, 0});
}

static struct {
    CUcontext context;
    CUfunction kernel;
    void *tensor;
    unsigned count;
} saved;

namespace at::_ops
{
struct fill__Scalar {
    __attribute__((noinline)) static void call()
    {
        void *arguments[] = {&saved.tensor};
        if (cuLaunchKernel(saved.kernel, 1, 1, 1, saved.count, 1, 1, 0, nullptr, arguments,
                           nullptr))
            abort();
    }
};
} // namespace at::_ops

namespace torch::autograd::generated
{
struct FillBackward0 {
    static void apply()
    {
        cuCtxSetCurrent(saved.context);
        at::_ops::fill__Scalar::call();
        cuCtxSetCurrent(nullptr);
    }
};
} // namespace torch::autograd::generated

// Launches the kernel from a thread that runs no Python. With no kernel, the engine throws.
extern "C" bool tensor_backward(CUcontext context, CUfunction kernel, void *tensor, unsigned count)
try {
    using namespace torch::autograd;
    saved = {context, kernel, tensor, count};
    Edge root = {kernel ? generated::FillBackward0::apply : nullptr};
    return Engine().execute({root}, {{}, {}}, false, false, true, {}).size() == 2;
} catch (const std::runtime_error &) {
    return false;
}
#endif
