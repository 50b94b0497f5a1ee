/* Asks the driver for a kernel's layout once, and copies parameters by it. */
#include "runtime/code/parameter_layout.h"

enum { MAX_PARAMETERS = 1 << 15 };

#if CUDA_VERSION < 12040
CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *size);
#endif

parameter_layout *parameter_layout_of(kernel *k, void *handle, const context *c)
{
    if (k->layout)
        return k->layout;
    arena *mem = k->code->module->mem;
    k->layout = ARENA_NEW(mem, parameter_layout);
    const launchable *l = modules_find_launchable(handle, c);
    size_t offset, size;
    for (size_t i = 0;
         l && i < MAX_PARAMETERS && !DRIVER(cuFuncGetParamInfo)(l->original, i, &offset, &size);
         i++)
        VEC_PUSH(mem, k->layout->places, (parameter_place){offset, size});
    return k->layout;
}

void **parameters_copy(const parameter_layout *layout, const launch_request *request)
{
    size_t count = layout->places.count, list_bytes = ALIGN_UP(count * sizeof(void *), 16);
    size_t values_bytes = 0;
    VEC_EACH (place, layout->places)
        values_bytes = MAX(values_bytes, (size_t)place->offset_bytes + place->size_bytes);
    void **copy = count ? heap_alloc(list_bytes + values_bytes) : NULL;
    str packed = launch_packed_parameters(request);
    for (size_t i = 0; i < count; i++) {
        const char *value = parameter_value(layout, i, request, packed);
        copy[i] = (char *)copy + list_bytes + layout->places.at[i].offset_bytes;
        if (value)
            memcpy(copy[i], value, layout->places.at[i].size_bytes);
    }
    return copy;
}
