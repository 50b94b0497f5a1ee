/* Holds a twin's shared memory to the device's limits, and to the blocks that must fit at once. */
#include "runtime/tools/shared_room.h"

enum { MAX_STATIC_BYTES = 48 << 10 };

static uint32_t attribute_of(CUfunction f, CUfunction_attribute which)
{
    int value = 0;
    DRIVER(cuFuncGetAttribute)(&value, which, f);
    return (uint32_t)value;
}

static uint64_t resident_per_processor(const launch_request *r, CUfunction f, uint32_t shared_bytes)
{
    int blocks = 0, threads = (int)(r->block[0] * r->block[1] * r->block[2]);
    DRIVER(cuOccupancyMaxActiveBlocksPerMultiprocessor)(&blocks, f, threads, shared_bytes);
    return (uint64_t)blocks;
}

/* Blocks that wait for each other must stay resident together. */
static bool would_crowd_out(const tool_launch *launch, CUfunction f, uint32_t grown_bytes)
{
    const launch_request *r = launch->request;
    if (!r->is_cooperative && !launch->kernel->flags.may_poll)
        return false;
    uint64_t blocks = (uint64_t)r->grid[0] * r->grid[1] * r->grid[2];
    uint64_t processors =
        device_attribute(launch->context->device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    return blocks > processors &&
           blocks <= processors * resident_per_processor(r, f, r->shared_bytes) &&
           blocks > processors * resident_per_processor(r, f, grown_bytes);
}

/* A launch that asks for more than the original may have is the driver's to refuse. */
bool shared_room_is_left(const tool_launch *launch, shared_demand twins)
{
    const launch_request *r = launch->request;
    CUfunction f = modules_find_launchable(r->handle, launch->context)->original;
    uint32_t most_bytes = device_attribute(launch->context->device,
                                           CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
    uint32_t static_bytes =
        attribute_of(f, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES) + twins.added_static_bytes;
    bool is_allowed =
        !r->shared_bytes ||
        r->shared_bytes <= attribute_of(f, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
    return is_allowed && static_bytes <= MAX_STATIC_BYTES &&
           static_bytes + twins.dynamic_bytes <= most_bytes &&
           !would_crowd_out(launch, f, twins.added_static_bytes + twins.dynamic_bytes);
}
