/* From a launch's arguments to a verdict, and on to the code that runs. */
#include "runtime/launch/launch.h"

#include "ir/directives.h"
#include "runtime/objects/findings.h"
#include "runtime/tools/bounds_arguments.h"
#include "runtime/launch/filter.h"
#include "runtime/objects/pointers.h"
#include "runtime/pools/region_bounds.h"
#include "runtime/host/order.h"
#include "runtime/host/tensor_maps.h"
#include "runtime/memory/textures.h"

enum { MAX_TAGGED_PARAMETERS = (1 << (BOUNDS_REGION_SHIFT - BOUNDS_TAG_SHIFT)) - 1 };

enum { LOAD_PATIENCE_MS = 10000 };

static VEC(launch_record) records;
static strmap record_numbers;
static arena *record_keys;

const launch_record *launch_record_of(call_origin origin)
{
    uint64_t index = (origin >> 32) - 1;
    return index < records.count ? &records.at[index] : NULL;
}

void launch_set_origin(launch_decision *decision, const host_stack *stack)
{
    launch_record record = {decision->kernel->name, stack, decision->plan};
    uintptr_t number =
        (uintptr_t)strmap_get(&record_numbers, (str){(const char *)&record, sizeof record});
    if (!number) {
        record_keys = record_keys ? record_keys : arena_create();
        VEC_PUSH(NULL, records, record);
        str key = {arena_copy(record_keys, &record, sizeof record), sizeof record};
        strmap_put(record_keys, &record_numbers, key, host_pointer(number = records.count));
    }
    *(call_origin *)decision->parameters[decision->kernel->entry->params.count] = number << 32;
}

static arena *arena_of(arena **mem)
{
    return *mem ? *mem : (*mem = arena_create());
}

str launch_packed_parameters(const launch_request *request)
{
    str packed = {0};
    for (void **item = request->extra; item && *item != CU_LAUNCH_PARAM_END; item += 2) {
        if (*item == CU_LAUNCH_PARAM_BUFFER_POINTER)
            packed.at = item[1];
        else if (*item == CU_LAUNCH_PARAM_BUFFER_SIZE && item[1])
            packed.length = *(size_t *)item[1];
    }
    return packed;
}

void **launch_parameters(const kernel *k, const launch_request *request, arena **mem)
{
    static void *none[1];
    size_t count = k->entry->params.count;
    if (request->parameters || !count)
        return count ? request->parameters : none;
    str packed = launch_packed_parameters(request);
    size_t whole_bytes = ptx_param_offset(k->entry, count);
    if (!packed.at || packed.length > whole_bytes)
        return NULL;
    char *copy = memcpy(arena_alloc(arena_of(mem), whole_bytes), packed.at, packed.length);
    void **parameters = ARENA_ARRAY(*mem, void *, count);
    for (size_t i = 0; i < count; i++)
        parameters[i] = copy + ptx_param_offset(k->entry, i);
    return parameters;
}

static char *slot_place(const kernel *k, void *const *parameters, size_t index)
{
    return (char *)parameters[k->slots[index].parameter] + k->slots[index].offset_bytes;
}

/* Of a tensor map, the address that it describes. */
static int64_t read_slot(const kernel *k, void *const *parameters, size_t index)
{
    if (is_tensor_map(&k->prover->slots.at[index]))
        return (int64_t)tensor_of_map(slot_place(k, parameters, index)).address;
    unsigned width_bytes = k->prover->slots.at[index].width_bytes,
             spare_bits = 64 - 8 * width_bytes;
    uint64_t bits = 0;
    memcpy(&bits, slot_place(k, parameters, index), width_bytes);
    return (int64_t)(bits << spare_bits) >> spare_bits;
}

static proof_input input_of_number(int64_t value)
{
    return (proof_input){{value, value, 1}};
}

static proof_input input_of(const kernel *k, int64_t value, const argument *a)
{
    proof_input input = input_of_number(value);
    if (a->bounds.lo < a->bounds.hi && !a->is_unchecked) {
        input.is_pointer = true;
        input.align_bytes = (uint32_t)MIN(value & -value, k->prover->useful_alignment);
        input.room = (reach){value - a->bounds.lo, a->bounds.hi - value};
    }
    return input;
}

/* Reused from launch to launch, under the lock. */
static struct {
    proof_input *inputs;
    argument *arguments;
    size_t capacity;
} scratch;

