/* Buffers that processes share through CUDA IPC. All of it needs the lock. */
#ifndef WARPSAN_RUNTIME_IPC_H
#define WARPSAN_RUNTIME_IPC_H

#include "runtime/objects/objects.h"

/* The buffer is going, and its handle with it. */
void ipc_withdraw(const object *o);

/* Unmaps a peer's buffer. No work may still use it. */
void ipc_release(object *o);

/* At exit: says what to do if the handles may have gone to a process that could not read them. */
void ipc_finish(void);

#endif
