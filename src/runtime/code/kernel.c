/* Prepares a kernel at its first launch, and keeps its counts. */
#include "runtime/code/kernel.h"

#include "ir/clone.h"
#include "ir/slice.h"
#include "runtime/code/machine_code.h"
#include "runtime/objects/objects.h"

enum { MAX_INLINING = 256, MAX_REASONS = 20, MAX_PARAMETERS = 1 << 15 };

static arena *lasting;
static strmap lasting_texts;

const char *intern_text(const char *text)
{
    char *known = strmap_get(&lasting_texts, str_of(text));
    if (!known) {
        lasting = lasting ? lasting : arena_create();
        known = arena_strndup(lasting, text, strlen(text));
        strmap_put(lasting, &lasting_texts, str_of(known), known);
    }
    return known;
}

frames lasting_source_frames(const ptx_module *m, const ptx_loc *loc)
{
    frame chain[MAX_INLINING];
    size_t count = 0;
    for (; loc; loc = loc->caller) {
        const char *path = ptx_module_file(m, loc->file);
        count -= path && count == MAX_INLINING;
        if (path && loc->line)
            chain[count++] = (frame){.file = intern_text(path), .line = loc->line};
    }
    return (frames){count ? arena_copy(lasting, chain, count * sizeof *chain) : NULL, count};
}

access_kind access_of_role(ptx_role role)
{
    return role == ADDR_READ ? ACCESS_READ : role == ADDR_WRITE ? ACCESS_WRITE : ACCESS_ATOMIC;
}

kernel *kernel_named(module_code *code, const char *name)
{
    kernel *k = strmap_get(&code->kernels, str_of(name));
    if (k)
        return k;
    arena *mem = code->module->mem;
    k = ARENA_NEW(mem, kernel);
    *k = (kernel){code, intern_text(name)};
    strmap_put(mem, &code->kernels, str_of(k->name), k);
    VEC_PUSH(mem, code->kernel_list, k);
    return k;
}

void kernel_destroy(kernel *k)
{
    kernel_send_summary(k);
    for (tool_id id = 0; id < TOOL_COUNT; id++) {
        const tool_operations *tool = active_tools()->operations[id];
        if (k->tool_data[id] && tool->forget_kernel)
            tool->forget_kernel(k);
    }
    if (k->verdicts)
        verdicts_destroy(k->verdicts);
    if (k->mem)
        arena_destroy(k->mem);
}

void kernel_give_up(kernel *k, const char *reason)
{
    k->problem = intern_text(reason);
    if (reason == k->code->problem)
        channel_send_note("some kernels run unchecked: %s", reason);
    else
        channel_send_note("the kernel %s runs unchecked: %s", k->name, reason);
}

static void add_parameter(kernel *k, size_t offset_bytes, size_t size_bytes)
{
    VEC_PUSH(k->code->module->mem, k->layout.places, (parameter_place){offset_bytes, size_bytes});
    k->layout.size_bytes = MAX(k->layout.size_bytes, offset_bytes + size_bytes);
}

const parameter_layout *kernel_parameters(kernel *k, void *handle, const context *c)
{
    const launchable *l = k->has_layout ? NULL : modules_find_launchable(handle, c);
    size_t offset, size;
    for (size_t i = 0;
         l && i < MAX_PARAMETERS && !DRIVER(cuFuncGetParamInfo)(l->original, i, &offset, &size);
         i++)
        add_parameter(k, offset, size);
    k->has_layout = true;
    return &k->layout;
}

static status cut_from_module(kernel *k, diag *d)
{
    ptx_symbol *symbol = ptx_module_find(k->code->ptx, k->name);
    if (!symbol || !symbol->function || !symbol->function->is_kernel ||
        !symbol->function->is_defined)
        return DIAG(d, ST_NOT_FOUND, "its module's PTX does not hold it");
    diag cause;
    if (ptx_slice(k->mem, k->code->ptx, &symbol, 1, &k->slice, &cause) != ST_OK)
        return DIAG(d, ST_BAD_INPUT, "its PTX could not be read: %s", cause.message);
    k->uses_function_pointers = ptx_uses_function_pointers(&k->slice);
    const ptx_function *f = k->entry = symbol->function;
    for (size_t i = 0; i < f->params.count; i++)
        add_parameter(k, ptx_param_offset(f, i), ptx_symbol_size(f->params.at[i]));
    k->has_layout = true;
    return ST_OK;
}

