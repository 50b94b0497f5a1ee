/* Models of the calls of the CUDA runtime and driver that allocate, register and free memory.
 * Roles: p a pointer, o where one is handed back, n bytes, q a stream. */
#include "check/run/models/models.h"

#include <driver_types.h>
#include <stddef.h>

enum { PITCH_ALIGNMENT_BYTES = 512 };
enum { DEVICE_KINDS = 1 << OBJECT_DEVICE | 1 << OBJECT_MANAGED, PINNED_KINDS = 1 << OBJECT_PINNED };

/* Without a suffix such as _ptds. */
const char *api_name(machine *m, const call *c)
{
    size_t length = strcspn(c->name, "_");
    return arena_strndup(m->mem, c->name, length);
}

/* A call that fails still has its effect. In a loop none fails, which keeps the loop countable. */
term *api_status(machine *m, const call *c)
{
    if (m->loops || m->launch || !LLVMGetFirstUse(c->instruction))
        return term_const(0);
    term *failed = term_var(SYM_CHOICE, (range){0, 1}, api_name(m, c));
    failed->symbol->is_failure = true;
    failed->flags |= HAS_FAILURE;
    return term_scale(term_flag(term_nonzero(failed)), cudaErrorMemoryAllocation);
}

static term *current_device(machine *m)
{
    return term_wrap(memory_load(m, m->current_device, sizeof(int)), 32, true);
}

static object *allocate_into(machine *m, const call *c, term *size)
{
    object *o = object_create(m, (object_kind)c->variant, size, content_uninitialised());
    o->name = name_of_destination(m, LLVMGetOperand(c->instruction, 0));
    o->device = current_device(m);
    if (c->arg[0]->op == T_ADDRESS)
        o->name_depth = c->arg[0]->object->name_depth;
    memory_store(m, c->arg[0], sizeof(void *), o->address);
    return o;
}

static term *run_malloc(machine *m, const call *c)
{
    allocate_into(m, c, call_role(c, 'n'));
    return api_status(m, c);
}

static void set_freed(machine *m, object *o, term *freed)
{
    slot s = memory_get(m->now.memory, o);
    s.freed = freed;
    m->now.memory = memory_put(m->now.memory, s);
}

static void bring_to_life(machine *m, const work *w)
{
    set_freed(m, w->value[0]->object, term_const(0));
}

/* A graph's allocation has its address at once, and lives from each launch on. */
static void allocate_in_graph(machine *m, const call *c, object *o)
{
    memory_maybe_release(m, o, "memory that a graph has yet to allocate");
    work_submit(m, c, (work){bring_to_life, .value = &o->address, .count = 1});
}

static term *run_malloc_async(machine *m, const call *c)
{
    object *o = allocate_into(m, c, call_role(c, 'n'));
    o->device = NULL; /* pools outlive a reset */
    if (!term_is(memory_load(m, m->capture, sizeof(void *)), 0))
        allocate_in_graph(m, c, o);
    return api_status(m, c);
}

static term *pitch_for(term *width)
{
    term *padded = term_plus(width, PITCH_ALIGNMENT_BYTES - 1);
    return term_scale(term_floor_div(padded, PITCH_ALIGNMENT_BYTES), PITCH_ALIGNMENT_BYTES);
}

static term *run_malloc_pitch(machine *m, const call *c)
{
    term *pitch = pitch_for(call_role(c, 'w'));
    memory_store(m, call_role(c, 'P'), sizeof(size_t), pitch);
    allocate_into(m, c, term_mul(pitch, call_role(c, 'h')));
    return term_const(0);
}

static term *run_malloc_3d(machine *m, const call *c)
{
    term *extent = call_role(c, 'e'), *out = call_role(c, 'o');
    term *width = load_size(m, extent, offsetof(struct cudaExtent, width));
    term *height = load_size(m, extent, offsetof(struct cudaExtent, height));
    term *depth = load_size(m, extent, offsetof(struct cudaExtent, depth));
    term *after_pointer[] = {pitch_for(width), width, height};
    allocate_into(m, c, term_mul(term_mul(after_pointer[0], height), depth));
    for (size_t i = 0; i < COUNT_OF(after_pointer); i++)
        memory_store(m, term_plus(out, (i + 1) * sizeof(size_t)), sizeof(size_t), after_pointer[i]);
    return term_const(0);
}

