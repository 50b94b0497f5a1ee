/* Runs the work of streams in order.
 *
 * Work usually ends before the call that submits it returns. That is a legal schedule, and makes
 * runs repeatable. But a kernel or host function may be waiting for the program, so it runs on
 * another thread, and if it is slow the call returns and later work queues behind it. */
#ifndef WARPSAN_CPU_DRIVER_QUEUE_H
#define WARPSAN_CPU_DRIVER_QUEUE_H

#include "cpu/driver/stream.h"

/* Takes the work over. With `wait`, returns when it has run, and with its result. */
CUresult queue_submit(CUstream stream, work *w, bool wait);

/* Unlike a host function, it is also called after a fault. */
typedef struct {
    CUstreamCallback function;
    CUstream handle;
    void *data;
} stream_callback;

CUresult queue_submit_callback(CUstream stream, stream_callback callback);

/* The event follows all of the work that the context has so far. */
CUresult queue_record_context(CUcontext ctx, CUevent event);

bool fence_has_passed(fence f);
bool queue_is_idle(CUstream stream);

/* These wait for what was submitted before the call, and pass on what kernels have printed. */
void queue_wait_fence(fence f);
CUresult queue_wait_stream(CUstream stream);
CUresult queue_wait_context(CUcontext ctx);

/* When the program asked for the work that this thread is running. */
uint64_t queue_submitted_ns(void);

#endif
