/* The life of an object, as events; see core/events.h. */
#ifndef WARPSAN_RUNTIME_OBJECT_EVENTS_H
#define WARPSAN_RUNTIME_OBJECT_EVENTS_H

#include "runtime/core/events.h"
#include "runtime/objects/objects.h"

/* Of regions too. One that is still live when it is forgotten counts as freed. */
EVENT(object_made, const object *o);
EVENT(object_freed, const object *o);
EVENT(object_forgotten, object *o);

/* Its pool has handed a region out, to which nobody has written yet. */
EVENT(region_handed_out, const object *o);

/* A region has been freed; or, if it is still live, is being forgotten. */
EVENT(region_ended, object *o);

/* The rest is of buffers. `stream` is that of a stream-ordered call; or NULL. */
EVENT(buffer_allocated, object *o, CUstream stream);

/* A free begins. Then it is due: the buffer's work has ended, or comes earlier in the stream. A
 * listener may give the lock up for the latter, and may wait if the free does. */
EVENT(free_begun, object *o);
EVENT(free_due, object *o, CUstream stream, bool may_wait);
EVENT(free_queued, object *o, CUstream stream);

/* Asks whether work of ours could touch its memory after the work in the stream, or now. */
EVENT(buffer_still_held, const object *o, CUstream stream, bool *is_held);
EVENT(buffer_released, object *o); /* its memory is about to go */

/* An allocation has failed, and the context is idle. A listener may give the lock up. */
EVENT(memory_is_short, context *c);

static inline bool buffer_is_still_held(const object *o, CUstream stream)
{
    bool is_held = false;
    RAISE(buffer_still_held, o, stream, &is_held);
    return is_held;
}

#endif
