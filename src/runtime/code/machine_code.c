/* Decoded instructions take much room and little time, so they are never kept. */
#include "runtime/code/machine_code.h"

#include "sass/lift/lift.h"

static uint32_t file_number(ptx_module *m, const char *path)
{
    VEC_EACH (file, m->files)
        if (text_is(file->path, path))
            return file->number;
    VEC_PUSH(m->mem, m->files, (ptx_file){m->files.count + 1, intern_text(path)});
    return m->files.count;
}

static const ptx_loc *loc_of(ptx_module *m, cubin_sources places)
{
    const ptx_loc *caller = NULL;
    for (size_t i = places.count; i--;) {
        ptx_loc loc = {.file = file_number(m, places.at[i].file),
                       .line = places.at[i].line,
                       .column = places.at[i].column,
                       .depth = caller ? caller->depth + 1 : 0,
                       .caller = caller};
        caller = arena_copy(m->mem, &loc, sizeof loc);
    }
    return caller;
}

static void add_lines(kernel *k, arena *scratch)
{
    const cubin_lines *lines = cubin_read_lines(scratch, k->machine);
    for (ptx_instr *instr = k->slice.functions.at[0]->first; lines && instr; instr = instr->next)
        if (instr->origin && ptx_ops[ptx_opcode(instr)].width != WIDTH_NONE)
            instr->loc = loc_of(
                &k->slice, cubin_source_at(scratch, lines, (instr->origin - 1) * SASS_INSTR_BYTES));
}

status machine_code_lift(kernel *k, diag *d)
{
    cubin_kernel *found = ARENA_NEW(k->mem, cubin_kernel);
    status st = cubin_find_kernel(k->mem, k->code->machine, k->name, found, d);
    if (st != ST_OK)
        return st;
    arena *scratch = arena_create();
    sass_code code;
    if ((st = sass_read_kernel(scratch, found, &code, d)) == ST_OK &&
        (st = sass_lift(k->mem, &code, &k->slice, d)) == ST_OK) {
        k->machine = found;
        k->flags = flag_use_of_machine_code(&code);
        add_lines(k, scratch);
    }
    arena_destroy(scratch);
    return st;
}

static bool find_variable(const cubin_symbol *variable, uint64_t *address, void *data)
{
    twin_draft *b = data;
    CUdeviceptr found;
    size_t size_bytes;
    if (!module_find_variable(b->code->module, variable->name, &found, &size_bytes)) {
        bool is_literal = variable->initial.length || variable->kind == CUBIN_CONSTANT;
        b->missing_variable = is_literal ? b->missing_variable : variable->name;
        return false;
    }
    *address = found;
    return true;
}

status machine_code_patch(twin_draft *draft, patch_options options, diag *d)
{
    if (draft->code->sm != PATCH_TESTED_SM && settings()->machine_code != MACHINE_CODE_PATCH)
        return DIAG(d, ST_UNSUPPORTED,
                    "patches have not been run on sm_%u; '--machine-code patch' tries them",
                    draft->code->sm);
    sass_code code;
    status st = sass_read_kernel(draft->mem, draft->twin->kernel->machine, &code, d);
    options.register_limit = draft->twin->register_limit;
    options.has_clusters = draft->twin->has_clusters;
    options.picked = draft->twin->picked;
    options.find_variable = find_variable;
    options.context = draft;
    draft->patched = ARENA_NEW(draft->mem, patched_kernel);
    if (st == ST_OK)
        st = patch_kernel(draft->mem, &code, draft->program, &options, draft->patched, d);
    draft->layout = draft->patched->layout;
    return st;
}
