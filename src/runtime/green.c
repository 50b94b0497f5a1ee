/* Green contexts. Each is a share of its device's primary context, which owns its memory and its
 * modules. */
#include "runtime/order.h"

#if CUDA_VERSION >= 12040

/* An event that we have no record of stands for all work so far. */
HOOK(cuGreenCtxRecordEvent, (CUgreenCtx green, CUevent event))
{
    shim_lock();
    order_forget_event(event);
    shim_unlock();
    return DRIVER(cuGreenCtxRecordEvent)(green, event);
}

/* All its later work follows the event, as if the host had waited for that. */
HOOK(cuGreenCtxWaitEvent, (CUgreenCtx green, CUevent event))
{
    shim_lock();
    order_note_event_done(event);
    shim_unlock();
    return DRIVER(cuGreenCtxWaitEvent)(green, event);
}

#endif
