/* Whether a launch's shared memory can have a shadow. */
#include "runtime/tools/initcheck/plans.h"

static uint64_t resident_blocks(const tool_launch *launch, CUfunction f, uint32_t shared_bytes)
{
    const uint32_t *shape = launch->request->block;
    int blocks = 0;
    DRIVER(cuOccupancyMaxActiveBlocksPerMultiprocessor)
    (&blocks, f, (int)(shape[0] * shape[1] * shape[2]), shared_bytes);
    return (uint64_t)blocks *
           device_attribute(launch->context->device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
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
    return blocks > processors && blocks <= resident_blocks(launch, f, r->shared_bytes) &&
           blocks > resident_blocks(launch, f, grown_bytes);
}

/* A launch that asks for more than the original may have is the driver's to refuse. */
static bool shadow_fits(const tool_launch *launch)
{
    const launch_request *r = launch->request;
    CUfunction f = modules_find_launchable(r->handle, launch->context)->original;
    uint32_t most_bytes = device_attribute(launch->context->device,
                                           CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
    uint32_t fixed_bytes = habits_of(launch->kernel)->static_shared_bytes;
    uint32_t grown_bytes = grown_shared_bytes(spare_shared_bytes(fixed_bytes), r->shared_bytes);
    int allowed_bytes = 0;
    if (r->shared_bytes)
        DRIVER(cuFuncGetAttribute)
        (&allowed_bytes, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, f);
    return r->shared_bytes <= (uint32_t)allowed_bytes && fixed_bytes + grown_bytes <= most_bytes &&
           !would_crowd_out(launch, f, grown_bytes);
}

const char *shared_shadow_obstacle(const tool_launch *launch)
{
    kernel *k = launch->kernel;
    if (k->machine)
        return "they have no PTX";
    if (k->uses_function_pointers || k->prover->has_children)
        return "they use function pointers or launch kernels";
    if (habits_of(k)->hides_shared)
        return "they write it in ways that it does not know";
    return shadow_fits(launch) ? NULL : "there is no room for its shadow";
}
