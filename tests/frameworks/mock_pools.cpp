// The parts of XLA's and RMM's binary interfaces that warpsan uses, over a pool that hands out its
// lowest free slot.
#include <cstddef>
#include <set>
#include <string>

namespace
{
constexpr size_t SLOT_BYTES = 512;
char *memory;
std::set<char *> used;
} // namespace

extern "C" void pool_start(char *start)
{
    memory = start;
}
extern "C" size_t pool_used()
{
    return used.size();
}

extern "C" void *pool_take()
{
    char *slot = memory;
    while (!used.insert(slot).second)
        slot += SLOT_BYTES;
    return slot;
}

extern "C" void pool_give_back(void *slot)
{
    used.erase(static_cast<char *>(slot));
}

namespace tsl
{
struct AllocationAttributes {
};

struct BFCAllocator {
    virtual std::string Name();
    virtual void *AllocateRaw(size_t, size_t, const AllocationAttributes &);
    virtual void DeallocateRaw(void *block);
};

std::string BFCAllocator::Name()
{
    return "GPU_0_bfc";
}
void *BFCAllocator::AllocateRaw(size_t, size_t, const AllocationAttributes &)
{
    return pool_take();
}
void BFCAllocator::DeallocateRaw(void *block)
{
    pool_give_back(block);
}
} // namespace tsl

static tsl::BFCAllocator *volatile bfc = new tsl::BFCAllocator;

extern "C" void *xla_new(size_t size_bytes)
{
    return bfc->AllocateRaw(64, size_bytes, {});
}
extern "C" void xla_delete(void *block)
{
    bfc->DeallocateRaw(block);
}

namespace xla::gpu
{
struct BufferAllocations {
    __attribute__((noinline)) static void TearDown(void *block);
};

void BufferAllocations::TearDown(void *block)
{
    bfc->DeallocateRaw(block);
}
} // namespace xla::gpu

extern "C" void *xla_compute(size_t size_bytes)
{
    void *temporary = xla_new(size_bytes);
    xla::gpu::BufferAllocations::TearDown(temporary);
    return temporary;
}

namespace rmm
{
inline namespace _RMM_1_0
{
struct device_buffer {
    void *data;
    void allocate_async(size_t);
    void deallocate_async();
};

void device_buffer::allocate_async(size_t)
{
    data = pool_take();
}
void device_buffer::deallocate_async()
{
    pool_give_back(data);
}
} // namespace _RMM_1_0
} // namespace rmm

extern "C" void *rmm_new(size_t size_bytes)
{
    rmm::device_buffer buffer;
    buffer.allocate_async(size_bytes);
    return buffer.data;
}

extern "C" void rmm_delete(void *block)
{
    rmm::device_buffer{block}.deallocate_async();
}
