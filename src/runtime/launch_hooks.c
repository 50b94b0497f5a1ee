/* The three ways to launch a kernel. */
#include "runtime/allocate.h"
#include "runtime/launch.h"
#include "runtime/order.h"
#include "runtime/range_table.h"

typedef struct launch_call {
    launch_request request;
    CUstream stream;
    const CUlaunchConfig *config;
    CUresult (*submit)(const struct launch_call *call, void *function, void **parameters,
                       void **extra);
} launch_call;

/* All that must happen before the work is queued. Proved launches take no backtrace. */
static context *prepare(const launch_call *call, launch_decision *decision)
{
    shim_lock();
    context *c = context_current();
    launch_decide(c, &call->request, decision);
    order_note_launch(call->stream, decision->kernel);
    if (decision->twin || decision->needs_use_check) {
        shim_unlock();
        const host_stack *stack = stack_capture();
        shim_lock();
        if (decision->needs_use_check)
            launch_check_uses(decision, &call->request, call->stream, stack);
        if (decision->twin)
            launch_set_origin(decision, stack);
    }
    if (decision->twin && decision->needs_ranges && range_table_send(c) != CUDA_SUCCESS) {
        decision->twin = NULL;
        decision->route = ROUTE_GUARDED;
    }
    shim_unlock();
    return c;
}

/* A graph keeps the program's own function and arguments, and is judged at each replay. */
static CUresult launch(const launch_call *call)
{
    const launch_request *request = &call->request;
    if (stream_is_capturing(call->stream))
        return call->submit(call, request->handle, request->parameters, request->extra);
    launch_decision decision;
    context *c = prepare(call, &decision);
    CUresult refusal =
        decision.twin ? call->submit(call, decision.twin, decision.parameters, NULL) : CUDA_SUCCESS;
    CUresult result = CUDA_SUCCESS;
    if (!decision.twin || refusal)
        result = decision.parameters
                     ? call->submit(call, request->handle, decision.parameters, NULL)
                     : call->submit(call, request->handle, request->parameters, request->extra);
    if (result == CUDA_SUCCESS) {
        if (refusal)
            channel_send_note("the kernel %s ran unchecked: its checked copy did not start (%s)",
                              decision.kernel->name, driver_error_name(refusal));
        shim_lock();
        launch_count(c, decision.kernel, refusal ? ROUTE_GUARDED : decision.route);
        shim_unlock();
    }
    launch_decision_free(&decision);
    return result;
}

static CUresult submit_plain(const launch_call *call, void *function, void **parameters,
                             void **extra)
{
    const uint32_t *grid = call->request.grid, *shape = call->request.block;
    if (call->request.is_cooperative)
        return DRIVER(cuLaunchCooperativeKernel)(function, grid[0], grid[1], grid[2], shape[0],
                                                 shape[1], shape[2], call->request.shared_bytes,
                                                 call->stream, parameters);
    return DRIVER(cuLaunchKernel)(function, grid[0], grid[1], grid[2], shape[0], shape[1], shape[2],
                                  call->request.shared_bytes, call->stream, parameters, extra);
}

static CUresult submit_configured(const launch_call *call, void *function, void **parameters,
                                  void **extra)
{
    CUlaunchConfig config = *call->config;
    config.hStream = call->stream;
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
    return launch(&(launch_call){request, explicit_stream(stream, per_thread), NULL, submit_plain});
}

STREAM_HOOK(cuLaunchCooperativeKernel, _ptsz,
            (CUfunction f, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
             unsigned bz, unsigned shared_bytes, CUstream stream, void **parameters),
            f, gx, gy, gz, bx, by, bz, shared_bytes, stream, parameters)
{
    (void)real;
    launch_request request = {f, {gx, gy, gz}, {bx, by, bz}, shared_bytes, true, parameters};
    return launch(&(launch_call){request, explicit_stream(stream, per_thread), NULL, submit_plain});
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
    for (unsigned i = 0; c->attrs && i < c->numAttrs; i++)
        if (c->attrs[i].id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
            request.is_cooperative = c->attrs[i].value.cooperative;
    return launch(
        &(launch_call){request, explicit_stream(c->hStream, per_thread), c, submit_configured});
}
