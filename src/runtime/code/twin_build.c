/* Instruments or patches a kernel, and loads the result. */
#include "base/file.h"
#include "instrument/rewriter.h"
#include "ir/clone.h"
#include "ir/slice.h"
#include "runtime/code/excuses.h"
#include "runtime/code/machine_code.h"
#include "runtime/code/registers.h"
#include "runtime/code/tool.h"
#include "runtime/code/twin_link.h"
#include "runtime/objects/range_table.h"

bool joint_twin_owns(module_code *code, const char *variable)
{
    ptx_symbol *v = code->ptx ? ptx_module_find(code->ptx, variable) : NULL;
    if (!v || !v->relocations.count || code->joint_twin_failed)
        return false;
    arena *mem = arena_create();
    ptx_module slice;
    diag ignored;
    bool owns =
        ptx_slice(mem, code->ptx, &v, 1, &slice, &ignored) == ST_OK && slice.functions.count;
    arena_destroy(mem);
    return owns;
}

/* The assembler drops the names of string literals and of its own tables, which are never written.
 */
static bool borrows(const ptx_symbol *v, void *data)
{
    twin_draft *b = data;
    CUdeviceptr address;
    size_t size_bytes;
    if (!b->twin->kernel && joint_twin_owns(b->code, v->name))
        return false;
    if (!module_find_variable(b->code->module, v->name, &address, &size_bytes)) {
        b->missing_variable = v->initial_bytes ? b->missing_variable : v->name;
        return false;
    }
    VEC_PUSH(b->mem, b->addresses, address);
    return true;
}

static unsigned register_limit(const ptx_function *entry, void *data)
{
    twin_draft *b = data;
    if (b->layout.looks_up_ranges)
        b->twin->register_limit = b->twin->limit_with_look_ups;
    unsigned limit = b->twin->kernel
                         ? b->twin->register_limit
                         : registers_for_any_block(b->code->module, entry->symbol->name);
    b->job.max_registers = MIN(b->job.max_registers, limit);
    return limit;
}

static uint32_t frame_bytes(const ptx_function *f, void *data)
{
    const twin_draft *b = data;
    return native_frame_bytes(b->code, draft_kernel_name(b), f);
}

static uint32_t excuses(const ptx_function *f, const ptx_loc *loc, void *data)
{
    const twin_draft *b = data;
    return excuses_at(&b->excuses, f, loc);
}

/* A twin is linked with the very device runtime that the original was. */
static status find_device_runtime(twin_draft *b, diag *d)
{
    b->job.library = image_device_runtime(&b->code->module->image);
    if (!b->job.library.length)
        return DIAG(d, ST_NOT_FOUND, "it calls %s, and its module does not hold the device runtime",
                    b->program->runtime_function);
    return ST_OK;
}

static status load(twin_draft *b, str code, diag *d)
{
    if (!b->patched)
        return compile_load(b->job, code, &b->twin->module, d);
    CUresult result = DRIVER(cuModuleLoadData)(&b->twin->module, code.at);
    return result
               ? DIAG(d, ST_SYSTEM, "a patched copy did not load (%s)", driver_error_name(result))
               : ST_OK;
}

static str code_of(twin_draft *b)
{
    return b->patched ? b->patched->cubin : compile_to_code(b->mem, b->job);
}

/* Other threads go on launching while we compile, so the device may be busy again by the end. Where
 * the launch cannot give way then, or compiling and loading are one call, the lock holds them back.
 */
static status compile_and_load(twin_draft *b, bool *is_busy, diag *d)
{
    if (b->missing_variable)
        return DIAG(d, ST_NOT_FOUND, "the driver does not know its variable %s",
                    b->missing_variable);
    if (!is_busy)
        return load(b, code_of(b), d);
    shim_unlock();
    assert_lock(false);
    str code = code_of(b);
    shim_lock();
    if ((*is_busy = twin_load_would_hang(b->context)))
        return DIAG(d, ST_SYSTEM, "the device is busy");
    bool is_unlocked = code.length || b->context->is_cpu_device;
    if (is_unlocked)
        shim_unlock();
    status st = load(b, code, d);
    if (is_unlocked)
        shim_lock();
    if (b->code->module->is_unloaded || b->context->has_ended)
        return DIAG(d, ST_NOT_FOUND, "its module has been unloaded");
    return st;
}

