/* Whether work on one stream is ordered after work on another. Nothing is tracked until the program
 * has stream-ordered memory, or a pool and a stream of its own, or a tool asks. All of it needs the
 * lock. */
#ifndef WARPSAN_RUNTIME_ORDER_H
#define WARPSAN_RUNTIME_ORDER_H

#include "runtime/code/kernel.h"
#include "runtime/objects/objects.h"

/* A launch, or a copy. */
typedef struct {
    const char *api;    /* of a copy; it outlives the process */
    const char *kernel; /* of a launch; likewise */
    unsigned argument;
    frames source; /* of the kernel's first access through that argument; likewise */
    access_kind access;
    const host_stack *stack;
} ordered_use;

bool order_is_followed(void);
bool order_follows_blocks(void);

/* Whether the program has a stream besides the default one. The first needs no lock. */
bool order_has_streams(void);
void order_note_new_stream(void);

void order_note_work(CUstream stream);
/* Work that may wait for a flag in memory, or set one, casts doubt on later findings. The kernel
 * may be NULL. */
void order_note_launch(CUstream stream, const kernel *k, const launch_request *request);
void order_note_signal(CUstream stream);
/* The host copies a few bytes from the device, which any stream may have set as a flag. */
void order_note_host_poll(void);

/* Of the work that was noted last on the stream. */
void order_check_use(object *o, CUstream stream, const ordered_use *use);
/* The same for the pool's block at that address, if there is one. The use needs a stack only if it
 * leaves the block's own stream, which the second function tells. */
void order_check_block_use(uint64_t address, CUstream stream, const ordered_use *use);
bool order_block_wants_stack(uint64_t address, CUstream stream);

void order_note_record(CUevent event, CUstream stream);
void order_note_wait(CUstream stream, CUevent event);
void order_forget_event(CUevent event);
void order_forget_stream(CUstream stream);

/* The host has seen that work end. A NULL stream stands for all of them. */
void order_note_stream_done(CUstream stream);
void order_note_event_done(CUevent event);

/* The program orders its work in a way that we cannot follow. */
void order_give_up(void);

static inline bool host_can_watch(const object *o)
{
    return o->kind == OBJECT_PINNED || o->kind == OBJECT_REGISTERED || o->kind == OBJECT_MANAGED;
}

#endif