static launch_plan *find_plan(context *c, const launch_request *request, kernel *k,
                              void *const *parameters)
{
    size_t count = k->prover->slots.count;
    if (scratch.capacity <= count) {
        scratch.capacity = 2 * count + 1;
        scratch.inputs =
            heap_resize(scratch.inputs, (GRID_INPUTS + scratch.capacity) * sizeof *scratch.inputs);
        scratch.arguments =
            heap_resize(scratch.arguments, scratch.capacity * sizeof *scratch.arguments);
    }
    proof_launch launch = {scratch.inputs, .shared_bytes = request->shared_bytes};
    memcpy(launch.block, request->block, sizeof launch.block);
    for (int axis = 0; axis < GRID_INPUTS; axis++)
        launch.inputs[axis] = input_of_number(request->grid[axis]);
    for (size_t i = 0; i < count; i++) {
        argument *a = &scratch.arguments[i];
        if (is_tensor_map(&k->prover->slots.at[i])) {
            *a = resolve_tensor_map(c, slot_place(k, parameters, i));
            /* No box of this size is proved, so a twin runs that watches the copies. */
            launch.inputs[GRID_INPUTS + i] =
                input_of_number(a->bounds.info ? INT32_MAX : a->bounds.hi);
            continue;
        }
        int64_t value = read_slot(k, parameters, i);
        *a = (argument){0};
        if (k->slots[i].is_handle) {
            *a = resolve_handle(c, value, k->slots[i].is_surface);
            value = a->bounds.lo;
        } else if (k->prover->slots.at[i].may_point) {
            *a = resolve_pointer(c, request, value, k->slots[i].may_be_root);
        }
        launch.inputs[GRID_INPUTS + i] = input_of(k, value, a);
    }
    if (is_disabled(TECHNIQUE_VERDICT_MEMORY))
        verdicts_forget(k->verdicts);
    return kernel_plan_for(
        k, verdicts_find(k->verdicts, settings()->proofs == PROOFS_OFF ? NULL : &launch));
}

static uint64_t find_plain_slots(const kernel *k)
{
    uint64_t plain = 0;
    for (size_t i = 0; i < MIN(k->prover->slots.count, 64); i++) {
        const argument *a = &scratch.arguments[i];
        if (a->is_plain && a->bounds.hi - a->bounds.lo <= MAX_PLAIN_BYTES)
            plain |= 1ULL << i;
    }
    return plain;
}

/* Returns the bounds in it, for the caller to fill in. */
static bounds *add_parameter(launch_decision *out, const twin_entry *entry, void *const *parameters)
{
    const kernel *k = out->kernel;
    size_t count = k->entry->params.count;
    out->extra_bytes = sizeof(call_origin) + entry->argument_count * sizeof(bounds);
    char *extra = arena_alloc(arena_of(&out->mem), out->extra_bytes);
    out->parameters = ARENA_ARRAY(out->mem, void *, count + 1);
    memcpy(out->parameters, parameters, count * sizeof *parameters);
    out->parameters[count] = extra;
    return (bounds *)(extra + sizeof(call_origin));
}

static void fill_bounds(launch_decision *out, const twin_entry *entry, bounds *passed)
{
    const kernel *k = out->kernel;
    for (size_t i = 0; i < entry->argument_count; i++) {
        for (size_t slot = 0; slot < k->prover->slots.count; slot++) {
            const argument_slot *s = &k->prover->slots.at[slot];
            const argument *a = &scratch.arguments[slot];
            if (s->offset_bytes != entry->argument_offsets[i] ||
                (!s->may_point && !is_tensor_map(s)))
                continue;
            passed[i].lo = a->bounds.lo;
            passed[i].hi = a->bounds.hi;
            passed[i].below_bytes = a->bounds.below_bytes;
            passed[i].words = (uint32_t)(MAX(a->bounds.hi - a->bounds.lo, 0) / 4);
            passed[i].info = a->bounds.info;
            if (!is_tensor_map(s) && k->slots[slot].parameter < MAX_TAGGED_PARAMETERS)
                passed[i].info |= (k->slots[slot].parameter + 1) << BOUNDS_TAG_SHIFT;
            out->needs_ranges |= a->needs_ranges;
            out->route = a->is_unchecked ? ROUTE_PARTIAL : out->route;
        }
    }
}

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

static void review_arguments(launch_decision *out, bool *is_partial)
{
    const kernel *k = out->kernel;
    for (size_t i = 0; i < k->prover->slots.count; i++) {
        const argument *a = &scratch.arguments[i];
        *is_partial |= a->is_loose && k->slots[i].may_be_root;
        out->needs_use_check |= a->is_ordered;
        *is_partial |= a->is_unchecked && is_tensor_map(&k->prover->slots.at[i]);
    }
}

static void run_twin(context *c, const twin *t, const twin_entry *entry, void *const *parameters,
                     bool is_partial, launch_decision *out)
{
    if (!stack_limit_raise(c, t->stack, entry->function)) {
        channel_send_note("the kernel %s ran unchecked: there is no room for the larger stack that "
                          "its checks need; lower cudaLimitStackSize if you can",
                          out->kernel->name);
        return;
    }
    bounds *passed = add_parameter(out, entry, parameters);
    out->twin = entry->function;
    out->needs_ranges = t->looks_up_ranges;
    is_partial |= t->looks_up_textures && !textures_prepare_table(c);
    is_partial |= active_scheme()
                      ? !scheme_pass_arguments(out->kernel, t, entry, parameters, passed)
                      : t->looks_up_ranges && regions_hide_from_lookups();
    out->route = is_partial ? ROUTE_PARTIAL : ROUTE_CHECKED;
    if (!active_scheme())
        fill_bounds(out, entry, passed);
}

