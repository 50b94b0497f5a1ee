// The parts of PyTorch's binary interface that warpsan follows, as two libraries: with -DC10 the
// one that receives reports, and otherwise an allocator with a C function for each thing a tensor
// does.
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>

namespace c10
{
struct Device {
    int8_t type, index;
};
void reportMemoryUsageToProfiler(void *, int64_t, size_t, size_t, Device);
} // namespace c10

#ifdef C10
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
#endif
