/* Ties launches to the calls that make them. A graph's node is known again by its kernel, grid and
 * arguments, which survive the cloning, nesting and updating of graphs. */
#include "runtime/libraries/libraries.h"

#include "base/map.h"
#include "image/closed.h"
#include "runtime/libraries/probes.h"
#include "runtime/pools/graph_inputs.h"

#include <dlfcn.h>
#include <execinfo.h>

bool library_call_covers_launch(void)
{
    library_call *call = call_current();
    if (call)
        call_report_faults(call);
    return call && !call->is_incomplete;
}

/* The outermost frame that lies in a function which a library exports. */
static Dl_info find_call_on_stack(void)
{
    enum { MAX_FRAMES = 64 };
    void *returns[MAX_FRAMES];
    Dl_info info;
    for (int i = backtrace(returns, MAX_FRAMES) - 1; i >= 0; i--)
        if (dladdr(returns[i], &info) && info.dli_sname &&
            !text_starts_with(info.dli_sname, "_Z") && gpu_library_name(basename(info.dli_fname)))
            return info;
    return (Dl_info){0};
}

void library_name_call(kernel *k, route taken)
{
    const library_call *call = call_current();
    bool is_first_guarded = k && taken == ROUTE_GUARDED && !k->launches[ROUTE_GUARDED];
    if (!settings()->list_kernels || !k || (k->library_call && !is_first_guarded))
        return;
    if (call) {
        k->library = call->binding->door->library->name;
        k->library_call = call->binding->door->name;
    } else if (k->problem && is_first_guarded) {
        shim_unlock();
        Dl_info found = find_call_on_stack();
        shim_lock();
        if (found.dli_sname) {
            k->library = gpu_library_name(basename(found.dli_fname));
            k->library_call = intern_text(found.dli_sname);
        }
    }
}

/* ---- Graphs ---- */

typedef struct {
    const char *api;
    range_list operands; /* on the heap */
} captured_call;

static intmap captured_calls; /* by the hash of a launch */

/* NULL if the kernel is not known. */
static kernel *identify(const context *c, const launch_request *request, uint64_t *hash)
{
    const launchable *code = c ? modules_find_launchable(request->handle, c) : NULL;
    if (!code)
        return NULL;
    kernel_prepare(code->kernel);
    const parameter_layout *layout = kernel_parameters(code->kernel, request->handle, c);
    void **parameters = parameters_copy(NULL, layout, request);
    uint64_t parts[] = {(uintptr_t)code->kernel, hash_bytes(request->grid, sizeof request->grid),
                        parameters && *parameters ? hash_bytes(*parameters, layout->size_bytes)
                                                  : 0};
    free((void *)parameters);
    *hash = hash_bytes(parts, sizeof parts);
    return code->kernel;
}

static bool has_word(const parameter_layout *layout, void *const *parameters, uint64_t wanted)
{
    uint64_t word;
    for (size_t at = 0; parameters && at + sizeof word <= layout->size_bytes; at += sizeof word) {
        memcpy(&word, (const char *)*parameters + at, sizeof word);
        if (word == wanted)
            return true;
    }
    return false;
}

/* Two captures may agree in a launch and differ in operands that only their other launches use. So
 * a node keeps just those that its own arguments name. */
static void keep_operands(captured_call *kept, const library_call *call, kernel *k,
                          const launch_request *request)
{
    const parameter_layout *layout = kernel_parameters(k, request->handle, context_current());
    void **parameters = parameters_copy(NULL, layout, request);
    VEC_EACH (r, call->captured) {
        described_range copy = *r;
        if (!has_word(layout, parameters, r->range.address))
            continue;
        copy.description = intern_text(r->description);
        copy.range.is_held_to_regions = false;
        VEC_PUSH(NULL, kept->operands, copy);
    }
    free((void *)parameters);
}

void library_note_capture(const launch_request *request)
{
    const library_call *call = call_current();
    uint64_t hash;
    LOCKED;
    kernel *k = identify(context_current(), request, &hash);
    if (!k || intmap_get(&captured_calls, hash))
        return;
    captured_call *kept = heap_alloc(sizeof *kept);
    kept->api = call->binding->door->name;
    keep_operands(kept, call, k, request);
    intmap_put(&captured_calls, hash, kept);
    library_name_call(k, ROUTE_LIBRARY);
}

bool library_call_covers_node(context *c, const launch_request *request, const host_stack *stack)
{
    uint64_t hash;
    if (is_probe_kernel(c, request->handle))
        return true;
    if (!captured_calls.count || !identify(c, request, &hash))
        return false;
    const captured_call *kept = intmap_get(&captured_calls, hash);
    if (!kept)
        return false;
    VEC_EACH (r, kept->operands) {
        const object *o = objects_find(r->range.address);
        if (o && o->state == STATE_FREED)
            range_report(kept->api, r, stack);
        else if (r->range.access == ACCESS_READ) /* frameworks drop the workspaces of graphs */
            graph_input_report(request->inputs, kept->api, r->range, stack);
    }
    return true;
}
