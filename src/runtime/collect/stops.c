/* Errors that stop a context: what is to blame for one, and the one that the user may ask for. */
#include "runtime/collect/collect.h"
#include "runtime/core/tool_choice.h"
#include "runtime/guarded/recent.h"
#include "runtime/guarded/scans.h"
#include "runtime/libraries/probes.h"

static bool is_memory_fault(CUresult result)
{
    return result == CUDA_ERROR_ILLEGAL_ADDRESS || result == CUDA_ERROR_MISALIGNED_ADDRESS ||
           result == CUDA_ERROR_INVALID_ADDRESS_SPACE || result == CUDA_ERROR_HARDWARE_STACK_ERROR;
}

static bool is_other_stop(CUresult result)
{
    return result == CUDA_ERROR_ASSERT || result == CUDA_ERROR_LAUNCH_FAILED ||
           result == CUDA_ERROR_ILLEGAL_INSTRUCTION || result == CUDA_ERROR_INVALID_PC;
}

/* A program may ignore the error, and seem to have passed. */
static void note_other_stop(const context *c, CUresult result)
{
    if (is_other_stop(result) && !c->is_broken && !active_tools()->traps)
        channel_send_note("the device stopped a kernel with %s, which is no memory error; later "
                          "work in its context did not run",
                          driver_error_name(result));
}

/* A kernel of ours fails, so the driver itself refuses all that follows, as after a real fault. */
CUresult destroy_if_asked(context *c, CUresult result)
{
    if (result != CUDA_SUCCESS || !c->has_device_error ||
        settings()->destroy_on_error != DESTROY_CONTEXT || !scanner_of(c))
        return result;
    CAPTURE_RELAXED;
    leaks_read_heap(c);
    result = scanner_break_context(c->scanner);
    c->is_broken = true;
    return result;
}

CUresult collect_after_wait(context *c, CUresult result)
{
    bool is_new_fault = is_memory_fault(result) && !c->has_faulted;
    c->has_faulted |= is_new_fault;
    note_other_stop(c, result);
    c->is_broken |= c->has_faulted || is_other_stop(result);
    bool is_explained = collect_reports(c, is_new_fault);
    probes_collect(c);
    scans_collect(c);
    if (is_new_fault && !is_explained)
        recent_report_fault(c, result);
    return destroy_if_asked(c, result);
}
