/* Runs the lifter's steps. */
#include "sass/lift/lifter.h"

enum { PTX_VERSION = 90 };

void lifter_fail(lifter *l, const char *reason)
{
    if (l->status == ST_OK && l->instr)
        l->status = DIAG(l->d, ST_UNSUPPORTED, "offset 0x%x: %s",
                         instr_index(l, l->instr) * SASS_INSTR_BYTES, reason);
    else if (l->status == ST_OK)
        l->status = DIAG(l->d, ST_UNSUPPORTED, "%s", reason);
}

static ptx_function *declare_kernel(ptx_module *m, const char *name)
{
    ptx_function *f = ARENA_NEW(m->mem, ptx_function);
    *f = (ptx_function){.module = m, .is_kernel = true, .is_defined = true};
    f->symbol = ARENA_NEW(m->mem, ptx_symbol);
    *f->symbol = (ptx_symbol){.kind = SYM_FUNCTION,
                              .name = arena_printf(m->mem, "%s", name),
                              .linkage = LINK_VISIBLE,
                              .function = f};
    VEC_PUSH(m->mem, m->functions, f);
    strmap_put(m->mem, &m->symbols, str_of(f->symbol->name), f->symbol);
    return f;
}

static void run_steps(lifter *l)
{
    static void (*const steps[])(lifter *) = {build_skeleton, assign_slots,   declare_spaces,
                                              walk_blocks,    schedule_nodes, emit_nodes};
    for (size_t i = 0; i < COUNT_OF(steps) && l->status == ST_OK; i++) {
        l->instr = NULL;
        steps[i](l);
    }
}

status sass_lift(arena *mem, const sass_code *code, ptx_module *out, diag *d)
{
    const bank_layout *layout = bank_layout_of(code->sm);
    if (!layout)
        return DIAG(d, ST_UNSUPPORTED, "the driver's constants for sm_%u are not known", code->sm);
    *out = (ptx_module){.mem = mem,
                        .version = PTX_VERSION,
                        .sm = code->sm,
                        .target = arena_printf(mem, "sm_%u", code->sm)};
    arena *scratch = arena_create();
    lifter *l = ARENA_NEW(scratch, lifter);
    *l = (lifter){.code = code,
                  .kernel = code->kernel,
                  .layout = layout,
                  .scratch = scratch,
                  .g = ARENA_NEW(scratch, graph),
                  .b = {declare_kernel(out, code->kernel->name)},
                  .d = d};
    graph_start(l->g, scratch, code->count);
    run_steps(l);
    status st = l->status;
    intmap_free(&l->variables);
    arena_destroy(scratch);
    return st;
}
