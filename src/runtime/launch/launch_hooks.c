/* The three ways to launch a kernel. */
#include "runtime/code/loans.h"
#include "runtime/guarded/canaries.h"
#include "runtime/guarded/guarded.h"
#include "runtime/guarded/recent.h"
#include "runtime/memory/allocate.h"
#include "runtime/objects/range_table.h"
#include "runtime/pools/captured_regions.h"
#include "runtime/core/unknown.h"
#include "runtime/host/order.h"

typedef struct launch_call {
    launch_request request;
    CUstream stream;
    const CUlaunchConfig *config;
    CUresult (*submit)(const struct launch_call *call, void *function, void **parameters,
                       void **extra);
} launch_call;

typedef struct {
    context *context;
    launch_decision decision;
    uint64_t unchecked_number; /* 0 unless it was noted as unchecked */
} launch_state;

static void note_unchecked(const launch_call *call, launch_state *state, const host_stack *stack)
{
    unchecked_launch launch = {state->decision.kernel, state->decision.route, &call->request,
                               call->stream, stack};
    if (!state->context || !is_unchecked(launch.route))
        return;
    state->unchecked_number = guarded_note_launch(state->context, &launch);
    canaries_fill(state->context, call->stream);
}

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

/* All that must happen before the work is queued. Proved launches take no backtrace. */
static void prepare(const launch_call *call, launch_state *state)
{
    launch_decision *decision = &state->decision;
    const host_stack *stack = NULL;
    shim_lock();
    context *c = state->context = context_current();
    launch_decide(c, &call->request, decision);
    if (!review_attributes(call) || driver_use_is_unknown())
        decision->route = route_without_proof(decision->route);
    order_note_launch(call->stream, decision->kernel, &call->request);
    if (decision->twin || decision->needs_use_check ||
        (c && is_unchecked(decision->route) && guarded_wants_stack(c, decision->kernel))) {
        shim_unlock();
        stack = stack_capture();
        shim_lock();
        if (decision->needs_use_check)
            launch_check_uses(decision, &call->request, call->stream, stack);
        if (decision->twin)
            launch_set_origin(decision, stack);
    }
    /* With a stale table, a twin lets pass what it cannot find. */
    if (decision->twin && decision->needs_ranges && range_table_send(c) != CUDA_SUCCESS)
        decision->route = route_without_proof(decision->route);
    note_unchecked(call, state, stack);
    shim_unlock();
}

static CUresult submit_as_given(const launch_call *call, const launch_decision *decision)
{
    const launch_request *request = &call->request;
    return decision->parameters
               ? call->submit(call, request->handle, decision->parameters, NULL)
               : call->submit(call, request->handle, request->parameters, request->extra);
}

static CUresult submit_original(const launch_call *call, const launch_state *state)
{
    const kernel *k = state->decision.kernel;
    if (!kernel_needs_loan(k))
        return submit_as_given(call, &state->decision);
    shim_lock();
    variables_lend(k, state->context, call->stream);
    shim_unlock();
    CUresult result = submit_as_given(call, &state->decision);
    shim_lock();
    variables_take_back(k, state->context, call->stream);
    shim_unlock();
    return result;
}

static CUresult submit_twin(const launch_call *call, launch_state *state)
{
    launch_decision *decision = &state->decision;
    CUresult refusal = call->submit(call, decision->twin, decision->parameters, NULL);
    if (refusal == CUDA_SUCCESS)
        return refusal;
    decision->route = ROUTE_GUARDED;
    shim_lock();
    note_unchecked(call, state, NULL);
    shim_unlock();
    CUresult result = submit_original(call, state);
    if (result == CUDA_SUCCESS)
        channel_send_note("the kernel %s ran unchecked: its checked copy did not start (%s)",
                          decision->kernel->name, driver_error_name(refusal));
    return result;
}

/* A graph keeps the program's own function and arguments, and is judged at each replay. */
static CUresult launch(const launch_call *call)
{
    const launch_request *request = &call->request;
    IN_CONTEXT_OF(call->stream);
    if (stream_is_capturing(call->stream)) {
        for (size_t i = 0; i < attribute_count(call); i++)
            unknown_check_node_attribute(call->config->attrs[i].id);
        captured_regions_note(request);
        return call->submit(call, request->handle, request->parameters, request->extra);
    }
    launch_state state = {0};
    prepare(call, &state);
    CUresult result =
        state.decision.twin ? submit_twin(call, &state) : submit_original(call, &state);
    shim_lock();
    if (result == CUDA_SUCCESS)
        launch_count(state.context, state.decision.kernel, state.decision.route);
    else if (state.unchecked_number)
        recent_withdraw(state.context, state.unchecked_number);
    shim_unlock();
    launch_decision_free(&state.decision);
    return launch_finish(state.context, call->stream, result);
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
