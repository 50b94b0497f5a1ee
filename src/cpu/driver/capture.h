/* Stream capture: work becomes the nodes of a graph, and calls that would spoil the graph fail. */
#ifndef WARPSAN_CPU_DRIVER_CAPTURE_H
#define WARPSAN_CPU_DRIVER_CAPTURE_H

#include "cpu/driver/stream.h"

/* Each check that fails invalidates the captures concerned. */
CUresult capture_check_use(CUstream stream, bool waits);
CUresult capture_check_context_wait(CUcontext ctx);

/* For calls, such as cuMemAlloc, that the thread's capture mode may forbid. */
CUresult capture_check_unsafe_call(void);

/* Takes the work over. */
void capture_add(CUstream stream, work *w);
CUresult capture_record_event(CUstream stream, CUevent event);
CUresult capture_wait_event(CUstream stream, CUevent event);

/* Takes a stream that is being destroyed out of its capture, if it has one. */
void capture_abandon(CUstream stream);

#endif
