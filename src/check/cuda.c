/* Models of the CUDA runtime on the host. A launch with a shape that no device accepts does
 * nothing. */
#include "check/machine.h"

enum { PITCH_ALIGNMENT_BYTES = 512, SOME_ERROR = 2 };

/* Without a suffix such as _ptds. */
static const char *api_name(machine *m, const call *c)
{
    size_t length = strcspn(c->name, "_");
    return arena_strndup(m->mem, c->name, length);
}

/* A call that fails still has its effect. In a loop none fails, which keeps the loop countable. */
static term *status_of(machine *m, const call *c)
{
    if (m->loops || m->launch || !LLVMGetFirstUse(c->instruction))
        return term_const(0);
    term *failed = term_var(SYM_CHOICE, (range){0, 1}, api_name(m, c));
    failed->symbol->is_failure = true;
    return term_scale(term_flag(term_nonzero(failed)), SOME_ERROR);
}

static void allocate_into(machine *m, const call *c, term *size)
{
    object *o = object_create(m, (object_kind)c->variant, size, content_uninitialised());
    o->name = name_of_destination(m, LLVMGetOperand(c->instruction, 0));
    if (c->arg[0]->op == T_ADDRESS)
        o->name_depth = c->arg[0]->object->name_depth;
    memory_store(m, c->arg[0], sizeof(void *), o->address);
}

static term *run_malloc(machine *m, const call *c)
{
    allocate_into(m, c, call_unsigned(c, 1));
    return status_of(m, c);
}

static term *run_malloc_pitch(machine *m, const call *c)
{
    term *padded = term_plus(call_unsigned(c, 2), PITCH_ALIGNMENT_BYTES - 1);
    term *pitch = term_scale(term_floor_div(padded, PITCH_ALIGNMENT_BYTES), PITCH_ALIGNMENT_BYTES);
    memory_store(m, c->arg[1], sizeof(size_t), pitch);
    allocate_into(m, c, term_mul(pitch, call_unsigned(c, 3)));
    return term_const(0);
}

static term *run_free(machine *m, const call *c)
{
    memory_free(m, c->arg[0], api_name(m, c), (unsigned)c->variant);
    return term_const(0);
}

static term *run_alias(machine *m, const call *c)
{
    memory_store(m, c->arg[0], sizeof(void *), c->arg[1]);
    return term_const(0);
}

static term *run_host_register(machine *m, const call *c)
{
    targets all = pointer_targets(c->arg[0], m->now.path);
    VEC_EACH (t, all) {
        if (!t->object || !t->object->on_host || t->object->is_registered)
            continue;
        t->object->is_registered = true;
        VEC_PUSH(m->mem, m->device_objects, t->object);
    }
    VEC_FREE(all);
    return term_const(0);
}

static term *copy(machine *m, const call *c, term *to, term *from, term *size)
{
    require_access(m, ACCESS_WRITE, to, size, api_name(m, c));
    require_access(m, ACCESS_READ, from, size, api_name(m, c));
    memory_copy(m, to, from, size);
    return status_of(m, c);
}

static term *run_memcpy(machine *m, const call *c)
{
    return copy(m, c, c->arg[0], c->arg[1], call_unsigned(c, 2));
}

static term *run_memcpy_peer(machine *m, const call *c)
{
    return copy(m, c, c->arg[0], c->arg[2], call_unsigned(c, 4));
}

/* The variant is the position of the symbol. */
static term *run_memcpy_symbol(machine *m, const call *c)
{
    term *ends[] = {c->arg[0], c->arg[1]};
    ends[c->variant] = term_add(ends[c->variant], c->arg[3]);
    return copy(m, c, ends[0], ends[1], call_unsigned(c, 2));
}

static term *run_memset(machine *m, const call *c)
{
    term *size = call_unsigned(c, 2);
    require_access(m, ACCESS_WRITE, c->arg[0], size, api_name(m, c));
    memory_fill(m, c->arg[0], size, content_filled(c->arg[1]));
    return term_const(0);
}

/* Rows of a pointer at `at`, with the pitch after it; the width is at `width_at`, then the height.
 */
static void touch_rows(machine *m, const call *c, access_kind access, size_t at, size_t width_at)
{
    term *width = call_unsigned(c, width_at), *height = call_unsigned(c, width_at + 1);
    term *span = term_add(term_mul(term_plus(height, -1), call_unsigned(c, at + 1)), width);
    term *zero = term_const(0), *has_rows = term_lt(zero, height);
    term *size = term_ite(term_and(has_rows, term_lt(zero, width)), span, zero);
    require_access(m, access, c->arg[at], size, api_name(m, c));
    if (access == ACCESS_WRITE)
        memory_fill(m, c->arg[at], size, content_opaque("memory that a 2-D copy or fill wrote"));
}