/* Roles: f the format; the extent e, or the width w and the height h. A size of 0 stands for 1. */
static term *run_malloc_array(machine *m, const call *c)
{
    term *bits = term_const(0), *one = term_const(1), *extent = call_role(c, 'e');
    for (size_t channel = 0; channel < 4; channel++)
        bits = term_add(bits, load_unsigned(m, call_role(c, 'f'), channel * sizeof(int)));
    term *sizes[] = {call_role(c, 'w'), call_role(c, 'h'), one};
    for (size_t i = 0; extent && i < COUNT_OF(sizes); i++)
        sizes[i] = load_size(m, extent, i * sizeof(size_t));
    array_shape shape = {.element_bytes = term_floor_div(bits, 8)};
    shape.row_bytes = term_mul(sizes[0], shape.element_bytes);
    shape.rows_per_slice = term_max(sizes[1], one);
    term *rows = term_mul(shape.rows_per_slice, term_max(sizes[2], one));
    object *o = allocate_into(m, c, term_mul(shape.row_bytes, rows));
    o->array = arena_copy(m->mem, &shape, sizeof shape);
    return term_const(0);
}

/* The driver's record is the same. */
static term *run_allocation_node(machine *m, const call *c)
{
    typedef struct cudaMemAllocNodeParams params;
    term *record = call_role(c, 'r'), *size = load_size(m, record, offsetof(params, bytesize));
    object *o = object_create(m, OBJECT_DEVICE, size, content_uninitialised());
    memory_store(m, term_plus(record, offsetof(params, dptr)), sizeof(void *), o->address);
    allocate_in_graph(m, c, o);
    return term_const(0);
}

void maybe_free_device_memory(machine *m, const char *why)
{
    VEC_EACH (o, m->device_objects)
        if ((DEVICE_KINDS | PINNED_KINDS) & 1 << (*o)->kind)
            memory_maybe_release(m, *o, why);
}

/* A buffer that only plain variables ever held has not been lost track of. */
void allow_for_unknown_free(machine *m)
{
    VEC_EACH (o, m->device_objects)
        if ((DEVICE_KINDS | PINNED_KINDS) & 1 << (*o)->kind && (*o)->is_in_collection)
            memory_maybe_release(m, *o, "a free of a pointer that is not known");
}

static void free_memory(machine *m, const work *w)
{
    term *pointer = w->value[0];
    memory_free(m, pointer, w->name, (unsigned)w->value[1]->value);
    if (!(pointer->flags & HAS_POINTER) && pointer->flags & HAS_OPAQUE && !m->probing) {
        m->unknown_frees++;
        allow_for_unknown_free(m);
    }
}

/* The variant has a bit for each kind of object that it frees. */
static term *run_free(machine *m, const call *c)
{
    term *values[] = {call_role(c, 'p'), term_const(c->variant)};
    size_t nodes = m->graph_nodes;
    work_submit(m, c, (work){free_memory, .value = values, .count = COUNT_OF(values)});
    m->graphs_free |= m->graph_nodes != nodes;
    return term_const(0);
}

static void unregister(machine *m, const object *o)
{
    if (o->registration)
        memory_store(m, term_plus(o->registration->address, 8), 8, term_const(0));
}

/* Frees what was allocated on the device, and its variables start afresh. */
static term *run_reset(machine *m, const call *c)
{
    (void)c;
    term *device = current_device(m);
    VEC_EACH (each, m->device_objects) {
        object *o = *each;
        slot s = memory_get(m->now.memory, o);
        if (o->device) {
            memory_release(m, o, term_eq(o->device, device));
        } else if (o->kind == OBJECT_GLOBAL || o->kind == OBJECT_CONSTANT) {
            s.content = o->on_host ? s.content : o->initial;
            m->now.memory = memory_put(m->now.memory, s);
        }
        unregister(m, o);
    }
    return term_const(0);
}

