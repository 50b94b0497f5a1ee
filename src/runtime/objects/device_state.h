/* Our own memory in a context, made for its first twin. It needs the lock. */
#ifndef WARPSAN_RUNTIME_DEVICE_STATE_H
#define WARPSAN_RUNTIME_DEVICE_STATE_H

#include "runtime/core/context.h"

status context_prepare_for_twins(context *c, bool with_heap, diag *d);

#endif
