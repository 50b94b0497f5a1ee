/* Ties a twin that has been loaded to its original module and to the context. */
#include "runtime/code/twin_link.h"

#include "runtime/memory/textures.h"
#include "runtime/objects/address_space.h"

static CUresult write_variable(const twin_draft *b, const char *name, uint64_t offset_bytes,
                               const void *from, size_t size_bytes)
{
    CUdeviceptr to;
    size_t ignored;
    CUresult result = DRIVER(cuModuleGetGlobal_v2)(&to, &ignored, b->twin->module, name);
    return result ? result : context_write(b->context, to + offset_bytes, from, size_bytes);
}

static CUresult apply_patch(const twin_draft *b, const twin_patch *patch)
{
    size_t index = 0;
    while (b->layout.borrowed.at[index] != patch->relocation.target)
        index++;
    uint64_t value =
        (b->addresses.at[index] + patch->relocation.addend) >> patch->relocation.shift_bits;
    return write_variable(b, patch->holder->name, patch->relocation.offset_bytes, &value,
                          MIN(patch->relocation.size_bytes, sizeof value));
}

/* A place stands for one kernel, except in a joint twin. A suppression may also name the launch,
 * and a report on machine code takes its line from there. */
static call_origin telling_origin(const twin_draft *b)
{
    bool launches_differ =
        !b->twin->kernel || b->twin->kernel->machine || settings()->has_suppressions;
    return launches_differ ? UINT64_MAX : UINT32_MAX;
}

static CUresult link_to_original(const twin_draft *b)
{
    twin_link link = {.arena = address_space_base(),
                      .telling_origin = telling_origin(b),
                      .textures = textures_base(b->context),
                      .reaches_host_memory = b->context->reaches_host_memory};
    link.twin = twin_records_add(b->program->module, &b->layout, b->twin->kernel, b->twin->added);
    memcpy(&link.state, &b->context->state, sizeof b->context->state);
    if (b->patched) {
        b->patched->parameter.header.link = link;
        return CUDA_SUCCESS;
    }
    CUresult result = write_variable(b, TWIN_LINK_NAME, 0, &link, sizeof link);
    if (result == CUDA_SUCCESS && b->addresses.count)
        result = write_variable(b, TWIN_VARIABLES_NAME, 0, b->addresses.at,
                                b->addresses.count * sizeof(CUdeviceptr));
    VEC_EACH (patch, b->layout.patches)
        result = result ? result : apply_patch(b, patch);
    return result;
}

static void record_owned_variables(const twin_draft *b)
{
    VEC_EACH (v, b->layout.owned) {
        CUdeviceptr address;
        size_t size_bytes;
        if (DRIVER(cuModuleGetGlobal_v2)(&address, &size_bytes, b->twin->module, (*v)->name) ==
            CUDA_SUCCESS)
            module_record_variable(b->code->module, b->context, (*v)->name, address, size_bytes);
    }
}

static const patch_parameter *keep_parameter(arena *mem, const patch_parameter *from)
{
    patch_parameter *kept = arena_copy(mem, from, sizeof *from);
    if (from->rules.count)
        kept->rules.at = arena_copy(mem, from->rules.at, from->rules.count * sizeof(limit_rule));
    return kept;
}

static CUresult find_entries(const twin_draft *b)
{
    arena *mem = b->code->module->mem;
    twin *t = b->twin;
    t->entries = ARENA_ARRAY(mem, twin_entry, b->layout.kernels.count);
    VEC_EACH (k, b->layout.kernels) {
        twin_entry *entry = &t->entries[t->entry_count++];
        *entry = (twin_entry){intern_text(k->function->symbol->name),
                              .argument_count = k->argument_offsets.count};
        if (entry->argument_count)
            entry->argument_offsets =
                arena_copy(mem, k->argument_offsets.at, entry->argument_count * sizeof(uint32_t));
        entry->patch = b->patched ? keep_parameter(mem, &b->patched->parameter) : NULL;
        CUresult result = DRIVER(cuModuleGetFunction)(&entry->function, t->module, entry->kernel);
        if (result == CUDA_SUCCESS)
            result = DRIVER(cuFuncGetAttribute)(
                &entry->max_threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, entry->function);
        if (result != CUDA_SUCCESS)
            return result;
    }
    return CUDA_SUCCESS;
}

status twin_link_loaded(twin_draft *b, diag *d)
{
    module_record_variables(b->code, b->context);
    CUresult result = link_to_original(b);
    if (result != CUDA_SUCCESS || (result = find_entries(b)) != CUDA_SUCCESS) {
        DRIVER(cuModuleUnload)(b->twin->module);
        return DIAG(d, ST_SYSTEM, "its checked copy did not load (%s)", driver_error_name(result));
    }
    record_owned_variables(b);
    b->twin->plain_slots = b->used_plain_slots;
    b->twin->shared_unit_bytes = dynamic_shared_unit(b->stand_in);
    b->twin->looks_up_ranges = b->layout.looks_up_ranges;
    b->twin->loads_pointers = b->layout.loads_pointers;
    b->twin->has_rootless_accesses = b->layout.has_rootless_accesses;
    b->twin->looks_up_textures = b->layout.looks_up_textures;
    return ST_OK;
}
