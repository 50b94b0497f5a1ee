/* Models of the calls that launch a kernel or a host function. A launch with a shape that no device
 * accepts does nothing. Roles: f the function, a its arguments, r a record of the launch; for q, g,
 * k and x, see work_submit. */
#include "check/run/models/models.h"

#include <cuda.h>
#include <driver_types.h>
#include <stddef.h>

enum { SHARED_BYTES = 4, FIRST_ARGUMENT }; /* a launch's values, after its packed shape */

static void launch_kernel(machine *m, const work *w)
{
    if (!w->kernel) {
        require_unknown(m, "a launch of a kernel that is not in these files");
        forget_device_memory(m, "memory that an unknown kernel may write");
        return;
    }
    term **value = w->value;
    size_t count = w->count - FIRST_ARGUMENT;
    terms arguments = {arena_copy(m->mem, value + FIRST_ARGUMENT, count * sizeof *value), count};
    configuration shape = {{value[0], value[1], value[2], value[3]}, value[SHARED_BYTES]};
    run_kernel(m, w->kernel, shape, arguments);
}

/* A struct as it is now. Its address is as old as what it holds, so that a loop which passes the
 * same struct each time has the same launch each time. */
static term *keep_struct(machine *m, term *pointer, uint64_t size_bytes)
{
    term *size = term_const(size_bytes);
    object *kept = object_create(m, OBJECT_PARAMETER, size, content_uninitialised());
    memory_copy(m, kept->address, pointer, size);
    kept->initial = memory_get(m->now.memory, kept).content;
    if (m->loops) {
        kept->address->newest = 0;
        for (uint64_t at = 0; at < size_bytes; at += sizeof(int)) {
            term *part = content_load(kept->initial, term_const(at), sizeof(int));
            kept->address->newest = MAX(kept->address->newest, part->newest);
        }
    }
    return kept->address;
}

static term *load_argument(machine *m, LLVMValueRef kernel, term *array, unsigned index)
{
    LLVMTargetDataRef layout = routine_of(m, kernel)->layout;
    term *pointer = memory_load(m, term_plus(array, index * sizeof(void *)), sizeof(void *));
    LLVMTypeRef record = parameter_by_value(kernel, index);
    if (record)
        return keep_struct(m, pointer, LLVMABISizeOfType(layout, record));
    LLVMTypeRef type = LLVMTypeOf(LLVMGetParam(kernel, index));
    term *value = memory_load(m, pointer, LLVMStoreSizeOfType(layout, type));
    return type_bits(type) == 1 ? term_wrap(value, 1, false) : value;
}

static void submit_kernel(machine *m, const call *c, LLVMValueRef kernel, configuration shape,
                          term *array)
{
    terms values = {0};
    for (size_t i = 0; i < COUNT_OF(shape.packed); i++)
        VEC_PUSH(NULL, values, shape.packed[i]);
    VEC_PUSH(NULL, values, shape.shared_bytes);
    for (unsigned i = 0; kernel && i < LLVMCountParams(kernel); i++)
        VEC_PUSH(NULL, values, load_argument(m, kernel, array, i));
    work_submit(m, c, (work){launch_kernel, NULL, values.at, values.count, kernel});
    VEC_FREE(values);
}

static term *submit_launch(machine *m, const call *c, term *function, configuration shape,
                           term *array)
{
    targets all = pointer_targets(function, m->now.path);
    VEC_EACH (t, all) {
        LLVMValueRef stub = t->object ? t->object->function : NULL;
        LLVMValueRef kernel = stub ? program_device_twin(m->program, stub) : NULL;
        bool is_known = kernel && !m->launch && !LLVMIsDeclaration(kernel);
        branch b;
        if (branch_enter(m, t->guard, &b)) {
            submit_kernel(m, c, is_known ? kernel : NULL, shape, array);
            branch_leave(m, &b);
        }
    }
    VEC_FREE(all);
    return term_const(0);
}

/* The grid and the block as six unsigned numbers in a row. */
static configuration load_shape(machine *m, term *record, term *shared_bytes)
{
    configuration shape = {.shared_bytes = shared_bytes};
    for (size_t i = 0; i < COUNT_OF(shape.packed); i++)
        shape.packed[i] = memory_load(m, term_plus(record, i / 2 * 12 + i % 2 * 8), i % 2 ? 4 : 8);
    return shape;
}

static term *run_push_configuration(machine *m, const call *c)
{
    configuration shape = {
        {c->arg[0], c->arg[1], c->arg[2], c->arg[3]}, call_unsigned(c, 4), c->arg[5]};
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
    memory_store(m, c->arg[3], sizeof(void *), shape->stream);
    return term_const(0);
}

