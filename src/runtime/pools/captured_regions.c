/* A node is known by its kernel, grid and arguments, which survive the cloning, nesting and
 * updating of graphs. Captures that agree in all three share a record, with the widest bounds of
 * any. */
#include "runtime/pools/captured_regions.h"

#include "base/map.h"

typedef struct {
    uint64_t pointer;
    region region;
    uint64_t below_bytes;
} captured_pointer;

struct captured_regions {
    VEC(captured_pointer) pointers;
};

static intmap records; /* by the hash of a launch */

/* The arguments, as the kernel sees them. Empty if it has no PTX. */
static str read_arguments(const context *c, const launch_request *request, arena *mem,
                          uint64_t *hash)
{
    const launchable *l = c ? modules_find_launchable(request->handle, c) : NULL;
    if (l)
        kernel_prepare(l->kernel);
    void **parameters =
        l && l->kernel->entry ? parameters_copy(mem, &l->kernel->layout, request) : NULL;
    if (!parameters || !*parameters)
        return (str){0};
    str values = {*parameters, l->kernel->layout.size_bytes};
    uint64_t parts[] = {(uintptr_t)l->kernel, hash_bytes(request->grid, sizeof request->grid),
                        hash_bytes(values.at, values.length)};
    *hash = hash_bytes(parts, sizeof parts);
    return values;
}

static captured_pointer *find_pointer(const captured_regions *captured, uint64_t pointer)
{
    VEC_EACH (p, captured->pointers)
        if (p->pointer == pointer)
            return p;
    return NULL;
}

/* A pointer into a dead region may be a framework's weak reference to another graph's output. */
static void note_pointer(captured_regions *captured, uint64_t pointer)
{
    pointed_region now = region_of_pointer(pointer, false);
    bool is_known = now.object && now.object->state == STATE_LIVE;
    captured_pointer seen = {pointer, {is_known ? *now.object : (object){0}}, now.below_bytes};
    captured_pointer *before = find_pointer(captured, pointer);
    if (!before) {
        VEC_PUSH(NULL, captured->pointers, seen);
        return;
    }
    object *kept = &before->region.object;
    before->below_bytes = MAX(before->below_bytes, seen.below_bytes);
    if (kept->base != seen.region.object.base)
        kept->base = 0;
    else if (kept->size_bytes < seen.region.object.size_bytes)
        *kept = seen.region.object;
}

void captured_regions_note(const launch_request *request)
{
    LOCKED;
    arena *mem = regions_exist() ? arena_create() : NULL;
    uint64_t hash = 0, word;
    str arguments = mem ? read_arguments(context_current(), request, mem, &hash) : (str){0};
    for (size_t at = 0; at + sizeof word <= arguments.length; at += sizeof word) {
        memcpy(&word, arguments.at + at, sizeof word);
        if (!graphs_own_memory_at(word))
            continue;
        if (!intmap_get(&records, hash))
            intmap_put(&records, hash, heap_alloc(sizeof(captured_regions)));
        note_pointer(intmap_get(&records, hash), word);
    }
    if (mem)
        arena_destroy(mem);
}

const captured_regions *captured_regions_of(const context *c, const launch_request *request)
{
    if (!records.count)
        return NULL;
    arena *mem = arena_create();
    uint64_t hash = 0;
    bool has_arguments = read_arguments(c, request, mem, &hash).length;
    arena_destroy(mem);
    return has_arguments ? intmap_get(&records, hash) : NULL;
}

pointed_region captured_region_of_pointer(const captured_regions *captured, uint64_t pointer)
{
    captured_pointer *p = captured ? find_pointer(captured, pointer) : NULL;
    if (!p || !p->region.object.base)
        return (pointed_region){0};
    return (pointed_region){&p->region.object, region_show(&p->region), p->below_bytes};
}
