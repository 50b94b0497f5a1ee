/* Where a kernel's parameters lie, as the driver tells it, which needs no PTX. It needs the lock.
 */
#ifndef WARPSAN_RUNTIME_PARAMETER_LAYOUT_H
#define WARPSAN_RUNTIME_PARAMETER_LAYOUT_H

#include "runtime/launch/launch.h"

typedef struct {
    uint32_t offset_bytes, size_bytes;
} parameter_place;

typedef struct parameter_layout {
    VEC(parameter_place) places; /* none if the driver is older than 12.4 */
    uint64_t searches;           /* for pointers, so far */
} parameter_layout;

parameter_layout *parameter_layout_of(kernel *k, void *handle, const context *c);

/* `packed` is what launch_packed_parameters gave. NULL if the launch lacks the parameter. */
static inline const char *parameter_value(const parameter_layout *layout, size_t index,
                                          const launch_request *request, str packed)
{
    parameter_place place = layout->places.at[index];
    if (request->parameters)
        return request->parameters[index];
    return packed.at && place.offset_bytes + place.size_bytes <= packed.length
               ? packed.at + place.offset_bytes
               : NULL;
}

/* One block, for the caller to free, with the list of pointers and then the values; or NULL. */
void **parameters_copy(const parameter_layout *layout, const launch_request *request);

#endif