static term *run_memcpy_2d(machine *m, const call *c)
{
    touch_rows(m, c, ACCESS_WRITE, 0, 4);
    touch_rows(m, c, ACCESS_READ, 2, 4);
    return term_const(0);
}

static term *run_memset_2d(machine *m, const call *c)
{
    touch_rows(m, c, ACCESS_WRITE, 0, 3);
    return term_const(0);
}

static term *run_push_configuration(machine *m, const call *c)
{
    configuration shape = {{c->arg[0], c->arg[1], c->arg[2], c->arg[3]}, call_unsigned(c, 4)};
    VEC_PUSH(m->mem, m->configurations, arena_copy(m->mem, &shape, sizeof shape));
    return term_const(0);
}

static term *run_pop_configuration(machine *m, const call *c)
{
    if (!m->configurations.count)
        return call_unknown(m, c);
    /* A launch through a pointer pops once for each kernel that it may be. */
    const configuration *shape = VEC_LAST(m->configurations);
    m->configurations.count -= m->configurations.count > 1;
    for (size_t i = 0; i < 2; i++) {
        memory_store(m, c->arg[i], 8, shape->packed[2 * i]);
        memory_store(m, term_plus(c->arg[i], 8), 4, shape->packed[2 * i + 1]);
    }
    memory_store(m, c->arg[2], sizeof(size_t), shape->shared_bytes);
    return term_const(0);
}

static term *run_launch_kernel(machine *m, const call *c)
{
    configuration shape = {{c->arg[1], c->arg[2], c->arg[3], c->arg[4]}, call_unsigned(c, 6)};
    run_launch(m, c->arg[0], shape, c->arg[5]);
    return term_const(0);
}

/* cudaLaunchConfig_t starts with the grid, the block and the size of dynamic shared memory. */
static term *run_launch_kernel_ex(machine *m, const call *c)
{
    configuration shape;
    for (size_t i = 0; i < 4; i++)
        shape.packed[i] =
            memory_load(m, term_plus(c->arg[0], i / 2 * 12 + i % 2 * 8), i % 2 ? 4 : 8);
    shape.shared_bytes = term_wrap(memory_load(m, term_plus(c->arg[0], 24), 8), 64, false);
    run_launch(m, c->arg[1], shape, c->arg[2]);
    return term_const(0);
}

static term *run_unmodelled_access(machine *m, const call *c)
{
    require_unknown(m, arena_printf(m->mem, "%s, which is not modelled", c->name));
    call_unknown(m, c);
    return term_const(0);
}

/* Such functions hand back a handle or a number through their first argument, if at all. */
static term *run_query(machine *m, const call *c)
{
    call first = *c;
    first.count = MIN(c->count, (size_t)c->variant);
    call_unknown(m, &first);
    return type_bits(LLVMTypeOf(c->instruction)) == 32 ? term_const(0) : NULL;
}

static term *run_library(machine *m, const call *c)
{
    call_unknown(m, c);
    return type_bits(LLVMTypeOf(c->instruction)) == 32 ? term_const(0) : NULL;
}

/* What is true of every supported device, by its name in cudaDeviceProp and its cudaDeviceAttr. */
static const struct {
    const char *field;
    int attribute;
    range values;
} properties[] = {
    {"maxThreadsPerBlock", 1, {1024, 1024}},
    {"sharedMemPerBlock", 8, {49152, 49152}},
    {"warpSize", 10, {32, 32}},
    {"multiProcessorCount", 16, {1, 256}},
    {"maxThreadsPerMultiProcessor", 39, {1024, 2048}},
};

static term *property_value(machine *m, size_t index)
{
    range values = properties[index].values;
    term *value = intmap_get(&m->properties, index + 1);
    if (!value) {
        value = values.lo == values.hi ? term_const(values.lo)
                                       : term_var(SYM_INPUT, values, "the device");
        /* The same in every iteration of the loop that first asks for it. */
        value->newest = 0;
        value->name = term_is_const(value) ? NULL : properties[index].field;
        intmap_put(&m->properties, index + 1, value);
    }
    return value;
}

