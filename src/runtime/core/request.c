/* Parameters come as a list of pointers, or packed into one buffer. */
#include "runtime/core/request.h"

str launch_packed_parameters(const launch_request *request)
{
    str packed = {0};
    for (void **item = request->extra; item && *item != CU_LAUNCH_PARAM_END; item += 2) {
        if (*item == CU_LAUNCH_PARAM_BUFFER_POINTER)
            packed.at = item[1];
        else if (*item == CU_LAUNCH_PARAM_BUFFER_SIZE && item[1])
            packed.length = *(size_t *)item[1];
    }
    return packed;
}

void **parameters_copy(arena *mem, const parameter_layout *layout, const launch_request *request)
{
    str packed = launch_packed_parameters(request);
    size_t count = layout->places.count, list_bytes = ALIGN_UP((count + 1) * sizeof(void *), 16);
    if (!request->parameters && !packed.at)
        return NULL;
    size_t whole_bytes = list_bytes + layout->size_bytes;
    void **copy = mem ? arena_alloc(mem, whole_bytes) : heap_alloc(whole_bytes);
    char *values = (char *)copy + list_bytes;
    for (size_t i = 0; i < count; i++) {
        parameter_place place = layout->places.at[i];
        copy[i] = values + place.offset_bytes;
        if (request->parameters)
            memcpy(copy[i], request->parameters[i], place.size_bytes);
        else if (place.offset_bytes < packed.length)
            memcpy(copy[i], packed.at + place.offset_bytes,
                   MIN(place.size_bytes, packed.length - place.offset_bytes));
    }
    return copy;
}

void **launch_parameters(const parameter_layout *layout, const launch_request *request, arena **mem)
{
    static void *none[1];
    if (!layout->places.count)
        return none;
    if (request->parameters)
        return request->parameters;
    if (launch_packed_parameters(request).length > layout->size_bytes)
        return NULL;
    return parameters_copy(arena_of(mem), layout, request);
}
