/* The instrumenter's pipeline. */
#include "instrument/rewriter.h"

#include "ir/directives.h"
#include "ir/slice.h"
#include "ir/validate.h"
#include "ptx/parse.h"
#include "ptx/print.h"

#include <assert.h>

/* PTX 7.7 has isspacep.param, and 8.1 lifts the limit on a kernel's parameters. */
enum { RUNTIME_PTX_VERSION = 77, LARGE_PARAMETERS_PTX_VERSION = 81, SMALL_PARAMETER_BYTES = 4096 };

/* In one twin. Each takes some 20 KB of our memory, and several milliseconds of the assembler's. */
enum { MAX_CHECKS = 50000 };
enum { CLUSTER_SM = 90 };

__asm__(".section .rodata\n"
        "device_runtime_ptx: .incbin \"" DEVICE_RUNTIME_PTX "\"\n"
        ".byte 0\n"
        ".previous");
extern const char device_runtime_ptx[] __attribute__((visibility("hidden")));

uint32_t add_place(rewriter *w, const ptx_instr *instr, const site *s)
{
    VEC_PUSH(w->mem, w->twin->layout->places, (twin_place){w->routine->f, instr->loc, s});
    return w->twin->layout->places.count;
}

ir_builder leave_line(rewriter *w, ir_builder *b, ir_val condition, ir_val *resume)
{
    ir_builder cold = builder_out_of_line(w);
    ir_val start = ir_label(b);
    *resume = ir_label(b);
    ir_branch(b, condition, start);
    ir_place(b, *resume);
    ir_place(&cold, start);
    return cold;
}

static uint32_t excuses_at(const rewriter *w, uint32_t place)
{
    const instrument_options *options = w->twin->options;
    const twin_place *at = &w->twin->layout->places.at[place - 1];
    return options->excuses ? options->excuses(at->function, at->loc, options->context) : 0;
}

bool is_excused(const rewriter *w, uint32_t place)
{
    return excuses_at(w, place) != 0;
}

ir_val emit_origin(rewriter *w, ir_builder *b, uint32_t place)
{
    int64_t excuses = (int64_t)excuses_at(w, place) << ORIGIN_PLACE_BITS;
    return excuses ? IR_OP(b, TY_B64, "or.b64", w->origin, ir_imm(excuses)) : w->origin;
}

ir_val read_link(rewriter *w, ir_builder *b, size_t offset)
{
    ir_val link = ir_symbol(ptx_module_find(w->twin->module, TWIN_LINK_NAME));
    return IR_OP(b, TY_B64, "ld.const.u64", ir_address(b, link, (int64_t)offset));
}

const ptx_function *runtime_function(const rewriter *w, const char *name)
{
    const ptx_symbol *symbol = ptx_module_find(w->twin->module, name);
    diag d;
    bool is_usable = symbol && symbol->function && ptx_parse_body(symbol->function, &d) == ST_OK;
    assert(is_usable);
    return symbol->function;
}

/* nvcc reaches spilled scalars as [%SP + constant], which is as safe as a register. */
static bool is_frame_slot(const rewriter *w, const site *s)
{
    const ptx_operand *base = &s->address->items[0];
    return s->root && s->root->kind == ROOT_VARIABLE && s->extent == EXTENT_FIXED &&
           frame_at(&w->routine->ssa, base) && s->address->value >= 0 &&
           s->address->value % s->align_bytes == 0 &&
           (uint64_t)s->address->value + s->width_bytes <= s->root->size_bytes;
}

static bool is_wanted(const rewriter *w, const site *s)
{
    const site_needs *needs = w->twin->options->bounds->needs;
    return (!needs || needs[s->id]) && s->extent != EXTENT_UNKNOWN && !is_frame_slot(w, s);
}

static ir_val emit_byte_in_word(rewriter *w, const site *s)
{
    ir_builder b = builder_before(w, s->rounding);
    return IR_OP(&b, TY_B32, "and.b32", ir_resize(&b, s->rounding->operands[1], 32),
                 ir_imm(ROUNDED_BYTES - 1));
}

static void select_check(rewriter *w, const site *s)
{
    twin_builder *t = w->twin;
    check c = {.site = s,
               .needs = t->options->bounds->needs ? t->options->bounds->needs[s->id] : NEEDS_ALL,
               .place = add_place(w, s->instr, s)};
    demand_bounds(w, s->root);
    t->layout->looks_up_ranges |= !s->root && s->space != SPACE_SHARED;
    t->layout->looks_up_textures |= !s->root && s->extent == EXTENT_HANDLE;
    t->has_frames |= !s->root && s->space == SPACE_GENERIC;
    if (s->extent == EXTENT_STRING) {
        VEC_PUSH(w->mem, w->strings, c);
        return;
    }
    if (s->extent == EXTENT_HANDLE)
        c.site = decode_handle(w, s);
    if (s->rounding)
        c.byte_in_word = emit_byte_in_word(w, s);
    c.next = checks_of(w, s->instr);
    intmap_put(&w->checks, (uintptr_t)s->instr, arena_copy(w->mem, &c, sizeof c));
}

