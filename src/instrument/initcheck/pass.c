/* Tells which sites the pass can follow, and takes it through each function. */
#include "instrument/initcheck/tracker.h"

#include "ir/directives.h"
#include "ir/inline.h"
#include "ir/slice.h"
#include "ptx/parse.h"
#include "ptx/print.h"

EMBED_DEVICE_CODE(initcheck_ptx);

typedef struct {
    twin_pass pass;
    const site_watch *watches;
    const program_flow *flow;
    ptx_symbol *dynamic_shared; /* NULL if no site has a shadow in shared memory */
} initcheck_plan;

status initcheck_print_kernels(arena *mem, unsigned newest_version, strbuf *text, diag *d)
{
    ptx_module *m, view;
    status st = ptx_parse_lazily(mem, str_of(initcheck_ptx), &m, d);
    if (st != ST_OK)
        return st;
    ptx_symbol *wanted[] = {ptx_module_find(m, COPY_BITS_KERNEL),
                            ptx_module_find(m, FIND_BITS_KERNEL)};
    if ((st = ptx_slice(mem, m, wanted, COUNT_OF(wanted), &view, d)) != ST_OK)
        return st;
    if (newest_version)
        ptx_lower_version(&view, newest_version);
    ptx_print(&view, text);
    return ST_OK;
}

/* ---- Sites ---- */

static unsigned reach_of_space(ptx_space space)
{
    if (space == SPACE_GENERIC)
        return REACHES_GLOBAL | REACHES_SHARED;
    if (space == SPACE_SHARED || space == SPACE_CLUSTER)
        return REACHES_SHARED;
    return space == SPACE_GLOBAL ? REACHES_GLOBAL : 0;
}

/* Variables in global memory start out written. */
unsigned site_reach(const site *s)
{
    const root *r = s->root;
    if (s->extent == EXTENT_HANDLE || s->extent == EXTENT_STRING)
        return 0;
    if (!s->address && ptx_opcode(s->instr) == OP_TCGEN05_LD)
        return 0;
    if (r && r->kind == ROOT_ARGUMENT)
        return reach_of_space(s->space) & REACHES_GLOBAL;
    if (r && (root_is_fixed(r) || r->kind == ROOT_ALLOCA))
        return r->symbol && r->symbol->space == SPACE_SHARED ? REACHES_SHARED : 0;
    return reach_of_space(s->space);
}

bool site_writes(const site *s)
{
    if (!s->address)
        return true;
    ptx_op op = ptx_opcode(s->instr);
    if (s->role != ADDR_UPDATE)
        return s->role == ADDR_WRITE;
    return op == OP_ATOM || op == OP_RED ||
           (ptx_ops[op].width != WIDTH_BARRIER && s->address == s->instr->operands);
}

bool site_writes_are_known(const site *s)
{
    return s->extent != EXTENT_UNKNOWN && !ptx_has(s->instr, "multicast::cluster");
}

site_watch site_watch_anywhere(const site *s)
{
    bool is_own_block = s->space == SPACE_SHARED || (s->root && s->space == SPACE_GENERIC);
    if (!site_reach(s) || !s->address)
        return WATCH_NOTHING;
    return site_reach(s) == REACHES_SHARED && is_own_block ? WATCH_SHARED : WATCH_ANY;
}

static const site_watch *watch_all(const program *p)
{
    site_watch *watches = arena_alloc(p->module->mem, p->site_count + 1);
    VEC_EACH (r, p->routines)
        VEC_EACH (s, (*r)->sites)
            watches[s->id] =
                site_reach(s) & REACHES_GLOBAL ? site_watch_anywhere(s) : WATCH_NOTHING;
    return watches;
}

/* ---- Shared memory ---- */

static uint32_t shared_bytes_of(ptx_symbols variables)
{
    uint64_t size_bytes = 0;
    VEC_EACH (v, variables)
        if ((*v)->space == SPACE_SHARED)
            size_bytes += ptx_symbol_size(*v) + 2 * (uint64_t)ptx_symbol_alignment(*v);
    return MIN(size_bytes, SHARED_OFFSET_MASK);
}

uint32_t static_shared_bytes(const program *p)
{
    uint32_t size_bytes = shared_bytes_of(p->module->variables);
    VEC_EACH (r, p->routines)
        size_bytes += shared_bytes_of((*r)->f->variables);
    return size_bytes;
}

/* The shadow covers all below it, from the part that the driver reserves. */
uint32_t spare_shared_bytes(uint32_t static_bytes)
{
    uint32_t covered_bytes = RESERVED_SHARED_BYTES + static_bytes + 2 * SHARED_SHADOW_ALIGNMENT;
    return covered_bytes / SHARED_BYTES_PER_SHADOW_BYTE + 2 * SHARED_SHADOW_ALIGNMENT;
}