term *device_property(machine *m, LLVMValueRef pointer)
{
    const char *field = ir_field_name(m->mem, pointer);
    const char *record = field ? LLVMGetStructName(LLVMGetGEPSourceElementType(pointer)) : NULL;
    for (size_t i = 0; record && i < COUNT_OF(properties); i++)
        if (text_starts_with(record, "struct.cudaDeviceProp") &&
            text_is(field, properties[i].field))
            return property_value(m, i);
    return NULL;
}

static term *run_get_attribute(machine *m, const call *c)
{
    call_unknown(m, c);
    for (size_t i = 0; i < COUNT_OF(properties); i++)
        if (term_is(c->arg[1], properties[i].attribute))
            memory_store(m, c->arg[0], sizeof(int), property_value(m, i));
    return term_const(0);
}

#define DEVICE_KINDS (1 << OBJECT_DEVICE | 1 << OBJECT_MANAGED)

const model cuda_models[] = {
    {"cudaMalloc", run_malloc, 2, OBJECT_DEVICE},
    {"cudaMallocAsync", run_malloc, 2, OBJECT_DEVICE},
    {"cudaMallocFromPoolAsync", run_malloc, 2, OBJECT_DEVICE},
    {"cudaMallocManaged", run_malloc, 2, OBJECT_MANAGED},
    {"cudaMallocHost", run_malloc, 2, OBJECT_PINNED},
    {"cudaHostAlloc", run_malloc, 2, OBJECT_PINNED},
    {"cudaMallocPitch", run_malloc_pitch, 4, OBJECT_DEVICE},
    {"cudaFree", run_free, 1, DEVICE_KINDS},
    {"cudaFreeAsync", run_free, 1, DEVICE_KINDS},
    {"cudaFreeHost", run_free, 1, 1 << OBJECT_PINNED},
    {"cudaHostGetDevicePointer", run_alias, 2},
    {"cudaGetSymbolAddress", run_alias, 2},
    {"cudaMemcpy", run_memcpy, 3},
    {"cudaMemcpyAsync", run_memcpy, 3},
    {"cudaMemcpyPeer", run_memcpy_peer, 5},
    {"cudaMemcpyPeerAsync", run_memcpy_peer, 5},
    {"cudaMemcpyToSymbol", run_memcpy_symbol, 4, 0},
    {"cudaMemcpyToSymbolAsync", run_memcpy_symbol, 4, 0},
    {"cudaMemcpyFromSymbol", run_memcpy_symbol, 4, 1},
    {"cudaMemcpyFromSymbolAsync", run_memcpy_symbol, 4, 1},
    {"cudaMemcpy2D", run_memcpy_2d, 6},
    {"cudaMemcpy2DAsync", run_memcpy_2d, 6},
    {"cudaMemset", run_memset, 3},
    {"cudaMemsetAsync", run_memset, 3},
    {"cudaMemset2D", run_memset_2d, 5},
    {"cudaMemset2DAsync", run_memset_2d, 5},
    {"__cudaPushCallConfiguration", run_push_configuration, 5},
    {"__cudaPopCallConfiguration", run_pop_configuration, 3},
    {"cudaLaunchKernel", run_launch_kernel, 7},
    {"cudaLaunchCooperativeKernel", run_launch_kernel, 7},
    {"cudaLaunchKernelExC", run_launch_kernel_ex, 3},
    {"cudaMemcpy*", run_unmodelled_access},
    {"cudaMemset*", run_unmodelled_access},
    {"cudaGraphAddKernelNode*", run_unmodelled_access},
    {"cudaGraphAddMem*", run_unmodelled_access},
    {"cuLaunch*", run_unmodelled_access},
    {"cuMemcpy*", run_unmodelled_access},
    {"cuMemset*", run_unmodelled_access},
    {"cudaGetLastError", status_of},
    {"cudaDeviceSynchronize", status_of},
    {"cudaStreamSynchronize", status_of},
    {"cudaMemPrefetchAsync", call_succeed},
    {"cudaMemAdvise", call_succeed},
    {"cudaHostRegister", run_host_register, 1},
    {"cudaHostUnregister", call_succeed},
    {"cudaStreamAttachMemAsync", call_succeed},
    {"cudaDeviceGetAttribute", run_get_attribute, 2},
    {"cudaEvent*", run_query, 0, 1},
    {"cudaFunc*", run_query, 0, 1},
    {"cuda*", run_library},
    {"cublas*", run_library},
    {"curand*", run_library},
    {"cufft*", run_library},
    {"cusparse*", run_library},
    {NULL},
};
