/* The life of buffers, from the hooks that allocate and free them. These need the lock. */
#ifndef WARPSAN_RUNTIME_ALLOCATE_H
#define WARPSAN_RUNTIME_ALLOCATE_H

#include "runtime/objects/objects.h"

/* Added to a buffer that the driver places, so that its end is never another's start. */
enum { DRIVER_GAP_BYTES = 256 };

static inline size_t with_gap(size_t size_bytes)
{
    size_t gap_bytes =
        settings()->padding_bytes > DRIVER_GAP_BYTES ? settings()->padding_bytes : DRIVER_GAP_BYTES;
    return size_bytes && size_bytes < SIZE_MAX / 2 ? size_bytes + gap_bytes : size_bytes;
}

/* A tool's own way to lay device buffers out, in place of the arena's. */
typedef struct buffer_layout {
    bool (*serves)(const context *c);
    CUresult (*place)(context *c, object *model); /* given its size */
    void (*release)(const object *o);
    const object *(*nearest)(uint64_t address); /* that a report of it should name; or NULL */
} buffer_layout;

/* cuMemAlloc and cuMemFree, for a buffer that we make on the program's behalf. Without the lock. */
CUresult allocate_device_buffer(size_t size_bytes, CUdeviceptr *out);
CUresult free_device_buffer(CUdeviceptr address);

/* The memory after a buffer's end that is mapped, and is nobody's. */
uint64_t gap_bytes_after(const object *o);

/* Records a buffer that the driver placed. Only a pool's has a stream. */
object *record_driver_block(object model, size_t footprint_bytes, CUstream stream);

/* free.c: the live object that a free of `address` means; NULL if we do not know it. False, after a
 * report, if the free is at fault. */
bool judge_free(const char *api, uint64_t address, bool is_host_free, const host_stack *stack,
                object **out);

/* dispose.c: gives a freed object's memory back, or puts it in quarantine. No work may still use
 * it. */
void dispose_block(object *o);

/* The driver's free waits for the device, so dispose_block only sets such blocks aside. This frees
 * them. Call it without the lock, when the context has just been idle. */
void return_blocks_to_driver(context *c);

/* The context has ended, and its buffers with it. */
void allocations_end_with(context *c);

/* Before an allocation fails for want of memory that only we are holding. Call it without the
 * lock. */
void give_back_spare_memory(context *c);

/* A new context hands out the old one's addresses again. If the driver's new block is a buffer that
 * ended with its context, it goes to the quarantine, so that stale pointers stay dead. */
bool quarantine_if_reused(context *c, object_kind kind, uint64_t address, uint64_t size_bytes);

/* delayed_frees.c: holds a freed block until `stream` gets there; with NULL, until all of the
 * context's work so far has ended. */
void dispose_block_later(object *o, context *c, CUstream stream);
/* Disposes of those whose time has come, and never waits. Unless it is thorough, it stops at the
 * first that must stay. */
void retire_async_frees(bool is_thorough);
void abandon_async_frees(const context *c); /* it has ended */

/* These two give the lock up while they wait, for a bounded time. The first keeps the memory that
 * is held within limits. The second leaves none in pools, for an allocation in `stream`, and
 * returns whether there was any. */
void limit_delayed_frees(void);
bool hasten_delayed_frees(CUstream stream);

/* hidden_mappings.c. Whether the driver takes for mapped memory what the program got as a plain
 * buffer. It needs no lock. */
bool is_mapped_by_us(uint64_t address);

/* self_check.c. Follows each allocation. With WARPSAN_SELF_CHECK=N it checks the records against
 * each other after every Nth, and aborts if they disagree. */
void self_check_if_due(void);

/* ipc.c. Buffers that processes share. */

/* The buffer is going, and its handle with it. */
void ipc_withdraw(const object *o);

/* Unmaps a peer's buffer. No work may still use it. */
void ipc_release(object *o);

/* At exit: says what to do if the handles may have gone to a process that could not read them. */
void ipc_finish(void);

/* pool_usage.c. Keeps our gaps and delayed frees out of a stream-ordered pool's figures and limits.
 * These ignore buffers of other sources. */

/* Not one with a maximum size, which the program may fill. NULL is the device's current pool. */
bool pool_takes_gaps(const CUmemoryPool *pool, const context *c);

void pool_usage_note_allocation(object *o);
void pool_usage_note_free(const object *o);     /* by the program */
void pool_usage_note_disposal(const object *o); /* the driver has it back */
void pool_usage_forget(CUmemoryPool pool);

#endif
