/* The less that is known of a kernel, the more it may write: what some arguments point to, what any
 * does, or anything. */
#include "runtime/tools/initcheck/unseen.h"

#include "runtime/host/tensor_maps.h"
#include "runtime/tools/arguments.h"
#include "runtime/tools/initcheck/blanks.h"
#include "runtime/tools/initcheck/habits.h"

/* A pointer may be the end of its object. */
static void forgive_at(const tool_run *run, uint64_t pointer)
{
    for (blank *b; (b = blank_overlapping(pointer - 1, pointer + 1));)
        blank_forgive(b, run->stream);
    if (heap_has_shadow(run->context) && may_be_device_pointer(pointer) && !objects_find(pointer))
        heaps_forgive(run->stream);
}

static void forgive_words(const tool_run *run, const parameter_layout *layout,
                          void *const *parameters)
{
    for (size_t i = 0; i < layout->places.count; i++) {
        parameter_place place = layout->places.at[i];
        uint64_t word;
        for (uint32_t at = -place.offset_bytes % sizeof word; at + sizeof word <= place.size_bytes;
             at += sizeof word) {
            memcpy(&word, (const char *)parameters[i] + at, sizeof word);
            forgive_at(run, word);
        }
    }
}

/* Returns whether that is all. */
static bool forgive_by_habit(const tool_run *run, void *const *parameters, bool is_watched)
{
    kernel *k = run->kernel;
    const habits *h = habits_of(k);
    pointer_set pointers = is_watched ? h->written_unseen : h->written;
    EACH_POINTER (i, pointers)
        forgive_at(run, pointer_value(k, parameters, i));
    VEC_EACH (offset, h->written_maps) {
        uint64_t address = tensor_of_map(argument_bytes(&k->layout, parameters, *offset)).address;
        if (!address)
            return false;
        forgive_at(run, address);
    }
    if (parameters && (pointers & OTHER_POINTERS))
        forgive_words(run, &k->layout, parameters);
    return !h->writes_anywhere || (is_watched && !(pointers & OTHER_POINTERS));
}

/* A library's call has told of its operands, but a graph may be replayed long after that. */
static bool forgive_by_arguments(const tool_run *run, arena **mem, bool is_watched)
{
    kernel *k = run->kernel;
    bool is_of_library = run->route == ROUTE_LIBRARY;
    if (is_of_library && !run->request->is_in_graph)
        return true;
    if (!k || (!is_of_library && (!k->prover || k->program->unknown_directive)))
        return false;
    const parameter_layout *layout = kernel_parameters(k, run->request->handle, run->context);
    void **parameters = launch_parameters(layout, run->request, mem);
    if (!parameters)
        return !layout->places.count && !is_of_library && forgive_by_habit(run, NULL, is_watched);
    if (is_of_library)
        forgive_words(run, layout, parameters);
    return is_of_library || forgive_by_habit(run, parameters, is_watched);
}

void forgive_writes(const tool_run *run, bool is_watched)
{
    arena *mem = NULL;
    if ((blanks_exist() || heap_has_shadow(run->context)) &&
        !forgive_by_arguments(run, &mem, is_watched))
        blanks_forgive_all(run->stream);
    if (mem)
        arena_destroy(mem);
}
