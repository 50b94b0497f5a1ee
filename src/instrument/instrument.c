/* The instrumenter's pipeline. */
#include "instrument/rewriter.h"

#include "base/invariant.h"
#include "ir/directives.h"
#include "ir/slice.h"
#include "ir/validate.h"
#include "ptx/parse.h"
#include "ptx/print.h"

/* PTX 7.7 has isspacep.param, and 8.1 lifts the limit on a kernel's parameters. */
enum { RUNTIME_PTX_VERSION = 77, LARGE_PARAMETERS_PTX_VERSION = 81, SMALL_PARAMETER_BYTES = 4096 };

/* In one twin. Each takes some 20 KB of our memory, and several milliseconds of the assembler's. */
enum { MAX_CHECKS = 50000 };
enum { CLUSTER_SM = 90 };

uint32_t add_place(rewriter *w, const ptx_instr *instr, const site *s)
{
    VEC_PUSH(w->mem, w->twin->layout->places,
             (twin_place){w->routine->f, instr->loc, s, .tool = w->twin->tool});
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

static void start_rewriting(twin_builder *t, routine *r)
{
    arena *mem = t->module->mem;
    VEC_PUSH(mem, t->rewriters,
             (rewriter){.twin = t,
                        .routine = r,
                        .mem = mem,
                        .follows = ARENA_ARRAY(mem, ptx_instr *, r->cfg.instr_count),
                        .fusions = fusions_find(mem, r),
                        .numbers = ARENA_ARRAY(mem, uint32_t, r->roots.all.count),
                        .kernel.function = r->f});
    rewriter *w = &VEC_LAST(t->rewriters);
    t->layout->may_round_differently |=
        !t->module->is_debug && fusions_hinge_on_unrolling(r, w->fusions);
    /* Marks the end of the original code, and keeps it from running on into ours. */
    ir_builder b = builder_out_of_line(w);
    w->end = ir_emit(&b, IR_NONE, "ret", NULL, 0);
    w->start = r->f->first;
    for (ptx_instr *instr = w->start; instr != w->end; instr = instr->next)
        w->follows[instr->index] = instr->next;
}

/* One pragma speaks of the next instruction, which may be ours by now; the other forbids calls. A
 * warp that has given up registers may keep too few for a call, and then the assembler crashes. */
static void drop_hints(ptx_function *f)
{
    PTX_EACH_INSTR (instr, f)
        if (ptx_pragma_argument(instr, "used_bytes_mask") ||
            ptx_pragma_argument(instr, "enable_smem_spilling") ||
            ptx_opcode(instr) == OP_SETMAXNREG)
            ptx_instr_remove(f, instr);
}

static void limit_registers(ptx_function *f, unsigned max_registers)
{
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
        w->extra_parameter->length = w->twin->layout->data.offset_bytes[TOOL_MEMCHECK] +
                                     w->kernel.argument_offsets.count * sizeof(bounds);
    VEC_PUSH(w->mem, w->twin->layout->kernels, w->kernel);
    if (ptx_param_offset(f, f->params.count) > SMALL_PARAMETER_BYTES)
        f->module->version = MAX(f->module->version, LARGE_PARAMETERS_PTX_VERSION);
    const instrument_options *options = w->twin->options;
    if (options->register_limit)
        limit_registers(f, options->register_limit(f, options->context));
    f->symbol->linkage = LINK_VISIBLE;
}

status limit_checks(size_t count, diag *d)
{
    if (count <= MAX_CHECKS)
        return ST_OK;
    return DIAG(d, ST_UNSUPPORTED, "it needs %zu checks and look-ups, and the limit is %d", count,
                MAX_CHECKS);
}

/* In test builds, after each step of the passes. */
static status validate(const twin_builder *t, diag *d)
{
    status st = ST_OK;
    for (size_t i = 0; TESTS_INVARIANTS && st == ST_OK && i < t->rewriters.count; i++)
        st = ptx_validate_made(t->rewriters.at[i].routine->f, d);
    return st;
}

static status plan_passes(twin_builder *t, twin_pass *const *passes, diag *d)
{
    uint32_t offset_bytes = sizeof(call_origin);
    t->has_several_passes = passes[1];
    for (twin_pass *const *pass = passes; *pass; pass++) {
        t->tool = (*pass)->tool;
        t->layout->data.offset_bytes[t->tool] = offset_bytes;
        status st = (*pass)->plan(*pass, t, d);
        if (st != ST_OK)
            return st;
        offset_bytes += ALIGN_UP((*pass)->parameter_bytes, sizeof(call_origin));
        t->handing_down |= (tool_mask)(*pass)->hands_down << t->tool;
    }
    return ST_OK;
}

static status run_passes(twin_builder *t, twin_pass *const *passes, diag *d)
{
    VEC_EACH (r, t->program->routines)
        start_rewriting(t, *r);
    status st = plan_passes(t, passes, d);
    if (st != ST_OK)
        return st;
    VEC_EACH (w, t->rewriters) {
        emit_hidden_parameters(w);
        for (twin_pass *const *pass = passes; *pass; pass++) {
            t->tool = (*pass)->tool;
            (*pass)->rewrite(*pass, w);
        }
        rewrite_calls(w);
    }
    st = validate(t, d);
    for (twin_pass *const *pass = passes; *pass && st == ST_OK; pass++) {
        t->tool = (*pass)->tool;
        if ((*pass)->finish)
            (*pass)->finish(*pass, t);
        st = validate(t, d);
    }
    VEC_EACH (w, t->rewriters)
        if (w->routine->f->is_kernel)
            finish_kernel(w);
    return st;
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

static status join_runtimes(ptx_module *m, twin_pass *const *passes, diag *d)
{
    if (ptx_module_find(m, TWIN_LINK_NAME))
        return DIAG(d, ST_UNSUPPORTED, "this PTX has been instrumented already");
    unsigned version = m->version;
    status st = ST_OK;
    for (twin_pass *const *pass = passes; *pass && st == ST_OK; pass++)
        if ((*pass)->runtime_ptx)
            st = ptx_parse_into(m, str_of((*pass)->runtime_ptx), d);
    m->version = MAX(version, RUNTIME_PTX_VERSION);
    admit_clusters(m);
    return st == ST_OK ? demote_cold_functions(m, d) : st;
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
        drop_hints((*r)->f);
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

void passes_release(twin_pass *const *passes)
{
    for (; *passes; passes++)
        if ((*passes)->release)
            (*passes)->release(*passes);
}

status instrument(program *p, twin_pass *const *passes, const instrument_options *options,
                  twin_layout *layout, strbuf *text, diag *d)
{
    *layout = (twin_layout){0};
    twin_builder t = {.module = p->module, .options = options, .layout = layout, .program = p};
    ptx_symbols variables = p->module->variables;
    status st =
        p->excess ? DIAG(d, ST_UNSUPPORTED, "%s", p->excess) : join_runtimes(p->module, passes, d);
    if (st == ST_OK)
        st = run_passes(&t, passes, d);
    passes_release(passes);
    if (st != ST_OK)
        return st;
    bind_variables(&t, p, variables);
    align_dynamic_shared(&t, p);
    hide_spare_shared(&t);
    return print_twin(&t, p, text, d);
}