/* The memory tool's comes last. A joint twin serves every launch, and so is built for no plan. */
static status make_passes(twin_draft *b, twin_pass **passes, diag *d)
{
    const added_plans *added = b->twin->added;
    status st = context_prepare_for_twins(b->context, false, d);
    for (tool_id id = FIRST_ADDED_TOOL; id < TOOL_COUNT && st == ST_OK; id++) {
        const tool_operations *tool = active_tools()->operations[id];
        const launch_plan *plan = added ? added->of[id] : NULL;
        if (tool && (plan || !b->twin->kernel))
            st = tool->make_pass(b, plan, passes, d);
        if (*passes) {
            (*passes++)->tool = id;
            b->twin->passes |= 1U << id;
        }
    }
    return st == ST_OK ? memory_tool()->make_pass(b, NULL, passes, d) : st;
}

static status instrument_with_tools(twin_draft *b, const instrument_options *options, strbuf *text,
                                    diag *d)
{
    twin_pass *passes[TOOL_COUNT + 1] = {0};
    status st = make_passes(b, passes, d);
    if (st != ST_OK) {
        passes_release(passes);
        return st;
    }
    st = instrument(b->program, passes, options, &b->layout, text, d);
    b->twin->data = b->layout.data;
    b->twin->spare_shared_bytes = b->layout.spare_shared_bytes;
    if (b->twin->coverage.has_large_frames)
        b->twin->stack = STACK_RECURSIVE;
    return st;
}

static bool checks_callees(const twin_draft *b)
{
    VEC_EACH (r, b->program->routines)
        VEC_EACH (s, (*r)->sites)
            if (!(*r)->f->is_kernel && (!b->twin->needs || b->twin->needs[s->id]))
                return true;
    return false;
}

static bool polls(const twin *t)
{
    for (tool_id id = FIRST_ADDED_TOOL; id < TOOL_COUNT; id++) {
        const tool_operations *tool = active_tools()->operations[id];
        if (tool && tool->polls && (t->passes & 1U << id))
            return true;
    }
    return false;
}

/* A call through a pointer, or in a debug build, saves registers however it is compiled. */
static bool has_hot_calls(const twin_draft *b)
{
    if (b->twin->passes)
        return polls(b->twin);
    return b->twin->kernel && b->job.optimise && checks_callees(b);
}

/* Unoptimised code fuses no product with a sum, and so may round differently. */
static compile_retry retry_for(const twin_draft *b)
{
    if (!polls(b->twin))
        return RETRY_LINKED;
    VEC_EACH (r, b->program->routines)
        PTX_EACH_INSTR (instr, (*r)->f)
            if (is_fusable_product(instr))
                return RETRY_NOT;
    return RETRY_UNOPTIMISED;
}

static void save_for_study(const twin_draft *b)
{
    const char *folder = getenv("WARPSAN_SAVE_TWINS"), *name = draft_kernel_name(b);
    if (folder)
        file_replace(arena_printf(b->mem, "%s/%.200s.ptx", folder, name ? name : "joint"),
                     b->job.text, &(diag){0});
}

static status instrument_and_load(twin_draft *b, bool *is_busy, diag *d)
{
    instrument_options options = {.borrows = borrows,
                                  .register_limit = register_limit,
                                  .frame_bytes = frame_bytes,
                                  .excuses = excuses,
                                  .context = b,
                                  .newest_version = compile_newest_version()};
    strbuf text = {0};
    b->twin->stack = b->program->stack;
    b->job = (compile_job){.device = b->context->device,
                           .sm = b->context->sm,
                           .optimise = !b->program->module->is_debug,
                           .max_registers = MAX_REGISTERS};
    status st = b->program->runtime_function ? find_device_runtime(b, d) : ST_OK;
    if (st == ST_OK)
        st = instrument_with_tools(b, &options, &text, d);
    if (st == ST_OK && b->layout.may_round_differently && !b->context->is_cpu_device)
        st = DIAG(d, ST_UNSUPPORTED, ROUNDING_DOUBT);
    b->job.has_hot_calls = has_hot_calls(b);
    b->job.retry = retry_for(b);
    b->job.text = (str){text.at, text.length};
    if (st == ST_OK) {
        save_for_study(b);
        st = compile_and_load(b, is_busy, d);
    }
    strbuf_free(&text);
    return st;
}

