/* The three ways to launch a kernel. */
#include "runtime/code/twin.h"
#include "runtime/core/unknown.h"
#include "runtime/guarded/canaries.h"
#include "runtime/guarded/recent.h"
#include "runtime/host/order.h"
#include "runtime/launch/launch.h"
#include "runtime/libraries/libraries.h"
#include "runtime/pools/captured_regions.h"

typedef struct launch_call {
    launch_state launch;
    const CUlaunchConfig *config;
    CUresult (*submit)(const struct launch_call *call, void *function, void **parameters,
                       void **extra);
    const kernel *borrower; /* see variables_lend; or NULL */
} launch_call;

static size_t attribute_count(const launch_call *call)
{
    return call->config && call->config->attrs ? call->config->numAttrs : 0;
}

/* Returns whether all are known. A launch can record an event, which then stands for any work. */
static bool review_attributes(const launch_call *call)
{
    bool are_known = true;
    for (size_t i = 0; i < attribute_count(call); i++) {
        const CUlaunchAttribute *a = &call->config->attrs[i];
        are_known &= launch_attribute_is_known(a->id);
        if (a->id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT)
            order_forget_event(a->value.programmaticEvent.event);
        else if (a->id == CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT)
            order_forget_event(a->value.launchCompletionEvent.event);
    }
    return are_known;
}

static CUresult submit_as_given(const launch_call *call)
{
    const launch_request *request = &call->launch.request;
    return call->submit(call, request->handle, request->parameters, request->extra);
}

static CUresult submit_original(launch_call *call)
{
    const launch_state *l = &call->launch;
    if (kernel_needs_loan(l->kernel)) {
        LOCKED;
        variables_lend(call->borrower = l->kernel, l->context, l->stream);
    }
    return submit_as_given(call);
}

static CUresult submit_twin(launch_call *call)
{
    launch_state *l = &call->launch;
    CUresult refusal = call->submit(call, l->twin, l->parameters, NULL);
    if (refusal == CUDA_SUCCESS)
        return refusal;
    shim_lock();
    launch_note_if_unchecked(l, l->route = ROUTE_GUARDED);
    canaries_fill(l->context, l->stream);
    if (has_added_tools())
        added_tools_prepare(l, l->route);
    shim_unlock();
    CUresult result = submit_original(call);
    if (result == CUDA_SUCCESS)
        channel_send_note("the kernel %s ran unchecked: its checked copy did not start (%s)",
                          l->kernel->name, driver_error_name(refusal));
    return result;
}

/* A graph keeps the program's own function and arguments, and is judged at each replay. */
static CUresult capture(const launch_call *call)
{
    for (size_t i = 0; i < attribute_count(call); i++)
        unknown_check_node_attribute(call->config->attrs[i].id);
    if (call->launch.is_of_library)
        library_note_capture(&call->launch.request);
    captured_regions_note(&call->launch.request);
    return submit_as_given(call);
}

static CUresult run(launch_call *call)
{
    launch_state *l = &call->launch;
    IN_CONTEXT_OF(l->stream);
    l->is_of_library = library_call_covers_launch();
    if (stream_is_capturing(l->stream))
        return capture(call);
    shim_lock();
    HELD context *c = l->context = context_hold(context_current());
    l->has_unknown_attribute = !review_attributes(call);
    added_tools_begin();
    launch_decide(l);
    l->route = launch_prepare(l);
    if (l->unchecked_number)
        canaries_fill(c, l->stream);
    shim_unlock();
    CUresult result = l->twin ? submit_twin(call) : submit_original(call);
    shim_lock();
    if (result == CUDA_SUCCESS)
        launch_count(c, l->kernel, l->route);
    else if (l->unchecked_number)
        recent_withdraw(c, l->unchecked_number);
    added_tools_end(l->stream, result);
    shim_unlock();
    launch_free_parameters(l);
    return launch_finish(c, l->stream, call->borrower, result);
}

static uint32_t shared_bytes_for(const launch_call *call, const void *function)
{
    const launch_state *l = &call->launch;
    return l->twin && function == l->twin ? l->shared_bytes : l->request.shared_bytes;
}

static CUresult submit_plain(const launch_call *call, void *function, void **parameters,
                             void **extra)
{
    const launch_request *r = &call->launch.request;
    const uint32_t *grid = r->grid, *shape = r->block;
    uint32_t shared_bytes = shared_bytes_for(call, function);
    if (r->is_cooperative)
        return DRIVER(cuLaunchCooperativeKernel)(function, grid[0], grid[1], grid[2], shape[0],
                                                 shape[1], shape[2], shared_bytes,
                                                 call->launch.stream, parameters);
    return DRIVER(cuLaunchKernel)(function, grid[0], grid[1], grid[2], shape[0], shape[1], shape[2],
                                  shared_bytes, call->launch.stream, parameters, extra);
}

static CUresult submit_configured(const launch_call *call, void *function, void **parameters,
                                  void **extra)
{
    CUlaunchConfig config = *call->config;
    config.hStream = call->launch.stream;
    config.sharedMemBytes = shared_bytes_for(call, function);
    return DRIVER(cuLaunchKernelEx)(&config, function, parameters, extra);
}

STREAM_HOOK(cuLaunchKernel, _ptsz,
            (CUfunction f, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
             unsigned bz, unsigned shared_bytes, CUstream stream, void **parameters, void **extra),
            f, gx, gy, gz, bx, by, bz, shared_bytes, stream, parameters, extra)
{
    (void)real;
    launch_request request = {f,     {gx, gy, gz}, {bx, by, bz}, shared_bytes,
                              false, parameters,   extra};
    return run(&(launch_call){.launch = {request, .stream = explicit_stream(stream, per_thread)},
                              .submit = submit_plain});
}

STREAM_HOOK(cuLaunchCooperativeKernel, _ptsz,
            (CUfunction f, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
             unsigned bz, unsigned shared_bytes, CUstream stream, void **parameters),
            f, gx, gy, gz, bx, by, bz, shared_bytes, stream, parameters)
{
    (void)real;
    launch_request request = {f, {gx, gy, gz}, {bx, by, bz}, shared_bytes, true, parameters};
    return run(&(launch_call){.launch = {request, .stream = explicit_stream(stream, per_thread)},
                              .submit = submit_plain});
}

STREAM_HOOK(cuLaunchKernelEx, _ptsz,
            (const CUlaunchConfig *c, CUfunction f, void **parameters, void **extra), c, f,
            parameters, extra)
{
    if (!c)
        return real(c, f, parameters, extra);
    launch_request request = {f,
                              {c->gridDimX, c->gridDimY, c->gridDimZ},
                              {c->blockDimX, c->blockDimY, c->blockDimZ},
                              c->sharedMemBytes,
                              false,
                              parameters,
                              extra};
    for (unsigned i = 0; c->attrs && i < c->numAttrs; i++) {
        if (c->attrs[i].id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
            request.is_cooperative = c->attrs[i].value.cooperative;
        request.has_clusters |= c->attrs[i].id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
    }
    return run(
        &(launch_call){.launch = {request, .stream = explicit_stream(c->hStream, per_thread)},
                       .config = c,
                       .submit = submit_configured});
}