static status lift_from_module(kernel *k, diag *d)
{
    diag cause;
    if (machine_code_lift(k, &cause) != ST_OK)
        return DIAG(d, ST_UNSUPPORTED, "it has no PTX, and %s", cause.message);
    k->entry = k->slice.functions.at[0];
    VEC_EACH (parameter, k->machine->parameters)
        add_parameter(k, parameter->offset_bytes, parameter->size_bytes);
    k->has_layout = true;
    return ST_OK;
}

void kernel_prepare(kernel *k)
{
    if (k->is_prepared)
        return;
    k->is_prepared = true;
    k->mem = arena_create();
    diag d;
    if (k->code->problem)
        kernel_give_up(k, k->code->problem);
    else if ((k->code->machine ? lift_from_module(k, &d) : cut_from_module(k, &d)) != ST_OK)
        kernel_give_up(k, d.message);
}

static bool was_number(uint32_t offset_bytes, const void *data)
{
    const kernel *k = data;
    VEC_EACH (offset, k->number_offsets)
        if (*offset == offset_bytes)
            return true;
    return false;
}

program *kernel_analyse_form(const kernel *k, ptx_module *form)
{
    return program_analyse(form, &(argument_hints){was_number, k});
}

status kernel_copy_program(const kernel *k, arena *mem, program **out, diag *d)
{
    *out = kernel_analyse_form(k, ptx_clone(mem, &k->slice));
    return (*out)->excess ? DIAG(d, ST_UNSUPPORTED, "%s", (*out)->excess) : ST_OK;
}

static void note_numbers(kernel *k, void *const *parameters)
{
    for (size_t i = 0; i < k->layout.places.count; i++) {
        uint32_t start = k->layout.places.at[i].offset_bytes,
                 end = start + k->layout.places.at[i].size_bytes;
        for (uint32_t at = ALIGN_UP(start, 8); at + 8 <= end; at += 8) {
            int64_t value;
            memcpy(&value, (const char *)parameters[i] + (at - start), sizeof value);
            if (value < INT64_C(1) << 36 && !objects_find(value))
                VEC_PUSH(k->mem, k->number_offsets, at);
        }
    }
}

static slot_use describe_slot(const kernel *k, const argument_slot *slot, frames *first_access)
{
    slot_use use = {.width_bytes = slot->width_bytes};
    const parameter_place *places = k->layout.places.at;
    while (use.parameter + 1U < k->layout.places.count &&
           places[use.parameter + 1].offset_bytes <= slot->offset_bytes)
        use.parameter++;
    use.offset_bytes = slot->offset_bytes - places[use.parameter].offset_bytes;
    VEC_EACH (r, k->program->routines) {
        VEC_EACH (s, (*r)->sites) {
            if (is_tensor_map(slot) && s->extent == EXTENT_BOX && !use.access &&
                s->map_offset_bytes == slot->offset_bytes) {
                use.access = s->role == ADDR_WRITE ? ACCESS_READ : ACCESS_WRITE;
                *first_access = lasting_source_frames(k->program->module, s->instr->loc);
            }
            if (!slot->may_point || !s->root || use.access)
                continue;
            use.may_be_root |= s->root->kind == ROOT_MERGE && !was_number(slot->offset_bytes, k);
            if (s->root->kind == ROOT_ARGUMENT && s->root->offset_bytes == slot->offset_bytes) {
                use.may_be_root = true;
                use.is_handle = s->extent == EXTENT_HANDLE;
                use.is_surface = use.is_handle && is_surface_access(s->instr);
                use.access = access_of_role(s->role);
                *first_access = lasting_source_frames(k->program->module, s->instr->loc);
            }
        }
    }
    return use;
}

static bool is_python(frames source)
{
    const char *extension =
        source.count && source.at[0].file ? strrchr(source.at[0].file, '.') : NULL;
    return extension && text_is(extension, ".py");
}