/* All such variables start at one address, which the most aligned of them settles. */
static ptx_symbol *find_dynamic_shared(ptx_module *m)
{
    ptx_symbol *found = NULL;
    VEC_EACH (v, m->variables)
        if ((*v)->space == SPACE_SHARED && !ptx_symbol_size(*v) &&
            (!found || ptx_symbol_alignment(*v) > ptx_symbol_alignment(found)))
            found = *v;
    if (!found) {
        found = ir_variable(m, SPACE_SHARED, TY_B8, 0);
        found->is_array = true;
        found->linkage = LINK_EXTERN;
        found->index = m->variables.count;
        VEC_PUSH(m->mem, m->variables, found);
    }
    found->align_bytes = MAX(ptx_symbol_alignment(found), SHARED_SHADOW_ALIGNMENT);
    return found;
}

/* ---- The pass ---- */

static status plan_shadows(twin_pass *pass, twin_builder *twin, diag *d)
{
    initcheck_plan *plan = (initcheck_plan *)pass;
    const program *p = twin->program;
    size_t spans = 0, checks = 0;
    if (!(plan->flow = flow_analyse(p->module->mem, p, plan->watches)))
        return DIAG(d, ST_UNSUPPORTED, "it has too many registers and branches to follow");
    for (size_t i = 0; i < p->routines.count; i++) {
        VEC_EACH (s, p->routines.at[i]->sites) {
            site_watch watch = plan->watches[s->id];
            spans = watch >= WATCH_SPAN ? MAX(spans, watch - WATCH_SPAN + 1U) : spans;
            checks += watch != WATCH_NOTHING;
        }
        for (size_t n = 0; n < plan->flow->routines[i].register_count; n++)
            checks += plan->flow->routines[i].is_tainted[n];
    }
    if (plan->watches[p->site_count] & KEEPS_SHARED_SHADOW) {
        twin->layout->spare_shared_bytes = spare_shared_bytes(static_shared_bytes(p));
        plan->dynamic_shared = find_dynamic_shared(p->module);
    }
    pass->parameter_bytes = sizeof(shadow_launch) + spans * sizeof(shadow_span);
    return limit_checks(checks, d);
}

static ir_val launch_field(tracker *t, ir_builder *b, size_t offset_bytes, ptx_type type)
{
    return read_launch_data(t->w, b, TOOL_INITCHECK, offset_bytes, type);
}

/* A kernel that the device launches has no data, and so no shadows. */
static ir_val emit_beginning(tracker *t, ir_builder *b, const initcheck_plan *plan)
{
    if (!t->w->extra_parameter)
        return IR_OP(b, TY_B64, "mov.b64", ir_imm(0));
    ir_val table = launch_field(t, b, offsetof(shadow_launch, table), TY_B64);
    ir_val shadow = ir_imm(0), size = ir_imm(0);
    if (plan->dynamic_shared) {
        shadow = IR_OP(b, TY_B32, "mov.u32", ir_symbol(plan->dynamic_shared));
        shadow = IR_OP(b, TY_B32, "add.s32", shadow,
                       launch_field(t, b, offsetof(shadow_launch, shared_offset_bytes), TY_B32));
        size = launch_field(t, b, offsetof(shadow_launch, shared_size_bytes), TY_B32);
    }
    return INLINE(t, b, "__warpsan_begin", table, shadow, size);
}

static void follow_instruction(tracker *t)
{
    ptx_instr *instr = t->instr;
    flow how = flow_of(instr);
    demand_written(t, IR_NONE, &instr->guard);
    if (follow_call(t))
        return;
    EACH_CHOSEN (x, instr, how.demanded)
        demand_written(t, instr->guard, x);
    if (how.kind == FLOW_ENDS || how.kind == FLOW_LOADS || how.kind == FLOW_STORES)
        follow_access(t, how);
    else
        follow_operation(t, how);
}

static void rewrite_function(twin_pass *pass, rewriter *w)
{
    const initcheck_plan *plan = (initcheck_plan *)pass;
    tracker t = {w, plan->watches, plan->flow, &plan->flow->routines[w - w->twin->rewriters.at]};
    ir_builder b = builder_before(w, w->start);
    t.spoils_global = plan->watches[w->twin->program->site_count] & SPOILS_GLOBAL;
    if (w->routine->f->is_kernel)
        t.view = emit_beginning(&t, &b, plan);
    emit_call_prologue(&t);
    t.shared_start = INLINE(&t, &b, "__warpsan_shared_start", t.view);
    declare_taints(&t);
    EACH_ORIGINAL_INSTR (instr, w) {
        t.instr = instr;
        t.place = 0;
        if ((t.block = w->routine->cfg.block_of[instr->index]))
            follow_instruction(&t);
    }
}

twin_pass *initcheck_pass(const program *p, const site_watch *watches)
{
    initcheck_plan plan = {.pass = {.tool = TOOL_INITCHECK,
                                    .hands_down = true,
                                    .runtime_ptx = initcheck_ptx,
                                    .plan = plan_shadows,
                                    .rewrite = rewrite_function},
                           .watches = watches ? watches : watch_all(p)};
    return arena_copy(p->module->mem, &plan, sizeof plan);
}