static status load_patch(twin_draft *b, bool *is_busy, diag *d)
{
    bool has_fixed_stack = b->machine->stack_bytes != UINT32_MAX;
    b->twin->stack =
        has_fixed_stack && b->program->stack == STACK_STATIC ? STACK_STATIC : STACK_SHALLOW;
    b->twin->data.offset_bytes[TOOL_MEMCHECK] = patch_bounds_offset(0);
    b->twin->is_partial = b->patched->unchecked;
    if (b->patched->unchecked)
        channel_send_note("in machine code, the accesses of %s are not checked",
                          b->patched->unchecked);
    return compile_and_load(b, is_busy, d);
}

static status patch(twin_draft *b, diag *d)
{
    return memory_tool()->patch(b, (patch_options){.excuses = excuses}, d);
}

static status build_from_machine_code(twin_draft *b, bool *is_busy, diag *d)
{
    b->machine = b->twin->kernel->machine;
    status st = patch(b, d);
    return st == ST_OK ? load_patch(b, is_busy, d) : st;
}

static status build_from_ptx(twin_draft *b, bool *is_busy, diag *d)
{
    twin_draft other = *b;
    if (machine_code_stands_in(&other) && patch(&other, d) == ST_OK) {
        status st = load_patch(&other, is_busy, d);
        if (st == ST_OK || (is_busy && *is_busy)) {
            *b = other;
            return st;
        }
    }
    intmap_free(&other.excuses);
    return instrument_and_load(b, is_busy, d);
}

static status gather_joint_roots(twin_draft *b, ptx_symbols *wanted, diag *d)
{
    ptx_module *m = b->code->ptx, slice;
    VEC_EACH (f, m->functions) {
        if (!(*f)->is_kernel || !(*f)->is_defined)
            continue;
        status st = ptx_slice(b->mem, m, &(*f)->symbol, 1, &slice, d);
        if (st != ST_OK)
            return st;
        if (ptx_uses_function_pointers(&slice))
            VEC_PUSH(b->mem, *wanted, (*f)->symbol);
    }
    VEC_EACH (v, m->variables)
        if (joint_twin_owns(b->code, (*v)->name))
            VEC_PUSH(b->mem, *wanted, *v);
    return ST_OK;
}

static status prepare_joint_program(twin_draft *b, diag *d)
{
    ptx_symbols wanted = {0};
    ptx_module slice;
    status st = gather_joint_roots(b, &wanted, d);
    if (st != ST_OK ||
        (st = ptx_slice(b->mem, b->code->ptx, wanted.at, wanted.count, &slice, d)) != ST_OK)
        return st;
    b->program = program_analyse(ptx_clone(b->mem, &slice), NULL);
    if (b->program->excess)
        return DIAG(d, ST_UNSUPPORTED, "%s", b->program->excess);
    if (b->program->foreign_function)
        return DIAG(d, ST_UNSUPPORTED, "its module calls %s, for which there is no PTX",
                    b->program->foreign_function);
    return ST_OK;
}

twin *twin_build(module_code *code, context *c, twin model, bool *is_busy, diag *d)
{
    model.context = c;
    twin_draft b = {code, c, arena_copy(code->module->mem, &model, sizeof model), arena_create()};
    CAPTURE_RELAXED;
    status st = model.kernel ? kernel_copy_program(model.kernel, b.mem, &b.program, d)
                             : prepare_joint_program(&b, d);
    if (st == ST_OK)
        st = (code->machine ? build_from_machine_code : build_from_ptx)(&b, is_busy, d);
    if (st == ST_OK)
        st = twin_link_loaded(&b, d);
    intmap_free(&b.excuses);
    arena_destroy(b.mem);
    if (st != ST_OK)
        return NULL;
    VEC_PUSH(code->module->mem, code->twins, b.twin);
    return b.twin;
}