void kernel_analyse(kernel *k, void *const *parameters)
{
    diag d;
    note_numbers(k, parameters);
    if (kernel_copy_program(k, k->mem, &k->program, &d) != ST_OK) {
        kernel_give_up(k, d.message);
        return;
    }
    if (k->program->foreign_function) {
        diag_set(&d, "it calls %s, for which there is no PTX", k->program->foreign_function);
        kernel_give_up(k, d.message);
        return;
    }
    if (!k->machine)
        k->flags = flag_use_of_ptx(k->program);
    k->prover = prover_create(k->program);
    k->verdicts = verdicts_create(k->prover);
    k->doubts = arena_alloc(k->mem, k->program->site_count + 1);
    k->first_accesses = ARENA_ARRAY(k->mem, frames, k->prover->slots.count);
    k->slots = ARENA_ARRAY(k->mem, slot_use, k->prover->slots.count);
    for (size_t i = 0; i < k->prover->slots.count; i++) {
        const argument_slot *slot = &k->prover->slots.at[i];
        k->slots[i] = describe_slot(k, slot, &k->first_accesses[i]);
        k->is_from_python |= is_python(k->first_accesses[i]);
        if (slot->may_point || is_tensor_map(slot))
            VEC_PUSH(k->mem, k->pointer_slots, i);
    }
}

static launch_plan *new_plan(kernel *k, const site_needs *needs)
{
    launch_plan *plan = ARENA_NEW(lasting, launch_plan);
    plan->needs = arena_copy(lasting, needs, k->program->site_count + 1);
    plan->needs_twin = k->program->allocates || k->program->frees || k->program->has_marks ||
                       k->uses_function_pointers ||
                       (k->program->stack != STACK_STATIC && !k->machine);
    VEC_EACH (r, k->program->routines) {
        VEC_EACH (s, (*r)->sites) {
            bool is_checked = needs[s->id] || checks_proved_sites();
            bool can_test = k->machine ? patch_can_test(s) : s->extent != EXTENT_UNKNOWN;
            plan->needs_twin |= is_checked && can_test;
            if (needs[s->id] && !can_test && !plan->is_partial) {
                plan->is_partial = true;
                const char *callee = external_callee(s->instr);
                channel_send_note("the accesses of %s are not checked",
                                  callee ? callee : s->instr->name->text);
            }
        }
    }
    if (k->program->unknown_directive) {
        plan->is_partial = true;
        channel_send_note("the kernel %s has a .%s directive whose effect is not known", k->name,
                          k->program->unknown_directive);
    }
    VEC_PUSH(k->mem, k->plans[TOOL_MEMCHECK], plan);
    return plan;
}

launch_plan *kernel_plan_for(kernel *k, verdict *v)
{
    if (v->plan)
        return v->plan;
    for (uint32_t i = 0; i < k->program->site_count; i++)
        k->doubts[i] = k->doubts[i] ? k->doubts[i] : v->proof.doubts[i];
    VEC_EACH (plan, k->plans[TOOL_MEMCHECK])
        if (memcmp((*plan)->needs, v->proof.needs, k->program->site_count) == 0)
            return v->plan = *plan;
    return v->plan = new_plan(k, v->proof.needs);
}

launch_plan *kernel_plan_without_checks(kernel *k)
{
    if (!k->plans[TOOL_MEMCHECK].count)
        new_plan(k, arena_alloc(k->mem, k->program->site_count + 1));
    return k->plans[TOOL_MEMCHECK].at[0];
}

launch_plan *kernel_plan_of(kernel *k, tool_id tool, launch_plan model)
{
    VEC_EACH (at, k->plans[tool]) {
        launch_plan *plan = *at;
        if (plan->needs_twin == model.needs_twin && plan->is_partial == model.is_partial &&
            str_equal((str){(char *)plan->needs, plan->need_count},
                      (str){(char *)model.needs, model.need_count}))
            return plan;
    }
    model.needs = model.need_count ? arena_copy(lasting, model.needs, model.need_count) : NULL;
    VEC_PUSH(k->mem, k->plans[tool], arena_copy(lasting, &model, sizeof model));
    return VEC_LAST(k->plans[tool]);
}