static void start_rewriting(twin_builder *t, routine *r, rewriter *w)
{
    arena *mem = t->module->mem;
    *w = (rewriter){.twin = t,
                    .routine = r,
                    .mem = mem,
                    .follows = ARENA_ARRAY(mem, ptx_instr *, r->cfg.instr_count),
                    .roots = ARENA_ARRAY(mem, root_state, r->roots.all.count),
                    .kernel.function = r->f};
    /* Marks the end of the original code, and keeps it from running on into ours. */
    ir_builder b = builder_out_of_line(w);
    w->end = ir_emit(&b, IR_NONE, "ret", NULL, 0);
    w->start = r->f->first;
    for (ptx_instr *instr = w->start; instr != w->end; instr = instr->next)
        w->follows[instr->index] = instr->next;
}

/* One speaks of the next instruction, which may be ours by now; the other forbids calls. */
static void drop_pragmas(ptx_function *f)
{
    PTX_EACH_INSTR (instr, f)
        if (ptx_pragma_argument(instr, "used_bytes_mask") ||
            ptx_pragma_argument(instr, "enable_smem_spilling"))
            ptx_instr_remove(f, instr);
}

static void limit_registers(ptx_function *f, unsigned max_registers)
{
    PTX_EACH_INSTR (instr, f)
        if (ptx_opcode(instr) == OP_SETMAXNREG)
            return; /* its warps trade registers, and depend on the count that they start with */
    size_t kept = 0;
    VEC_EACH (directive, f->directives)
        if (!text_is(directive->name, "maxnreg") && !text_is(directive->name, "minnctapersm") &&
            !text_is(directive->name, "maxntid"))
            f->directives.at[kept++] = *directive;
    f->directives.count = kept;
    VEC_PUSH(f->module->mem, f->directives, (ptx_directive){"maxnreg", {max_registers}, 1});
}

static void finish_kernel(rewriter *w)
{
    ptx_function *f = w->routine->f;
    if (w->extra_parameter)
        w->extra_parameter->length =
            sizeof(call_origin) + w->kernel.argument_offsets.count * sizeof(bounds);
    VEC_PUSH(w->mem, w->twin->layout->kernels, w->kernel);
    if (ptx_param_offset(f, f->params.count) > SMALL_PARAMETER_BYTES)
        f->module->version = MAX(f->module->version, LARGE_PARAMETERS_PTX_VERSION);
    const instrument_options *options = w->twin->options;
    if (options->register_limit)
        limit_registers(f, options->register_limit(f, options->context));
    f->symbol->linkage = LINK_VISIBLE;
}

static void free_rewriter(rewriter *w)
{
    intmap_free(&w->checks);
    intmap_free(&w->spilled_words);
}

static void rewrite_interface(rewriter *w)
{
    emit_hidden_parameters(w);
    emit_stack_tests(w);
    emit_frame(w);
    rewrite_calls(w);
}

static void rewrite_body(rewriter *w)
{
    emit_demanded_bounds(w);
    emit_spills(w);
    emit_escapes(w);
    emit_stray_tests(w);
    emit_string_checks(w);
    emit_misfit_notes(w);
    if (!w->twin->options->bounds->no_loop_checks)
        emit_loop_checks(w);
    emit_block_checks(w, w->end);
    keep_contractions(w, w->end);
    if (w->routine->f->is_kernel)
        finish_kernel(w);
    free_rewriter(w);
}

static status refuse_size(size_t check_count, diag *d)
{
    return DIAG(d, ST_UNSUPPORTED, "it needs %zu checks and look-ups, and the limit is %d",
                check_count, MAX_CHECKS);
}

