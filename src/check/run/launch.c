/* Runs a kernel as one arbitrary thread, and accounts for what the other threads write. Threads are
 * taken to be free of data races on shared memory. */
#include "check/run/machine.h"

#include "report/diagnose/demangle.h"

enum { BLOCK_THREADS_MAX = 1024, SHARED_BYTES_MAX = 227 * 1024 };

static const wide grid_limits[] = {INT32_MAX, 65535, 65535}, block_limits[] = {1024, 1024, 64};
static const char written_by_threads[] = "memory that other threads write";

static bool is_per_block(const object *o)
{
    return o->kind == OBJECT_SHARED || o->kind == OBJECT_DYNAMIC_SHARED;
}

static bool is_private(const object *o)
{
    return !o->on_host && (o->kind == OBJECT_STACK || o->kind == OBJECT_PARAMETER);
}

static bool is_one_dimensional(term *const size[3])
{
    return term_is(size[1], 1) && term_is(size[2], 1);
}

/* The state of an object once every thread has done what this one did. */
static const content *after_all_threads(machine *m, slot now, bool kernel_ended)
{
    const launch *l = m->launch;
    const content *before = memory_get(m->at_launch.memory, now.object).content;
    bool whole_grid = !is_per_block(now.object) && !term_is_const(l->block_index[0]);
    repetition runs = {
        l->thread_index[0], l->block[0], .path = m->at_launch.path, .completed = m->at_launch.path,
        .first_id = is_per_block(now.object) ? l->thread_first_id : m->kernel_first_id};
    if (whole_grid) {
        runs.outer = l->block_index[0];
        runs.outer_limit = l->grid[0];
    }
    bool is_regular = runs.var->op == T_VAR && is_one_dimensional(l->block) &&
                      (is_per_block(now.object) || (kernel_ended && is_one_dimensional(l->grid)));
    effects done = {0};
    content_effects(now.content, before, &done);
    VEC_EACH (e, done) {
        e->value = is_regular ? e->value : NULL;
        e->input = NULL;
    }
    const char *why = kernel_ended ? "memory that a kernel writes" : written_by_threads;
    const content *after = content_repeated(before, done, runs, why);
    VEC_FREE(done);
    return after;
}

static void publish_writes(machine *m, bool kernel_ended)
{
    slots changed = {0};
    memory_changes(m->now.memory, m->at_launch.memory, m->kernel_first_object, &changed);
    VEC_EACH (s, changed) {
        if (is_private(s->object) || (kernel_ended && is_per_block(s->object)) ||
            intmap_get(&m->published, (uintptr_t)s->content))
            continue;
        s->content = after_all_threads(m, *s, kernel_ended);
        if (is_per_block(s->object))
            intmap_put(&m->published, (uintptr_t)s->content, s->object);
        m->now.memory = memory_put(m->now.memory, *s);
    }
    VEC_FREE(changed);
}

/* Writes are summed up from the start of the kernel each time, which needs no state that a branch
 * or a loop would have to carry. So an object stays exact only until it is written in
 * a second phase. */
void run_barrier(machine *m)
{
    publish_writes(m, false);
}

static term *dimension(term *const packed[2], int axis)
{
    term *part = axis == 2 ? packed[1] : term_extract(packed[0], 4 * (uint64_t)axis, 4);
    return term_wrap(part, 32, false);
}

static term *index_below(machine *m, symbol_kind kind, term *size, wide limit)
{
    term *zero = term_const(0);
    term *valid = term_between(zero, term_plus(size, -1), term_const(limit));
    m->now.path = path_extend(m->now.path, valid, false);
    if (term_is(size, 1) || term_is(valid, 0))
        return zero;
    term *index = term_var(kind, (range){0, MIN(size->range.hi, limit) - 1}, NULL);
    index->symbol->origin = size;
    m->now.path = path_extend(m->now.path, term_lt(index, size), false);
    return index;
}

/* The sizes in an annotation that the prelude makes of __block_size__ or __cluster_dims__. Those
 * that it leaves out are 1. Yields whether the kernel has it. */
static bool annotated_shape(LLVMValueRef kernel, const char *key, term *out[3])
{
    enum { ANNOTATED = 0, TEXT = 1, ARGUMENTS = 4 };
    LLVMValueRef list = LLVMGetNamedGlobal(LLVMGetGlobalParent(kernel), "llvm.global.annotations");
    LLVMValueRef entries = list ? LLVMGetInitializer(list) : NULL, sizes = NULL;
    for (int i = 0; entries && i < LLVMGetNumOperands(entries); i++) {
        LLVMValueRef entry = LLVMGetOperand(entries, (unsigned)i);
        const char *text = ir_string(LLVMGetAggregateElement(entry, TEXT));
        if (LLVMGetAggregateElement(entry, ANNOTATED) == kernel && text && text_is(text, key))
            sizes = LLVMIsAGlobalVariable(LLVMGetAggregateElement(entry, ARGUMENTS));
    }
    for (unsigned axis = 0; axis < 3; axis++) {
        LLVMValueRef size = sizes ? LLVMGetAggregateElement(LLVMGetInitializer(sizes), axis) : NULL;
        out[axis] = term_const(size ? LLVMConstIntGetZExtValue(size) : 1);
    }
    return sizes;
}