/* Which context owns an allocation, and who else holds that context, is not followed. */
static term *run_end_context(machine *m, const call *c)
{
    maybe_free_device_memory(m, arena_printf(m->mem, "memory that %s may free", api_name(m, c)));
    return term_const(0);
}

static term *run_set_device(machine *m, const call *c)
{
    memory_store(m, m->current_device, sizeof(int), c->arg[0]);
    return term_const(0);
}

static term *run_get_device(machine *m, const call *c)
{
    memory_store(m, c->arg[0], sizeof(int), current_device(m));
    return term_const(0);
}

static term *run_alias(machine *m, const call *c)
{
    memory_store(m, call_role(c, 'o'), sizeof(void *), call_role(c, 'p'));
    return term_const(0);
}

static term *size_of_target(void *context, const target *t)
{
    (void)context;
    return t->object && t->object->size
               ? t->object->size
               : term_opaque(range_of_type(64, false), "the size of an unknown buffer", NULL);
}

static term *base_of_target(void *context, const target *t)
{
    (void)context;
    return t->object ? t->object->address
                     : term_opaque(range_of_type(64, false), "an unknown buffer", NULL);
}

/* N receives the size of the object, and o its base. */
static term *run_get_extent(machine *m, const call *c)
{
    term *pointer = call_role(c, 'p'), *base = call_role(c, 'o');
    memory_store(m, call_role(c, 'N'), sizeof(size_t),
                 pointer_over_targets(pointer, m->now.path, size_of_target, NULL));
    if (base)
        memory_store(m, base, sizeof(void *),
                     pointer_over_targets(pointer, m->now.path, base_of_target, NULL));
    return term_const(0);
}

/* An object's registration holds the start and the end of its latest registered range. */
static term *run_host_register(machine *m, const call *c)
{
    term *size = call_role(c, 'n');
    if (size)
        require_access(m, ACCESS_READ, c->arg[0], size, api_name(m, c));
    targets all = pointer_targets(c->arg[0], m->now.path);
    VEC_EACH (t, all) {
        object *o = t->object;
        branch b;
        if (!o || !o->on_host)
            continue;
        if (!o->registration) {
            o->registration = handle_create(m)->object;
            VEC_PUSH(m->mem, m->device_objects, o);
        }
        if (!branch_enter(m, t->guard, &b))
            continue;
        memory_store(m, o->registration->address, 8, t->offset);
        memory_store(m, term_plus(o->registration->address, 8), 8,
                     size ? term_add(t->offset, size) : term_const(0));
        branch_leave(m, &b);
    }
    VEC_FREE(all);
    return term_const(0);
}

term *is_registered(machine *m, const target *t, term *size)
{
    const object *held = t->object->registration;
    if (!held)
        return term_bool(false);
    term *start = memory_load(m, held->address, 8);
    term *end = memory_load(m, term_plus(held->address, 8), 8);
    if (term_is(start, 0) && end == t->object->size)
        return term_bool(true); /* whatever is left out is out of bounds */
    term *starts_inside = term_ge(t->offset, start);
    return term_and(starts_inside, term_ge(end, term_add(t->offset, size)));
}

/* It touches no byte, but fails unless the range is allocated. */
static term *run_advice(machine *m, const call *c)
{
    require_access(m, ACCESS_READ, call_role(c, 'p'), call_role(c, 'n'), api_name(m, c));
    return term_const(0);
}