static status rewrite_program(twin_builder *t, const program *p, diag *d)
{
    rewriter *rewriters = ARENA_ARRAY(t->module->mem, rewriter, p->routines.count);
    bool exposes = false, exposes_callee_stack = false;
    for (size_t i = 0; i < p->routines.count; i++) {
        routine *r = p->routines.at[i];
        exposes |= exposes_objects(r, false);
        exposes_callee_stack |= !r->f->is_kernel && exposes_objects(r, true);
        start_rewriting(t, r, &rewriters[i]);
        rewriters[i].number = i;
        find_spills(&rewriters[i]);
    }
    find_conventions(t, rewriters);
    for (rewriter *w = rewriters; w < rewriters + p->routines.count; w++)
        VEC_EACH (s, w->routine->sites)
            if (is_wanted(w, s))
                select_check(w, s);
    settle_demands(t);
    if (t->layout->places.count + t->bounds_count > MAX_CHECKS) {
        for (size_t i = 0; i < p->routines.count; i++)
            free_rewriter(&rewriters[i]);
        return refuse_size(t->layout->places.count + t->bounds_count, d);
    }
    t->has_frames &= exposes;
    t->has_escapes = t->has_frames && exposes_callee_stack;
    t->layout->looks_up_ranges |= p->frees;
    t->counts_stack = t->options->frame_bytes && p->stack != STACK_STATIC;
    add_room_for_bounds(t);
    for (size_t i = 0; i < p->routines.count; i++)
        rewrite_interface(&rewriters[i]);
    emit_passed_bounds(t);
    for (size_t i = 0; i < p->routines.count; i++)
        rewrite_body(&rewriters[i]);
    return ST_OK;
}

static status run_pass(twin_builder *t, const program *p, const twin_pass *pass, diag *d)
{
    if (p->site_count > MAX_CHECKS)
        return refuse_size(p->site_count, d);
    pass->plan(pass, t, p);
    VEC_EACH (r, p->routines) {
        rewriter w;
        start_rewriting(t, *r, &w);
        emit_hidden_parameters(&w);
        pass->rewrite(pass, &w);
        if ((*r)->f->is_kernel)
            finish_kernel(&w);
    }
    return ST_OK;
}

/* The runtime is compiled for an architecture that has no clusters. */
static void admit_clusters(ptx_module *m)
{
    const ptx_symbol *test = ptx_module_find(m, "__warpsan_is_shared");
    diag d;
    if (m->sm < CLUSTER_SM || !test || ptx_parse_body(test->function, &d) != ST_OK)
        return;
    PTX_EACH_INSTR (instr, test->function)
        if (ptx_opcode(instr) == OP_ISSPACEP)
            instr->name = ptx_module_mnemonic(m, str_of("isspacep.shared::cluster"));
}

static status join_runtime(ptx_module *m, const char *runtime_ptx, diag *d)
{
    if (ptx_module_find(m, TWIN_LINK_NAME))
        return DIAG(d, ST_UNSUPPORTED, "this PTX has been instrumented already");
    unsigned version = m->version;
    status st = ptx_parse_into(m, str_of(runtime_ptx), d);
    m->version = MAX(version, RUNTIME_PTX_VERSION);
    admit_clusters(m);
    return st;
}

/* Prints the program's own functions and variables, and as much of the runtime as they use. */
static status print_twin(twin_builder *t, const program *p, strbuf *text, diag *d)
{
    ptx_symbols wanted = {0};
    arena *mem = t->module->mem;
    VEC_PUSH(mem, wanted, ptx_module_find(t->module, TWIN_LINK_NAME));
    VEC_EACH (v, t->layout->owned)
        VEC_PUSH(mem, wanted, *v);
    VEC_EACH (r, p->routines) {
        drop_pragmas((*r)->f);
        status st = ptx_validate((*r)->f, d);
        if (st != ST_OK)
            return st;
        VEC_PUSH(mem, wanted, (*r)->f->symbol);
    }
    ptx_module view;
    status st = ptx_slice(mem, t->module, wanted.at, wanted.count, &view, d);
    if (st == ST_OK) {
        ptx_strip_lines(&view);
        if (t->options->newest_version)
            ptx_lower_version(&view, t->options->newest_version);
        ptx_print(&view, text);
    }
    return st;
}

status instrument(program *p, const instrument_options *options, twin_layout *layout, strbuf *text,
                  diag *d)
{
    *layout = (twin_layout){0};
    twin_builder t = {.module = p->module, .options = options, .layout = layout, .program = p};
    ptx_symbols variables = p->module->variables;
    const twin_pass *pass = options->pass;
    if (p->excess)
        return DIAG(d, ST_UNSUPPORTED, "%s", p->excess);
    status st = join_runtime(p->module, pass ? pass->runtime_ptx : device_runtime_ptx, d);
    if (st == ST_OK)
        st = pass ? run_pass(&t, p, pass, d) : rewrite_program(&t, p, d);
    if (st != ST_OK)
        return st;
    bind_variables(&t, p, variables);
    align_dynamic_shared(&t, p);
    return print_twin(&t, p, text, d);
}

status bounds_instrument(const bounds_config *config, program *p, instrument_options options,
                         twin_layout *layout, strbuf *text, diag *d)
{
    options.bounds = config;
    return instrument(p, &options, layout, text, d);
}
