/* The steps of a patch, and its choice of registers. */
#include "sass/patch/patcher.h"

/* Shadows get registers up to so many in all, or so many more than the original has. */
enum { REGISTERS_WITH_SHADOWS = 40, MOST_ADDED_REGISTERS = 24, USUAL_SCRATCH = 2 };

static unsigned register_count(const patcher *p)
{
    unsigned named = MAX(p->register_end, ROUTINE_REGISTERS);
    return MAX(p->code->kernel->registers, named + HIDDEN_REGISTERS);
}

static uint32_t count_register_homes(const patcher *p)
{
    unsigned own = p->code->kernel->registers;
    unsigned most =
        MIN(MAX(REGISTERS_WITH_SHADOWS, own + MOST_ADDED_REGISTERS), p->options->register_limit);
    unsigned taken = p->first_added + USUAL_SCRATCH + HIDDEN_REGISTERS;
    if (p->usage.calls_outside || most < taken)
        return 0;
    return MIN(p->home_count, (most - taken) / SHADOW_WORDS);
}

/* Emits all the code, from a fresh copy of the plan. */
static patcher attempt(const patcher *planned, uint32_t register_homes, bool borrows_registers)
{
    patcher p = *planned;
    p.register_homes = register_homes;
    p.borrows_registers = borrows_registers;
    p.first_scratch = p.first_added + register_homes * SHADOW_WORDS;
    p.register_end = register_homes ? p.first_scratch : 0;
    p.out->parameter.rules.count = 0;
    p.a = ARENA_NEW(p.mem, assembler);
    p.a->mem = p.mem;
    p.a->spare_uniform = p.usage.spare_uniform;
    p.a->sm = p.code->sm;
    p.a->scoreboard = p.usage.scoreboard;
    emit_code(&p);
    return p;
}

static patcher emit_within_limit(const patcher *planned)
{
    unsigned limit = MAX(planned->options->register_limit, planned->code->kernel->registers);
    for (uint32_t homes = count_register_homes(planned); !planned->usage.trades_registers;
         homes /= 2) {
        patcher p = attempt(planned, homes, false);
        if (register_count(&p) <= limit)
            return p;
        if (!homes)
            break;
    }
    return attempt(planned, 0, true);
}

static void find_constants(patcher *p)
{
    VEC_EACH (v, p->code->kernel->file->variables) {
        uint64_t there;
        if ((*v)->kind == CUBIN_CONSTANT && !p->has_constants_address &&
            p->options->find_variable(*v, &there, p->options->context)) {
            p->out->parameter.header.constants = there - (*v)->offset_bytes;
            p->has_constants_address = true;
        }
    }
}

static void lay_out_parameter(patcher *p)
{
    const cubin_kernel *k = p->code->kernel;
    patch_parameter *parameter = &p->out->parameter;
    uint32_t table_words = parameter->table.size_bytes / PAIR_BYTES;
    parameter->bounds_count = p->out->layout.kernels.at->argument_offsets.count + table_words + 1;
    parameter->header.block = (patch_block){k->reserved_shared_bytes, k->shared_bytes};
    if (p->usage.uses_reserved_shared)
        parameter->header.block = (patch_block){0, RESERVED_SHARED_BYTES + k->shared_bytes};
    if (p->usage.reads_constants)
        find_constants(p);
}

/* A stand-in must hold each access to just the object that a twin of PTX would. */
static status confirm_stand_in(patcher *p, diag *d)
{
    const root *shared = p->options->stand_in->shared;
    patch_parameter *parameter = &p->out->parameter;
    parameter->has_only_static_shared = shared && shared->size_bytes;
    if (p->out->unchecked || p->out->layout.looks_up_ranges ||
        (shared && shared->size_bytes != parameter->header.block.shared_bytes))
        return DIAG(d, ST_UNSUPPORTED, "a patch would be less exact than a twin of PTX");
    return ST_OK;
}

static status write_cubin(patcher *p, diag *d)
{
    p->edit.code = asm_finish(p->a);
    if (p->a->problem)
        return DIAG(d, ST_UNSUPPORTED, "%s", p->a->problem);
    p->edit.registers = register_count(p);
    p->edit.added_stack_bytes = call_stack_bytes(p) + slots_bytes(p);
    p->edit.added_parameter_bytes = patch_parameter_bytes(&p->out->parameter);
    p->edit.find_variable = p->options->find_variable;
    p->edit.context = p->options->context;
    list_addresses(p);
    return cubin_write_kernel(p->mem, p->code->kernel, &p->edit, &p->out->cubin, d);
}

status patch_kernel(arena *mem, const sass_code *code, const program *lifted,
                    const patch_options *options, patched_kernel *out, diag *d)
{
    if (!has_routines_for(code->sm))
        return DIAG(d, ST_UNSUPPORTED, "machine code for sm_%u cannot be patched", code->sm);
    *out = (patched_kernel){0};
    patcher p = {.mem = mem,
                 .code = code,
                 .layout = bank_layout_of(code->sm),
                 .lifted = lifted->routines.at[0],
                 .options = options,
                 .out = out,
                 .additions = ARENA_ARRAY(mem, addition, code->count + 1),
                 .first_added = ALIGN_UP(MAX(code->kernel->registers, 4) - HIDDEN_REGISTERS, 2)};
    status st = usage_find(mem, code, &p.usage, d);
    if (st != ST_OK)
        return st;
    p.has_clusters = p.usage.has_clusters || options->has_clusters;
    VEC_PUSH(mem, out->layout.kernels, (twin_kernel){p.lifted->f});
    checks_plan(&p);
    checks_group(&p);
    homes_assign(&p);
    lay_out_parameter(&p);
    if (options->stand_in && (st = confirm_stand_in(&p, d)) != ST_OK)
        return st;
    p = emit_within_limit(&p);
    if (options->stand_in && p.register_homes < p.home_count)
        return DIAG(d, ST_UNSUPPORTED, "with bounds on the stack it is slower than a twin of PTX");
    return write_cubin(&p, d);
}
