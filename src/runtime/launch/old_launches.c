/* The deprecated ways to launch a kernel. They are counted as guarded, so that the summary does not
 * pass over them. Like any guarded kernel, they may order streams through flags. */
#include "runtime/host/order.h"
#include "runtime/launch/launch.h"
#include "runtime/objects/writes.h"

static CUresult count_guarded(CUresult result, const char *api, unsigned launches)
{
    if (result != CUDA_SUCCESS)
        return result;
    channel_send_note("kernels launched with %s run unchecked", api);
    LOCKED;
    order_give_up();
    RAISE(anything_written, NULL);
    for (unsigned i = 0; i < launches; i++)
        launch_count(context_current(), NULL, ROUTE_GUARDED);
    return result;
}

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

HOOK(cuLaunch, (CUfunction f))
{
    return count_guarded(DRIVER(cuLaunch)(f), "cuLaunch", 1);
}

HOOK(cuLaunchGrid, (CUfunction f, int width, int height))
{
    return count_guarded(DRIVER(cuLaunchGrid)(f, width, height), "cuLaunchGrid", 1);
}

HOOK(cuLaunchGridAsync, (CUfunction f, int width, int height, CUstream stream))
{
    IN_CONTEXT_OF(stream);
    return count_guarded(DRIVER(cuLaunchGridAsync)(f, width, height, stream), "cuLaunchGridAsync",
                         1);
}

HOOK(cuLaunchCooperativeKernelMultiDevice,
     (CUDA_LAUNCH_PARAMS * launches, unsigned count, unsigned flags))
{
    return count_guarded(DRIVER(cuLaunchCooperativeKernelMultiDevice)(launches, count, flags),
                         "cuLaunchCooperativeKernelMultiDevice", count);
}
