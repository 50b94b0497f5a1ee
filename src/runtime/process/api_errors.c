/* Decides for the forwarder which processes are checked, and which failed calls are errors. */
#include "base/export.h"
#include "base/str.h"
#include "channel/kernel_filter.h"
#include "runtime/core/driver.h"
#include "runtime/core/forwarder_services.h"
#include "runtime/core/stacks.h"

#include <driver_types.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

static bool has_wanted_name(void)
{
    const char *filter = settings()->process_names;
    char path[PATH_MAX];
    return !*filter || kernel_filter_matches(filter, program_invocation_short_name) ||
           (realpath("/proc/self/exe", path) && kernel_filter_matches(filter, basename(path)));
}

static bool process_is_target(void)
{
    if ((!settings()->checks_only_root || shim_run()->root_process == getpid()) &&
        has_wanted_name())
        return true;
    shim_run()->counters.excluded_processes++;
    channel_send_note("%s used CUDA unchecked, as --target-processes%s asks",
                      program_invocation_short_name, has_wanted_name() ? "" : "-filter");
    return false;
}

/* Whether it is part of the normal course of things, which no program can avoid. */
static bool is_routine(const failed_call *call)
{
    CUresult result = call->result;
    /* The second is for a destructor that runs after the driver's, as the CUDA runtime's does. */
    if (result == CUDA_ERROR_NOT_READY || result == CUDA_ERROR_DEINITIALIZED)
        return true;
    /* The runtime learns in this way that it has yet to make a context, and calls again. */
    return call->was_looked_up &&
           (result == CUDA_ERROR_NOT_INITIALIZED || result == CUDA_ERROR_INVALID_CONTEXT ||
            result == CUDA_ERROR_CONTEXT_IS_DESTROYED);
}

/* Whether the failure is the answer to a question. */
static bool is_probe(const failed_call *call)
{
    static const struct {
        const char *prefix;
        CUresult result; /* CUDA_SUCCESS for any */
    } probes[] = {
        {"cuGetError", CUDA_SUCCESS},
        {"cuGetExportTable", CUDA_SUCCESS},
        {"cuCtxGet", CUDA_ERROR_INVALID_CONTEXT},
        {"cuCtxGet", CUDA_ERROR_NOT_INITIALIZED},
        {"cuCtxEnablePeerAccess", CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED},
        {"cuDeviceGetAttribute", CUDA_ERROR_INVALID_VALUE},
        {"cuPointerGetAttribute", CUDA_ERROR_INVALID_VALUE},
        {"cuMemRetainAllocationHandle", CUDA_ERROR_INVALID_VALUE},
        {"cuGraphExecUpdate", CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE},
        {"cuFuncGetParamInfo", CUDA_ERROR_INVALID_VALUE}, /* the only way to count parameters */
        {"cuKernelGetParamInfo", CUDA_ERROR_INVALID_VALUE},
    };
    CUresult result = call->result;
    for (size_t i = 0; i < COUNT_OF(probes); i++)
        if (text_starts_with(call->name, probes[i].prefix) &&
            (!probes[i].result || probes[i].result == result))
            return true;
    return false;
}

/* After one of these, every call in the context fails alike. */
static bool is_sticky(CUresult result)
{
    return result == CUDA_ERROR_ILLEGAL_ADDRESS || result == CUDA_ERROR_ASSERT ||
           (result >= CUDA_ERROR_HARDWARE_STACK_ERROR && result <= CUDA_ERROR_LAUNCH_FAILED);
}

/* Whether it only follows from something that is already reported. */
static bool is_echo(const failed_call *call)
{
    static atomic_flag has_told_sticky = ATOMIC_FLAG_INIT;
    error_counts sent = channel_errors_sent();
    if (!is_sticky(call->result))
        return sent.by_thread != call->mark;
    /* A failed assertion is the program's own news, whatever we found before. */
    return (sent.by_process && call->result != CUDA_ERROR_ASSERT) ||
           atomic_flag_test_and_set(&has_told_sticky);
}

/* The runtime gives an error the number that the driver does. */
static const char *runtime_error_name(CUresult result)
{
    switch ((enum cudaError)result) {
#define ERROR(name) \
    case name:      \
        return #name;
#include "runtime_errors.def"
    }
    return NULL;
}

static void report(const failed_call *call)
{
    api_error_mode mode = settings()->api_errors;
    if (mode == API_ERRORS_NO || is_routine(call) ||
        (mode != API_ERRORS_ALL && (is_probe(call) || is_echo(call))))
        return;
    int program_errno = errno;
    const char *meaning = NULL;
    DRIVER(cuGetErrorString)(call->result, &meaning);
    arena *mem = arena_create();
    channel_send_finding(&(finding){
        .kind = KIND_API_ERROR,
        .count = 1,
        .api = arena_strndup(mem, call->name, strcspn(call->name, "_")),
        .host = stack_frames(mem, stack_capture()),
        .error = {call->result, driver_error_name(call->result),
                  meaning ? meaning : "unknown error", runtime_error_name(call->result)},
    });
    arena_destroy(mem);
    errno = program_errno;
}

static uint64_t mark(void)
{
    return channel_errors_sent().by_thread;
}

EXPORT const forwarder_services warpsan_forwarder_services = {process_is_target, mark, report};
