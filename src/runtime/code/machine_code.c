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

static bool has_address(const ptx_instr *instr)
{
    for (uint32_t i = 0; i < instr->operand_count; i++)
        if (instr->operands[i].kind == OPND_ADDRESS)
            return true;
    return ptx_opcode(instr) == OP_WGMMA_MMA;
}

static void add_lines(ptx_module *m, const cubin_kernel *machine, arena *scratch)
{
    const cubin_lines *lines = cubin_read_lines(scratch, machine);
    for (ptx_instr *instr = m->functions.at[0]->first; lines && instr; instr = instr->next)
        if (instr->origin && has_address(instr))
            instr->loc =
                loc_of(m, cubin_source_at(scratch, lines, (instr->origin - 1) * SASS_INSTR_BYTES));
}

static status lift(arena *mem, const cubin_kernel *machine, ptx_module *out, flag_use *flags,
                   diag *d)
{
    arena *scratch = arena_create();
    sass_code code;
    status st = sass_read_kernel(scratch, machine, &code, d);
    if (st == ST_OK && (st = sass_lift(mem, &code, out, d)) == ST_OK) {
        *flags = flag_use_of_machine_code(&code);
        add_lines(out, machine, scratch);
    }
    arena_destroy(scratch);
    return st;
}

status machine_code_lift(kernel *k, diag *d)
{
    cubin_kernel *found = ARENA_NEW(k->mem, cubin_kernel);
    status st = cubin_find_kernel(k->mem, k->code->machine, k->name, found, d);
    if (st == ST_OK && (st = lift(k->mem, found, &k->slice, &k->flags, d)) == ST_OK)
        k->machine = found;
    return st;
}

static bool may_patch(unsigned sm)
{
    return sm == PATCH_TESTED_SM || settings()->machine_code == MACHINE_CODE_PATCH;
}

/* Under `--proofs verify` a report is held against the proof of its very site. */
static bool wants_stand_in(const twin_draft *b)
{
    return b->twin->kernel && !has_added_tools() && settings()->proofs != PROOFS_VERIFY &&
           may_patch(b->code->sm) && !is_disabled(TECHNIQUE_STAND_IN_PATCHES);
}

static bool lacks_lines(const program *p, const site_needs *needs)
{
    VEC_EACH (s, p->routines.at[0]->sites)
        if ((!needs || needs[s->id]) && !(s->instr->loc && s->instr->loc->line))
            return true;
    return false;
}

bool machine_code_stands_in(twin_draft *b)
{
    unproved_ptx ptx = {b->program, b->twin->needs};
    const cubin *file = wants_stand_in(b) && patch_may_stand_in(ptx)
                            ? module_cubin_beside_ptx(b->code, b->context)
                            : NULL;
    cubin_kernel *found = ARENA_NEW(b->mem, cubin_kernel);
    ptx_module *lifted = ARENA_NEW(b->mem, ptx_module);
    diag ignored;
    if (!file || cubin_find_kernel(b->mem, file, b->twin->kernel->name, found, &ignored) != ST_OK ||
        lift(b->mem, found, lifted, &(flag_use){0}, &ignored) != ST_OK)
        return false;
    b->machine = found;
    b->program = kernel_analyse_form(b->twin->kernel, lifted);
    const stand_in *plan = b->stand_in = stand_in_plan(b->mem, ptx, b->program);
    return plan && dynamic_shared_unit(plan) <= b->twin->shared_unit_bytes &&
           (!lacks_lines(b->program, plan->needs) || lacks_lines(ptx.program, ptx.needs));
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
    if (!may_patch(draft->code->sm))
        return DIAG(d, ST_UNSUPPORTED,
                    "patches have not been run on sm_%u; '--machine-code patch' tries them",
                    draft->code->sm);
    sass_code code;
    status st = sass_read_kernel(draft->mem, draft->machine, &code, d);
    options.stand_in = draft->stand_in;
    options.needs = draft->stand_in ? draft->stand_in->needs : draft->twin->needs;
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