const added_plans *kernel_added_plans(kernel *k, const added_plans *model)
{
    VEC_EACH (known, k->plan_sets)
        if (memcmp(*known, model, sizeof *model) == 0)
            return *known;
    VEC_PUSH(k->mem, k->plan_sets, arena_copy(lasting, model, sizeof *model));
    return VEC_LAST(k->plan_sets);
}

launch_plan *kernel_unproved_plan(kernel *k)
{
    if (!k->plans[TOOL_MEMCHECK].count) {
        launch_plan plan = {.needs_twin = true};
        VEC_PUSH(k->mem, k->plans[TOOL_MEMCHECK], arena_copy(lasting, &plan, sizeof plan));
    }
    return k->plans[TOOL_MEMCHECK].at[0];
}

void kernel_count_launch(kernel *k, route taken)
{
    run_counters *counters = &shim_run()->counters;
    if (k)
        k->launches[taken]++;
    if (taken == ROUTE_PARTIAL)
        counters->partial++;
    ++*(taken == ROUTE_PROVED    ? &counters->proved
        : taken == ROUTE_GUARDED ? &counters->guarded
        : taken == ROUTE_LIBRARY ? &counters->library
        : taken == ROUTE_SKIPPED ? &counters->skipped
                                 : &counters->checked);
}

typedef VEC(const char *) reason_list;

static void add_reason(arena *mem, reason_list *reasons, const ptx_module *m, const site *s,
                       doubt why)
{
    const ptx_loc *loc = ptx_loc_of_user(m, s->instr->loc);
    const char *text = doubt_text(why);
    if (loc)
        text = arena_printf(mem, "%s:%u: %s", basename(ptx_module_file(m, loc->file)), loc->line,
                            text);
    VEC_EACH (known, *reasons)
        if (text_is(*known, text))
            return;
    if (reasons->count < MAX_REASONS)
        VEC_PUSH(mem, *reasons, text);
}

void kernel_send_summary(const kernel *k)
{
    kernel_report report = {k->name, k->launches[ROUTE_PROVED],
                            k->launches[ROUTE_CHECKED] + k->launches[ROUTE_PARTIAL],
                            k->launches[ROUTE_GUARDED], .library = k->launches[ROUTE_LIBRARY]};
    if (!settings()->list_kernels ||
        !(report.proved + report.checked + report.guarded + report.library))
        return;
    arena *mem = arena_create();
    reason_list reasons = {0};
    if (k->problem)
        VEC_PUSH(mem, reasons, k->problem);
    if (k->library_call)
        VEC_PUSH(mem, reasons,
                 arena_printf(mem, "launched by %s's %s", k->library, k->library_call));
    if (k->patch_problem)
        VEC_PUSH(mem, reasons, k->patch_problem);
    if (k->doubts && (k->program->allocates || k->program->frees))
        VEC_PUSH(mem, reasons, "it calls malloc or free");
    if (k->doubts && k->program->has_marks)
        VEC_PUSH(mem, reasons, "it tests exact bounds, from warpsan cc");
    if (k->doubts && k->program->stack != STACK_STATIC)
        VEC_PUSH(mem, reasons, "the depth of its stack is not known beforehand");
    if (k->doubts && k->uses_function_pointers)
        VEC_PUSH(mem, reasons, "it uses function pointers");
    for (size_t i = 0; k->doubts && i < k->program->routines.count; i++) {
        VEC_EACH (s, k->program->routines.at[i]->sites) {
            report.sites++;
            report.unproved_sites += k->doubts[s->id] != DOUBT_NONE;
            if (k->doubts[s->id])
                add_reason(mem, &reasons, k->program->module, s, k->doubts[s->id]);
        }
    }
    if (k->coverage) {
        report.unproved_sites = MIN(k->coverage->kept_checks, report.sites);
        reasons.count = k->problem != NULL;
    }
    report.partial = k->launches[ROUTE_PARTIAL];
    report.registers = k->own_occupancy.registers;
    report.warps_per_sm = k->own_occupancy.warps;
    report.checked_registers = k->run_occupancy.registers;
    report.checked_warps_per_sm = k->run_occupancy.warps;
    report.reasons = reasons.at;
    report.reason_count = reasons.count;
    channel_send_kernel(&report);
    arena_destroy(mem);
}