const model memory_models[] = {
    {"cudaMalloc", run_malloc, .variant = OBJECT_DEVICE, "on"},
    {"cuMemAlloc", run_malloc, .variant = OBJECT_DEVICE, "on"},
    {"cudaMallocManaged", run_malloc, .variant = OBJECT_MANAGED, "on"},
    {"cuMemAllocManaged", run_malloc, .variant = OBJECT_MANAGED, "on"},
    {"cudaMallocHost", run_malloc, .variant = OBJECT_PINNED, "on"},
    {"cudaHostAlloc", run_malloc, .variant = OBJECT_PINNED, "on"},
    {"cuMemAllocHost", run_malloc, .variant = OBJECT_PINNED, "on"},
    {"cuMemHostAlloc", run_malloc, .variant = OBJECT_PINNED, "on"},
    {"cudaMallocAsync", run_malloc_async, .variant = OBJECT_DEVICE, "onq"},
    {"cuMemAllocAsync", run_malloc_async, .variant = OBJECT_DEVICE, "onq"},
    {"cudaMallocFromPoolAsync", run_malloc_async, .variant = OBJECT_DEVICE, "on-q"},
    {"cuMemAllocFromPoolAsync", run_malloc_async, .variant = OBJECT_DEVICE, "on-q"},
    {"cudaMallocPitch", run_malloc_pitch, .variant = OBJECT_DEVICE, "oPwh"},
    {"cuMemAllocPitch", run_malloc_pitch, .variant = OBJECT_DEVICE, "oPwh"},
    {"cudaMalloc3D", run_malloc_3d, .variant = OBJECT_DEVICE, "oe"},
    {"cudaMallocArray", run_malloc_array, .variant = OBJECT_DEVICE, "ofwh"},
    {"cudaMalloc3DArray", run_malloc_array, .variant = OBJECT_DEVICE, "ofe"},
    BOTH_APIS("GraphAddMemAllocNode", run_allocation_node, 0, "kg--r"),

    {"cudaFree", run_free, .variant = DEVICE_KINDS, "p"},
    {"cuMemFree", run_free, .variant = DEVICE_KINDS, "p"},
    {"cudaFreeAsync", run_free, .variant = DEVICE_KINDS, "pq"},
    {"cuMemFreeAsync", run_free, .variant = DEVICE_KINDS, "pq"},
    {"cudaFreeArray", run_free, .variant = DEVICE_KINDS, "p"},
    BOTH_APIS("GraphAddMemFreeNode", run_free, DEVICE_KINDS, "kg--p"),
    {"cudaFreeHost", run_free, .variant = PINNED_KINDS, "p"},
    {"cuMemFreeHost", run_free, .variant = PINNED_KINDS, "p"},
    {"cudaDeviceReset", run_reset},
    {"cudaThreadExit", run_reset},
    {"cuDevicePrimaryCtxReset", run_end_context},
    {"cuDevicePrimaryCtxRelease", run_end_context},
    {"cuCtxDestroy", run_end_context},
    {"cuCtxDetach", run_end_context},
    {"cudaSetDevice", run_set_device, 1},
    {"cudaGetDevice", run_get_device, 1},

    {"cudaHostRegister", run_host_register, .roles = "pn"},
    {"cuMemHostRegister", run_host_register, .roles = "pn"},
    {"cudaHostUnregister", run_host_register, .roles = "p"},
    {"cuMemHostUnregister", run_host_register, .roles = "p"},
    {"cudaHostGetDevicePointer", run_alias, .roles = "op"},
    {"cuMemHostGetDevicePointer", run_alias, .roles = "op"},
    {"cudaGetSymbolAddress", run_alias, .roles = "op"},
    {"cudaGetFuncBySymbol", run_alias, .roles = "op"},
    {"cudaGetKernel", run_alias, .roles = "op"},
    {"cudaGetSymbolSize", run_get_extent, .roles = "Np"},
    {"cuMemGetAddressRange", run_get_extent, .roles = "oNp"},
    {"cudaMemPrefetchAsync", run_advice, .roles = "pn"},
    {"cuMemPrefetchAsync", run_advice, .roles = "pn"},
    {"cudaMemAdvise", run_advice, .roles = "pn"},
    {"cuMemAdvise", run_advice, .roles = "pn"},
    {"cudaStreamAttachMemAsync", run_advice, .roles = "-pn"},
    {"cuStreamAttachMemAsync", run_advice, .roles = "-pn"},
    {NULL},
};
