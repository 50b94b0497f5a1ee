/* What writes to the device's memory apart from kernels, as events; see core/events.h. Each is
 * raised before the work is queued. */
#ifndef WARPSAN_RUNTIME_WRITES_H
#define WARPSAN_RUNTIME_WRITES_H

#include "runtime/core/events.h"

/* Where rows lie. */
typedef struct {
    uint64_t address, pitch_bytes, plane_pitch_bytes;
} row_layout;

typedef struct {
    row_layout to, from; /* the latter is all zero unless it is a copy */
    uint64_t width_bytes, height, depth;
    CUstream stream; /* of the current context; NULL if the work is only being captured */
    bool may_unlock; /* a listener may give the lock up */
} memory_write;

static inline memory_write write_of_bytes(uint64_t address, uint64_t size_bytes, CUstream stream)
{
    return (memory_write){{address}, {0}, size_bytes, 1, 1, stream};
}

EVENT(memory_written, const memory_write *w);

/* Work whose writes we cannot place. `stream` is as above. */
EVENT(anything_written, CUstream stream);

/* Another process or device may write to the buffer at this address from now on. */
EVENT(buffer_exposed, uint64_t address);
EVENT(mappings_exposed, void); /* or to any memory that the program maps itself */

#endif
