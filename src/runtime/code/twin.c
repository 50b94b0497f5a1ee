/* Chooses the twin for a launch, and has one built if none fits. */
#include "runtime/code/twin.h"

#include "runtime/code/registers.h"
#include "runtime/code/tool.h"

/* The last of a kernel's twins checks every access's bounds, and so serves any launch. Each set of
 * the added tools' plans has its own count. */
enum { MAX_TWINS_PER_KERNEL = 4 };

enum { LOAD_PATIENCE_MS = 10000, WIDEST_LOAD_BYTES = 16 };

typedef struct {
    context *context;
    CUmodule module;
} retired_twin;

static VEC(retired_twin) retired;

/* Having waited in vain once, we only look. */
bool twin_load_would_hang(context *c)
{
    if (c->is_cpu_device)
        return false;
    unsigned patience_ms = c->has_stayed_busy ? 0 : LOAD_PATIENCE_MS;
    shim_unlock();
    bool is_busy = context_stays_busy(c, patience_ms);
    shim_lock();
    return c->has_stayed_busy = is_busy;
}

twin *joint_twin_if_built(const module_code *code, const context *c)
{
    VEC_EACH (t, code->twins)
        if ((*t)->context == c && !(*t)->kernel)
            return *t;
    return NULL;
}

static twin *joint_twin(module_code *code, context *c, bool *is_busy, diag *d)
{
    shim_claim(&code->is_getting_joint_twin);
    twin *t = joint_twin_if_built(code, c);
    if (!t && code->joint_twin_failed) {
        diag_set(d, "its module's functions could not be checked together");
    } else if (!t) {
        t = twin_build(code, c, (twin){0}, is_busy, d);
        code->joint_twin_failed = !t && !(is_busy && *is_busy);
    }
    shim_unclaim(&code->is_getting_joint_twin);
    return t;
}

void joint_twin_find_variable(module_code *code, context *c, const char *name, CUdeviceptr *address)
{
    diag d;
    size_t size_bytes;
    if (!joint_twin_owns(code, name))
        return;
    const twin *t = joint_twin(code, c, NULL, &d);
    if (t)
        DRIVER(cuModuleGetGlobal_v2)(address, &size_bytes, t->module, name);
    else
        channel_send_note("kernels that use %s run unchecked: %s", name, d.message);
}

static bool covers(const twin *t, const site_needs *needs, uint32_t site_count)
{
    for (uint32_t i = 0; t->needs && i < site_count; i++)
        if ((needs ? needs[i] : NEEDS_ALL) & ~t->needs[i])
            return false;
    return true;
}

static bool span_holds(cubin_span outer, cubin_span inner)
{
    return !inner.size_bytes ||
           (outer.offset_bytes <= inner.offset_bytes &&
            inner.offset_bytes + inner.size_bytes <= outer.offset_bytes + outer.size_bytes);
}

/* With room to grow, so that a longer list does not need another twin at once. */
static cubin_span room_to_pick(const kernel *k, cubin_span picked, bool is_last)
{
    enum { LEAST_BYTES = 64, GROWTH = 2 };
    uint32_t end = k->layout.size_bytes / sizeof(uint64_t) * sizeof(uint64_t);
    if (is_last || !picked.size_bytes)
        return (cubin_span){0, is_last ? end : 0};
    picked.size_bytes =
        MIN(MAX(GROWTH * picked.size_bytes, LEAST_BYTES), end - picked.offset_bytes);
    return picked;
}

/* A cooperative launch fails outright if its twin has less occupancy than the original. */
static bool fits(const twin *t, block_shape shape, unsigned limit)
{
    return t->added == shape.added && (uint32_t)t->entries->max_threads >= shape.threads &&
           !(t->plain_slots & ~shape.plain_slots) && (t->has_clusters || !shape.has_clusters) &&
           span_holds(t->picked, shape.picked) &&
           !(shape.shared_bytes & (t->shared_unit_bytes - 1)) &&
           (!shape.is_cooperative || t->register_limit <= limit);
}

/* A patch takes only the registers that it cannot do without, and borrowing them is far slower
 * than a lower occupancy. */
static unsigned register_limit_for(const launchable *l, block_shape shape)
{
    if (!shape.is_cooperative && l->kernel->machine)
        return registers_for_one_block(shape);
    if (!shape.is_cooperative && !memory_tool()->keeps_occupancy)
        return registers_for_any_block(l->kernel->code->module, l->kernel->name);
    return registers_for_launch(l->original, shape);
}

static bool requires_clusters(CUfunction original)
{
    int width = 0;
    DRIVER(cuFuncGetAttribute)(&width, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH, original);
    return width;
}

