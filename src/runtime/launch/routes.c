/* From a launch's kernel and arguments to the code that runs: the original, or the tools' twin. */
#include "runtime/launch/launch.h"

#include "ir/directives.h"
#include "runtime/code/registers.h"
#include "runtime/code/tool.h"
#include "runtime/memory/textures.h"

/* The driver refuses any other launch, with an error that the program should see. */
static bool is_plausible(const launch_request *request)
{
    uint64_t threads = 1;
    for (int axis = 0; axis < 3; axis++) {
        if (!request->grid[axis] || request->grid[axis] > INT32_MAX || request->block[axis] > 1024)
            return false;
        threads *= request->block[axis];
    }
    return threads && threads <= 1024 &&
           !(request->parameters && launch_packed_parameters(request).at);
}

static bool original_accepts(const launchable *l, uint32_t threads)
{
    int most = 0;
    DRIVER(cuFuncGetAttribute)(&most, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, l->original);
    return threads <= (uint32_t)most;
}

static void add_parameter(launch_state *l, const twin *t, const twin_entry *entry,
                          void *const *parameters)
{
    size_t count = l->kernel->layout.places.count;
    l->extra_bytes =
        entry->patch ? patch_parameter_bytes(entry->patch)
                     : t->data.offset_bytes[TOOL_MEMCHECK] + entry->argument_count * sizeof(bounds);
    l->extra = arena_alloc(arena_of(&l->mem), l->extra_bytes);
    l->parameters = ARENA_ARRAY(l->mem, void *, count + 1);
    memcpy(l->parameters, parameters, count * sizeof *parameters);
    l->parameters[count] = l->extra;
}

static void run_twin(launch_state *l, tool_launch *asked, const twin *t, const twin_entry *entry)
{
    if (!stack_limit_raise(l->context, t->stack, entry->function)) {
        channel_send_note("the kernel %s ran unchecked: there is no room for the larger stack that "
                          "its checks need; lower cudaLimitStackSize if you can",
                          l->kernel->name);
        return;
    }
    add_parameter(l, t, entry, asked->parameters);
    asked->is_partial |= t->is_partial;
    asked->is_partial |= t->looks_up_textures && !textures_prepare_table(l->context);
    memory_tool()->pass_arguments(asked, t, entry,
                                  (char *)l->extra + t->data.offset_bytes[TOOL_MEMCHECK]);
    if (l->added)
        added_tools_pass_arguments(l, asked, t, entry);
    l->twin = entry->function;
    l->shared_bytes = grown_shared_bytes(t->spare_shared_bytes, l->request.shared_bytes);
    l->loads_pointers = t->loads_pointers;
    l->needs_ranges = t->looks_up_ranges || asked->needs_ranges;
    l->route = asked->is_partial ? ROUTE_PARTIAL : ROUTE_CHECKED;
}

/* Programs build barriers of their own for grids that are small enough to be resident. */
static bool may_all_be_awaited(const launch_state *l)
{
    const uint32_t *grid = l->request.grid, *shape = l->request.block;
    if (!l->kernel->flags.may_poll)
        return false;
    uint64_t blocks = (uint64_t)grid[0] * grid[1] * grid[2];
    CUdevice device = l->context->device;
    int processors = device_attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    int threads = device_attribute(device, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
    return blocks > (uint64_t)processors &&
           blocks <= (uint64_t)processors * (threads / (shape[0] * shape[1] * shape[2]));
}

static void follow_plan(launch_state *l, const launchable *code, const launch_request *request,
                        void *const *parameters)
{
    kernel *k = l->kernel;
    tool_launch asked = {.context = l->context,
                         .request = request,
                         .kernel = k,
                         .parameters = parameters,
                         .mem = &l->mem};
    launch_plan *plan = memory_tool()->plan(&asked);
    if (!plan)
        return;
    l->plan = plan;
    l->needs_use_check = asked.needs_use_check && !request->is_in_graph;
    asked.is_partial |= plan->is_partial;
    const added_plans *added = has_added_tools() ? added_tools_plan(l, &asked) : NULL;
    if (!plan->needs_twin && !added) {
        l->route = asked.is_partial ? ROUTE_PARTIAL : ROUTE_PROVED;
        return;
    }
    block_shape shape = {.threads = request->block[0] * request->block[1] * request->block[2],
                         .shared_bytes = request->shared_bytes,
                         .is_cooperative = request->is_cooperative || may_all_be_awaited(l),
                         .has_clusters = request->has_clusters && k->machine,
                         .plain_slots = asked.plain_slots,
                         .picked = asked.picked,
                         .added = added};
    if (l->context->is_broken ||
        (shape.threads > k->accepted_threads && !original_accepts(code, shape.threads)))
        return;
    k->accepted_threads = MAX(k->accepted_threads, shape.threads);
    twin_entry *entry;
    const twin *t = twin_for_launch(code, plan, l->context, shape, &entry);
    if (t)
        run_twin(l, &asked, t, entry);
}

static void choose_code(launch_state *l, const launchable *code, const launch_request *request)
{
    kernel *k = l->kernel = code->kernel;
    void **parameters = k->problem ? NULL : launch_parameters(&k->layout, request, &l->mem);
    if (parameters && !k->verdicts)
        kernel_analyse(k, parameters);
    bool can_check = parameters && !k->problem;
    if (filter_leaves_out(k, !request->is_in_graph) && (!can_check || filter_may_skip(k)))
        l->route = ROUTE_SKIPPED;
    else if (can_check)
        follow_plan(l, code, request, parameters);
}

void launch_choose_route(launch_state *l)
{
    const launch_request *request = &l->request;
    l->route = ROUTE_GUARDED;
    bool may_check = l->context && is_plausible(request) && !settings()->profile;
    const launchable *code =
        may_check ? modules_find_launchable(request->handle, l->context) : NULL;
    if (!code)
        return;
    kernel *k = code->kernel;
    CUfunction original = code->original;
    kernel_prepare(k);
    stack_limit_note_frame(l->context, code->frame_bytes);
    launch_request real;
    if (k->entry && k->entry->directives.count) {
        real = *request;
        request = &real;
        ptx_real_launch_shape(k->entry, real.grid, real.block);
        if (!is_plausible(request))
            return;
    }
    choose_code(l, code, request);
    if (l->added)
        l->route = added_tools_route(l);
    if (settings()->list_kernels) {
        k->own_occupancy = occupancy_of(original, request->block, request->shared_bytes);
        k->run_occupancy =
            occupancy_of(l->twin ? l->twin : original, request->block, request->shared_bytes);
    }
}