/* A kernel that fixes its block is launched with a grid of clusters. */
static void set_shape(launch *l, configuration shape)
{
    term *cluster[3];
    bool fixes_block = annotated_shape(l->kernel, "nvvm.reqntid", l->block);
    annotated_shape(l->kernel, "nvvm.cluster_dim", cluster);
    for (int axis = 0; axis < 3; axis++) {
        l->grid[axis] = dimension(shape.packed, axis);
        if (fixes_block)
            l->grid[axis] = term_mul(l->grid[axis], cluster[axis]);
        else
            l->block[axis] = dimension(shape.packed + 2, axis);
    }
}

static void choose_thread(machine *m, launch *l, configuration shape)
{
    m->kernel_first_id = term_next_id();
    set_shape(l, shape);
    for (int axis = 2; axis >= 0; axis--)
        l->block_index[axis] = index_below(m, SYM_BLOCK, l->grid[axis], grid_limits[axis]);
    l->thread_first_id = term_next_id();
    for (int axis = 2; axis >= 0; axis--)
        l->thread_index[axis] = index_below(m, SYM_THREAD, l->block[axis], block_limits[axis]);
    term *threads = term_mul(term_mul(l->block[0], l->block[1]), l->block[2]);
    term *fits = term_ge(term_const(BLOCK_THREADS_MAX), threads);
    fits = term_and(fits, term_ge(term_const(SHARED_BYTES_MAX), shape.shared_bytes));
    m->now.path = path_extend(m->now.path, fits, false);
}

/* Marks what the kernel both reads and writes. Yields whether that is news. */
static bool find_races(machine *m, const memory *before, uint64_t started)
{
    slots changed = {0};
    memory_changes(m->now.memory, before, m->kernel_first_object, &changed);
    bool found = false;
    VEC_EACH (s, changed) {
        object *o = s->object;
        if (!is_private(o) && !is_per_block(o) && !o->racy && o->read_at > started)
            found = o->racy = true;
    }
    VEC_FREE(changed);
    return found;
}

void forget_device_memory(machine *m, const char *why)
{
    VEC_EACH (o, m->device_objects)
        memory_forget(m, *o, why);
}

static void run_thread(machine *m, launch *l)
{
    state start = m->at_launch = m->now;
    size_t obligations = m->trace->obligations.count;
    routine *kernel = routine_of(m, l->kernel);
    for (bool again = true; again;) {
        uint64_t started = ++m->time;
        m->now = start;
        m->trace->obligations.count = obligations;
        m->stray_write = false;
        l->partitions.count = 0;
        if (!run_function(m, kernel, l->arguments.at, l->arguments.count)) {
            require_unknown(m, "a jump into a loop");
            m->stray_write = true;
        }
        again = m->alive && find_races(m, start.memory, started);
    }
    if (m->alive)
        publish_writes(m, true);
    else
        m->now = start;
    VEC_EACH (o, m->device_objects)
        (*o)->racy = false;
    if (m->stray_write)
        forget_device_memory(m, "memory that a kernel may write through an unknown pointer");
}

/* What the host sees afterwards: the kernel's writes, without its private and shared memory. */
static const memory *visible_memory(machine *m, const memory *before)
{
    slots changed = {0};
    memory_changes(m->now.memory, before, m->kernel_first_object, &changed);
    VEC_EACH (s, changed) {
        if (s->freed->flags & HAS_THREAD)
            s->freed = term_opaque(s->freed->range, "a block that device code may free", NULL);
        if (!is_per_block(s->object))
            before = memory_put(before, *s);
    }
    VEC_FREE(changed);
    return before;
}

void run_kernel(machine *m, LLVMValueRef kernel, configuration shape, terms arguments)
{
    if (m->is_survey) {
        m->launches++;
        require_unknown(m, "a launch");
        return;
    }
    state host = m->now;
    uint64_t endings = m->endings;
    launch *l = ARENA_NEW(m->mem, launch);
    *l = (launch){.kernel = kernel, .site = site_here(m), .arguments = arguments};
    l->dynamic_shared =
        object_create(m, OBJECT_DYNAMIC_SHARED, shape.shared_bytes, content_uninitialised());
    m->kernel_first_object = m->next_dynamic_id;
    intmap_put(&m->launched, (uintptr_t)kernel, kernel);
    m->launches++;
    choose_thread(m, l, shape);
    if (routine_of(m, kernel)->is_user_code) {
        m->launch = l;
        run_thread(m, l);
        m->launch = NULL;
    } else {
        const char *name = demangle_qualified(m->mem, ir_name(kernel));
        if (!strstr(name, "EmptyKernel"))
            require_unknown(m, "a kernel of the toolkit's own libraries");
        forget_device_memory(m, "memory that a library's kernel may write");
    }
    m->now = (state){host.path, visible_memory(m, host.memory)};
    m->endings = endings;
    m->alive = true;
}
