/* Whether a launch's shared memory can have a shadow. */
#include "runtime/tools/initcheck/plans.h"

#include "runtime/tools/shared_room.h"

static bool shadow_fits(const tool_launch *launch)
{
    uint32_t spare_bytes = spare_shared_bytes(habits_of(launch->kernel)->static_shared_bytes);
    uint32_t grown_bytes = grown_shared_bytes(spare_bytes, launch->request->shared_bytes);
    return shared_room_is_left(launch, (shared_demand){.dynamic_bytes = grown_bytes});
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