static term *run_launch(machine *m, const call *c)
{
    configuration shape = {{c->arg[1], c->arg[2], c->arg[3], c->arg[4]}, call_role(c, 'n')};
    return submit_launch(m, c, call_role(c, 'f'), shape, call_role(c, 'a'));
}

static term *run_driver_launch(machine *m, const call *c)
{
    configuration shape = {.shared_bytes = call_role(c, 'n')};
    for (size_t i = 0; i < 2; i++) {
        shape.packed[2 * i] = term_concat(c->arg[1 + 3 * i], 4, c->arg[2 + 3 * i]);
        shape.packed[2 * i + 1] = c->arg[3 + 3 * i];
    }
    return submit_launch(m, c, call_role(c, 'f'), shape, call_role(c, 'a'));
}

/* The variant says whether it is the driver's, which has a narrower size of shared memory. */
static term *run_launch_ex(machine *m, const call *c)
{
    term *record = call_role(c, 'r');
    term *shared_bytes = c->variant
                             ? load_unsigned(m, record, offsetof(CUlaunchConfig, sharedMemBytes))
                             : load_size(m, record, offsetof(cudaLaunchConfig_t, dynamicSmemBytes));
    call on_stream = *c;
    on_stream.stream = load_size(m, record, offsetof(cudaLaunchConfig_t, stream));
    return submit_launch(m, &on_stream, call_role(c, 'f'), load_shape(m, record, shared_bytes),
                         call_role(c, 'a'));
}

/* The driver's record starts in the same way. */
static term *run_kernel_node(machine *m, const call *c)
{
    typedef struct cudaKernelNodeParams params;
    term *record = call_role(c, 'r');
    configuration shape = load_shape(m, term_plus(record, offsetof(params, gridDim)),
                                     load_unsigned(m, record, offsetof(params, sharedMemBytes)));
    term *function = load_size(m, record, offsetof(params, func));
    return submit_launch(m, c, function, shape,
                         load_size(m, record, offsetof(params, kernelParams)));
}

void call_host_function(machine *m, const work *w)
{
    call_back(m, w->value[0], w->value + 1, w->count - 1);
}

static term *submit_host_function(machine *m, const call *c, term **values, size_t count)
{
    work_submit(m, c, (work){call_host_function, .value = values, .count = count});
    return term_const(0);
}

static term *run_host_function(machine *m, const call *c)
{
    return submit_host_function(m, c, (term *[]){call_role(c, 'f'), call_role(c, 'a')}, 2);
}

static term *run_stream_callback(machine *m, const call *c)
{
    term *values[] = {call_role(c, 'f'), call_role(c, 'q'), term_const(0), call_role(c, 'a')};
    return submit_host_function(m, c, values, COUNT_OF(values));
}

static term *run_host_node(machine *m, const call *c)
{
    term *record = call_role(c, 'r');
    term *function = load_size(m, record, offsetof(struct cudaHostNodeParams, fn));
    term *argument = load_size(m, record, offsetof(struct cudaHostNodeParams, userData));
    return submit_host_function(m, c, (term *[]){function, argument}, 2);
}

const model launch_models[] = {
    {"__cudaPushCallConfiguration", run_push_configuration, 6},
    {"__cudaPopCallConfiguration", run_pop_configuration, 4},
    {"cudaLaunchKernel", run_launch, .roles = "f----anq"},
    {"cudaLaunchCooperativeKernel", run_launch, .roles = "f----anq"},
    {"cudaLaunchKernelExC", run_launch_ex, .variant = false, "rfa"},
    {"cuLaunchKernel", run_driver_launch, .roles = "f------nqa"},
    {"cuLaunchCooperativeKernel", run_driver_launch, .roles = "f------nqa"},
    {"cuLaunchKernelEx", run_launch_ex, .variant = true, "rfa"},
    {"cudaLaunchHostFunc", run_host_function, .roles = "qfa"},
    {"cuLaunchHostFunc", run_host_function, .roles = "qfa"},
    {"cudaStreamAddCallback", run_stream_callback, .roles = "qfa"},
    {"cuStreamAddCallback", run_stream_callback, .roles = "qfa"},
    GRAPH_NODE("cudaGraph", "Kernel", "", run_kernel_node, 0, "r"),
    GRAPH_NODE("cuGraph", "Kernel", "", run_kernel_node, 0, "r"),
    GRAPH_NODE("cudaGraph", "Host", "", run_host_node, 0, "r"),
    GRAPH_NODE("cuGraph", "Host", "", run_host_node, 0, "r"),
    {NULL},
};