/* If none serves, `model` says what to build. */
static twin *find_twin(const launchable *l, const launch_plan *plan, const context *c,
                       block_shape shape, twin *model)
{
    kernel *k = l->kernel;
    if (k->uses_function_pointers)
        return joint_twin_if_built(k->code, c);
    const site_needs *needs = checks_proved_sites() ? NULL : plan->needs;
    unsigned limit = register_limit_for(l, shape);
    unsigned count = 0;
    twin *wider = NULL;
    VEC_EACH (at, k->code->twins) {
        twin *t = *at;
        if (t->kernel != k || t->context != c || t->added != shape.added)
            continue;
        count++;
        if (fits(t, shape, limit) && t->needs == needs)
            return t;
        if (!wider && fits(t, shape, limit) && covers(t, needs, k->program->site_count))
            wider = t;
    }
    bool is_last = count + 1 >= MAX_TWINS_PER_KERNEL;
    if (is_last && wider)
        return wider;
    *model =
        (twin){.kernel = k,
               .needs = is_last && tool_is_chosen(TOOL_MEMCHECK) ? NULL : needs,
               .added = shape.added,
               .register_limit = limit,
               .limit_with_look_ups = registers_with_look_ups(limit, shape),
               .plain_slots = is_last ? 0 : shape.plain_slots,
               .shared_unit_bytes =
                   is_last ? 1 : 1U << __builtin_ctz(shape.shared_bytes | WIDEST_LOAD_BYTES),
               .picked = room_to_pick(k, shape.picked, is_last),
               .has_clusters = !k->machine || shape.has_clusters || requires_clusters(l->original)};
    return NULL;
}

static void copy_attributes(twin_entry *entry, CUfunction original)
{
    static const CUfunction_attribute copied[] = {
        (CUfunction_attribute)FUNCTION_ATTRIBUTE_SHARED_MEMORY_MODE, /* it bounds the next */
        CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
        CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
        CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED,
        CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH,
        CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT,
        CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH,
        CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE};
    for (size_t i = 0; i < COUNT_OF(copied); i++) {
        int wanted, present;
        if (DRIVER(cuFuncGetAttribute)(&wanted, copied[i], original) == CUDA_SUCCESS &&
            DRIVER(cuFuncGetAttribute)(&present, copied[i], entry->function) == CUDA_SUCCESS &&
            wanted != present)
            DRIVER(cuFuncSetAttribute)(entry->function, copied[i], wanted);
    }
}

static void allow_all_shared(const twin_entry *entry, const context *c)
{
    int fixed_bytes = 0;
    DRIVER(cuFuncGetAttribute)(&fixed_bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, entry->function);
    int most = device_attribute(c->device, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
    DRIVER(cuFuncSetAttribute)
    (entry->function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, most - fixed_bytes);
}

/* Its other launches may still be proved. */
static void give_up_patching(kernel *k, const char *reason)
{
    k->patch_problem = intern_text(reason);
    channel_send_note("some launches of kernels that have no PTX run unchecked: %s", reason);
}

static twin *build_or_say_why(kernel *k, context *c, twin model)
{
    diag d;
    twin *t = NULL;
    bool is_busy = twin_load_would_hang(c);
    if (k->code->module->is_unloaded || c->has_ended)
        return NULL;
    if (!is_busy)
        t = k->uses_function_pointers ? joint_twin(k->code, c, &is_busy, &d)
                                      : twin_build(k->code, c, model, &is_busy, &d);
    if (is_busy)
        channel_send_note("the kernel %s ran unchecked: its checked copy could not be loaded while "
                          "an earlier kernel kept running",
                          k->name);
    else if (!t && k->machine)
        give_up_patching(k, d.message);
    else if (!t)
        kernel_give_up(k, d.message);
    return t;
}

/* A thread that finds another building for this kernel waits, since the result may serve it too. */
static twin *find_or_build(const launchable *l, const launch_plan *plan, context *c,
                           block_shape shape)
{
    kernel *k = l->kernel;
    twin model = {0}, *t = find_twin(l, plan, c, shape, &model);
    if (t || k->patch_problem)
        return t;
    k->code->module->builders++;
    shim_claim(&k->is_getting_twin);
    if (!k->problem && !(t = find_twin(l, plan, c, shape, &model)))
        t = build_or_say_why(k, c, model);
    shim_unclaim(&k->is_getting_twin);
    k->code->module->builders--;
    return t;
}

twin *twin_for_launch(const launchable *l, launch_plan *plan, context *c, block_shape shape,
                      twin_entry **entry)
{
    launchable own = *l; /* a launch in another context would change it */
    twin *t = plan->last_twin;
    if (!t || t->context != c || shape.is_cooperative || (t->kernel && !fits(t, shape, 0)))
        t = plan->last_twin = find_or_build(&own, plan, c, shape);
    if (!t)
        return NULL;
    for (*entry = t->entries;
         (*entry)->kernel != own.kernel->name && *entry + 1 < t->entries + t->entry_count;)
        ++*entry;
    uint64_t generation = modules_attribute_generation(own.kernel->code->module) + 1;
    if ((*entry)->attribute_generation == generation)
        return t;
    copy_attributes(*entry, own.original);
    if (t->spare_shared_bytes)
        allow_all_shared(*entry, c);
    (*entry)->attribute_generation = generation;
    return t;
}

void twins_retire(module_code *code, const context *ended)
{
    size_t kept = 0;
    VEC_EACH (at, code->twins) {
        twin *t = *at;
        if (ended && t->context != ended) {
            code->twins.at[kept++] = t;
            continue;
        }
        if (!ended)
            VEC_PUSH(NULL, retired, (retired_twin){context_hold(t->context), t->module});
        t->context = NULL;
    }
    code->twins.count = kept;
}

void twins_unload_retired(void)
{
    assert_lock(false);
    shim_lock();
    while (retired.count) {
        retired_twin t = VEC_POP(retired);
        HELD context *c = t.context;
        if (c->has_ended)
            continue;
        VISITING(c);
        shim_unlock();
        DRIVER(cuModuleUnload)(t.module);
        shim_lock();
    }
    shim_unlock();
}
