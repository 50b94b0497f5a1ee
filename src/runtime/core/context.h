/* What the shim keeps for each CUDA context. All of it needs the lock. */
#ifndef WARPSAN_RUNTIME_CONTEXT_H
#define WARPSAN_RUNTIME_CONTEXT_H

#include "base/diag.h"
#include "base/str.h"
#include "base/vec.h"
#include "instrument/device/abi.h"
#include "runtime/core/driver.h"

typedef struct {
    CUcontext handle;
    unsigned long long id; /* a handle is reused after a reset, but an id never is */
    CUdevice device;
    unsigned sm;
    bool is_primary;
    bool is_cpu_device;
    bool reaches_host_memory;
    bool has_ended; /* while it is held, the record then stays, empty and broken */

    /* Made for the first twin. */
    CUstream stream; /* ours, and independent of the program's */
    CUdeviceptr state, heap;
    mailbox *mail;
    struct range_table *ranges;
    struct texture_set *textures; /* NULL until they matter */

    size_t raised_stack_bytes;   /* the limit that twins needed; or 0 */
    size_t own_stack_bytes;      /* the limit that the program would have without us; or 0 so far */
    size_t told_stack_bytes;     /* that limit, as the device knows it */
    bool is_setting_stack_limit; /* a claim */

    uint64_t *reported_counts; /* by report; NULL until there is one */
    uint64_t twin_launches;
    bool has_unread_work; /* twins were launched since the context was last idle */
    bool has_unread_counts;
    bool has_stayed_busy;       /* when a twin was last to be loaded */
    bool has_faulted;           /* on a bad address */
    bool is_broken;             /* by that or another error that lasts: it will run no more work */
    bool has_device_error;      /* a kernel's access has been reported as one */
    VEC(heap_entry) heap_leaks; /* as they were when last read */

    uint64_t unchecked_launches; /* guarded, partial or skipped */
    struct launch_ring *recent;  /* the latest of them */
    struct canary_set *canaries; /* from the first guarded one on */
    struct scan_queue *scans;
    struct scanner *scanner;
} context;

typedef VEC(context *) context_list;
const context_list *all_contexts(void);

bool device_is_cpu(CUdevice device);
int device_attribute(CUdevice device, CUdevice_attribute which);
bool is_primary_active(CUdevice device);

/* The calling thread's; NULL if it has none that works. */
context *context_current(void);

context *context_of_handle(CUcontext handle); /* likewise */
context *context_find(CUcontext handle);      /* NULL if it has no record */
void context_forget(context *c);              /* it has ended */

/* Whoever keeps a pointer to a record without the lock holds a reference. Both take NULL, and the
 * second needs no lock. A HELD variable releases its reference at the end of the block. */
context *context_hold(context *c);
void context_release(context *const *c);
#define HELD __attribute__((cleanup(context_release)))

/* A green context is a share of its device's primary context, which owns its memory and modules.
 * `primary` is NULL when it ends. */
void context_set_green(CUcontext handle, CUcontext primary);

/* Work belongs to its stream's context, whichever is current, and even if none is. These make that
 * context current until the end of the block. They need no lock. */
#define IN_CONTEXT(handle) \
    __attribute__((cleanup(context_end_switch))) bool is_switched_ = context_switch_to(handle)
#define IN_CONTEXT_OF(stream) IN_CONTEXT(stream_context(stream))

CUcontext stream_context(CUstream stream); /* NULL for a default stream */
bool context_switch_to(CUcontext handle);  /* NULL changes nothing */
void context_end_switch(const bool *is_switched);

/* Makes the context current for our own driver calls until the end of the block, whatever the
 * program is capturing. */
#define VISITING(c)                                                                   \
    __attribute__((cleanup(context_end_switch))) bool is_visiting_ = context_push(c); \
    CAPTURE_RELAXED
bool context_push(const context *c);

/* It outlives a green context that is current. */
CUresult context_create_stream(const context *c, CUstream *out);

/* Both wait for the copy, and for nothing of the program's. */
CUresult context_write(const context *c, CUdeviceptr to, const void *from, size_t size_bytes);
CUresult context_read(const context *c, void *to, CUdeviceptr from, size_t size_bytes);
CUresult context_allocate_zeroed(context *c, CUdeviceptr *out, size_t size_bytes);

/* Host memory that the current context can write. It is our own mapping, which stays readable
 * whatever becomes of the context. */
CUresult context_map_pages(size_t size_bytes, void **out, CUdeviceptr *on_device);

/* Waits for the context's work and reads its reports. Call it without the lock. */
CUresult context_finish_work(context *c);

/* An event that follows all of the work so far in the context, which is current. NULL if there can
 * be none: during a capture, after a fault, or with a driver before 12.5. */
CUevent context_record_event(const context *c);

/* Whether its work goes on for longer than that. The program may be about to do what ends the work,
 * so this is the only wait for a call that the driver answers at once. Call it without the lock. */
bool context_stays_busy(const context *c, unsigned patience_ms);

/* A process that was forked after CUDA began cannot use it, and must leave our records alone. */
bool is_forked_child(void);
void contexts_disown(void); /* makes this process one */

/* capture.c. These two need no lock. */
bool any_stream_is_capturing(void);
bool stream_is_capturing(CUstream stream);

#endif