/* False if a twin would have to be built first, and may not be. */
static bool choose_route(context *c, const launchable *l, const launch_request *request,
                         void *const *parameters, bool may_build, launch_decision *out)
{
    kernel *k = l->kernel;
    bool is_scheme = settings()->scheme != SCHEME_DEFAULT;
    launch_plan *plan = is_scheme ? scheme_plan_launch(c, k) : find_plan(c, request, k, parameters);
    if (!plan)
        return true;
    bool is_partial = plan->is_partial;
    if (!is_scheme)
        review_arguments(out, &is_partial);
    out->plan = plan;
    if (!plan->needs_twin) {
        out->route = is_partial ? ROUTE_PARTIAL : ROUTE_PROVED;
        return true;
    }
    block_shape shape = {request->block[0] * request->block[1] * request->block[2],
                         request->shared_bytes, request->is_cooperative,
                         is_scheme ? 0 : find_plain_slots(k)};
    if (c->is_broken ||
        (shape.threads > k->accepted_threads && !original_accepts(l, shape.threads)))
        return true;
    k->accepted_threads = MAX(k->accepted_threads, shape.threads);
    twin_entry *entry;
    const twin *t = twin_for_launch(l, plan, c, shape, may_build, &entry);
    if (t)
        run_twin(c, t, entry, parameters, is_partial, out);
    return t || k->problem;
}

/* A GPU's driver loads code only once its context is idle, which it never will be if a running
 * kernel waits for this launch. Having waited in vain once, we only look. It releases the lock. */
static bool waits_in_vain(context *c)
{
    if (c->is_cpu_device)
        return false;
    unsigned patience_ms = c->has_stayed_busy ? 0 : LOAD_PATIENCE_MS;
    shim_unlock();
    bool is_busy = context_stays_busy(c, patience_ms);
    shim_lock();
    return c->has_stayed_busy = is_busy;
}

static void choose_code(context *c, const launchable *l, const launch_request *request,
                        launch_decision *out)
{
    kernel *k = l ? l->kernel : NULL;
    *out = (launch_decision){k, ROUTE_GUARDED};
    void **parameters = k && !k->problem ? launch_parameters(k, request, &out->mem) : NULL;
    if (parameters && !k->verdicts)
        kernel_analyse(k, parameters);
    if (k && filter_leaves_out(k, !request->is_in_graph) &&
        (!parameters || k->problem || filter_may_skip(k)))
        out->route = ROUTE_SKIPPED;
    if (!parameters || k->problem || out->route == ROUTE_SKIPPED ||
        choose_route(c, l, request, parameters, false, out))
        return;
    launchable own = *l; /* a launch in another context would change it */
    if (waits_in_vain(c))
        channel_send_note("the kernel %s ran unchecked: its checked copy could not be loaded while "
                          "an earlier kernel kept running",
                          k->name);
    else if (!k->problem)
        choose_route(c, &own, request, parameters, true, out);
}

void launch_decide(context *c, const launch_request *asked, launch_decision *out)
{
    launch_request real = *asked, *request = &real;
    bool may_check = c && is_plausible(asked) && !settings()->profile;
    const launchable *l = may_check ? modules_find_launchable(request->handle, c) : NULL;
    if (l) {
        kernel_prepare(l->kernel);
        stack_limit_note_frame(c, l->frame_bytes);
    }
    if (l && l->kernel->entry && l->kernel->entry->directives.count) {
        ptx_real_launch_shape(l->kernel->entry, real.grid, real.block);
        l = is_plausible(request) ? l : NULL;
    }
    CUfunction original = l ? l->original : NULL;
    choose_code(c, l, request, out);
    kernel *k = out->kernel;
    if (k && settings()->list_kernels) {
        k->own_occupancy = occupancy_of(original, request->block, request->shared_bytes);
        k->run_occupancy =
            occupancy_of(out->twin ? out->twin : original, request->block, request->shared_bytes);
    }
}

static void check_use(const kernel *k, size_t index, void *const *parameters, CUstream stream,
                      const host_stack *stack)
{
    const slot_use *slot = &k->slots[index];
    ordered_use use = {NULL, k->name, slot->parameter + 1, slot->first_access, slot->access, stack};
    object *o = objects_find(read_slot(k, parameters, index));
    if (stream && o && o->order)
        order_check_use(o, stream, &use);
}

void launch_check_uses(const launch_decision *decision, const launch_request *request,
                       CUstream stream, const host_stack *stack)
{
    const kernel *k = decision->kernel;
    arena *mem = NULL;
    void **parameters = launch_parameters(k, request, &mem);
    for (size_t i = 0; i < k->prover->slots.count; i++)
        if (k->slots[i].access)
            check_use(k, i, parameters, stream, stack);
    if (mem)
        arena_destroy(mem);
}

void launch_decision_free(launch_decision *decision)
{
    if (decision->mem)
        arena_destroy(decision->mem);
    *decision = (launch_decision){0};
}

void launch_count(context *c, kernel *k, route taken)
{
    kernel_count_launch(k, taken);
    if (!c)
        return;
    c->twin_launches += taken == ROUTE_CHECKED || taken == ROUTE_PARTIAL;
    c->has_unread_work |= c->mail && (taken == ROUTE_CHECKED || taken == ROUTE_PARTIAL);
}
