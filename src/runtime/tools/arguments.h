/* Finds the objects that a launch's arguments point into. All of it needs the lock. */
#ifndef WARPSAN_RUNTIME_ARGUMENTS_H
#define WARPSAN_RUNTIME_ARGUMENTS_H

#include "runtime/code/kernel.h"

typedef struct {
    bounds bounds;
    bool is_unchecked;
    bool is_loose; /* held to a pool's buffer, since its own region is not known */
    bool is_ordered;
    bool is_plain;     /* see instrument_options */
    bool needs_ranges; /* whether an access outside it is at fault depends on other objects */
} argument;

static inline bool may_be_device_pointer(uint64_t value)
{
    return value >= UINT64_C(1) << 32 && value < UINT64_C(1) << 57;
}

/* The driver is asked about an unknown address only if it may be a root. */
argument resolve_pointer(const context *c, const launch_request *request, uint64_t pointer,
                         bool may_be_root);

argument resolve_handle(context *c, uint64_t handle, bool is_surface);

/* Its bounds are those of tensor_bounds, and their info is what tensor_watch gives. */
argument resolve_tensor_map(context *c, const void *map);

#endif
