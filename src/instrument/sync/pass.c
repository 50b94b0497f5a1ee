/* Puts the calls of device.cu round each meeting, and at the ways past them. */
#include "analysis/memory_model.h"
#include "instrument/sync/watcher.h"
#include "ir/inline.h"

EMBED_DEVICE_CODE(sync_device_code);

typedef struct {
    twin_pass pass;
    sync_watches watches;
    bool calls_meet[2]; /* by scope */
} sync_pass;

#define INLINE(s, b, name, ...) \
    ir_inline(b, runtime_function((s)->w, "__warpsan_sync_" name), IR_LIST(__VA_ARGS__))
#define INLINE_BARE(s, b, name) \
    ir_inline(b, runtime_function((s)->w, "__warpsan_sync_" name), NULL, 0)

/* The count of barriers lies on the kernel's stack. */
static ir_val count_address(const watcher *s, ir_builder *b)
{
    return ir_address(b, s->w->handed[TOOL_SYNCCHECK], 0);
}

static ir_val emit_count(const watcher *s, ir_builder *b)
{
    return IR_OP(b, TY_B32, "ld.local.u32", count_address(s, b));
}

static ir_val emit_is_set(ir_builder *b, ir_val word)
{
    return IR_OP(b, TY_PRED, "setp.ne.b32", word, ir_imm(0));
}

/* What is emitted from now on. */
static void skip_if(ir_builder *b, ir_val is_skipped)
{
    ir_val end = ir_label(b);
    ir_branch(b, is_skipped, end);
    ir_place(b, end);
    b->before = end.symbol->definition;
}

/* Code round an instruction, which runs only if that does. */
typedef struct {
    ir_builder before, after;
} surroundings;

static surroundings surround(const watcher *s, ptx_instr *instr)
{
    surroundings code = {builder_before(s->w, instr), builder_after(s->w, instr)};
    if (instr->guard.kind) {
        ir_val is_skipped = IR_OP(&code.before, TY_PRED, "not.pred", instr->guard);
        skip_if(&code.before, is_skipped);
        skip_if(&code.after, is_skipped);
    }
    return code;
}

/* ---- Barriers ---- */

static bool is_aligned(const ptx_instr *barrier)
{
    return strncmp(barrier->name->text, "bar.", strlen("bar.")) == 0 || ptx_has(barrier, "aligned");
}

/* The threads of a warp may then come to it apart, with a result that is defined. */
static void make_unaligned(ir_builder *b, ptx_instr *barrier)
{
    const char *rest = strchr(barrier->name->text, '.'), *cut = strstr(rest, ".aligned");
    const char *text =
        cut ? ir_name(b, "barrier%.*s%s", (int)(cut - rest), rest, cut + strlen(".aligned"))
            : ir_name(b, "barrier%s", rest);
    barrier->name = ptx_module_mnemonic(b->f->module, str_of(text));
}

static void watch_places(const watcher *s, surroundings *code, ptx_instr *barrier, uint32_t place)
{
    ir_val marked = ir_imm(place | (is_aligned(barrier) ? 0 : PLACE_IS_UNALIGNED)), resume;
    ir_val count = ir_add_imm(&code->before, emit_count(s, &code->before), 1);
    IR_EMIT(&code->before, "st.local.u32", count_address(s, &code->before), count);
    ir_val was_apart = INLINE(s, &code->before, "reach", count, marked);
    make_unaligned(&code->before, barrier);
    ir_val is_suspect = INLINE(s, &code->after, "pass", count, marked, was_apart);
    ir_builder cold =
        leave_line(s->w, &code->after, emit_is_set(&code->after, is_suspect), &resume);
    ir_call(&cold, runtime_function(s->w, "__warpsan_sync_report_barrier"), NULL, 0,
            IR_LIST(count, marked, s->w->origin));
    ir_branch(&cold, IR_NONE, resume);
}

/* The lane that counts may poll, and the others must not arrive without it. */
static void watch_hangs(const watcher *s, surroundings *code, ptx_instr *barrier, uint32_t place)
{
    ir_builder *b = &code->before;
    sync_kind kind = sync_kind_of(barrier);
    ir_val number = IR_OP(b, TY_B32, "mov.b32", *barrier_number(barrier));
    ir_val threads = kind == SYNC_BLOCK ? ir_imm(0) : barrier_number(barrier)[1];
    ir_val was_counted = ir_register(b, TY_B32),
           lanes = ir_compute(b, TY_B32, "activemask.b32", NULL, 0);
    ir_call(
        b, runtime_function(s->w, "__warpsan_sync_arrive"), &was_counted, 1,
        IR_LIST(number, threads, ir_imm(kind != SYNC_GROUP_ARRIVAL), ir_imm(place), s->w->origin));
    IR_EMIT(b, "bar.warp.sync", lanes);
    make_unaligned(b, barrier);
    INLINE(s, &code->after, "depart", number, was_counted);
}

static void watch_barrier(const watcher *s, ptx_instr *barrier)
{
    uint32_t place = add_place(s->w, barrier, NULL);
    surroundings code = surround(s, barrier);
    if (sync_kind_of(barrier) == SYNC_BLOCK)
        watch_places(s, &code, barrier, place);
    if (s->watches & WATCHES_HANGS)
        watch_hangs(s, &code, barrier, place);
}

/* ---- Lanes ---- */

/* If some lanes are not there, a copy runs instead, which waits only for those that will come. */
static void watch_lanes(watcher *s, ptx_instr *instr)
{
    uint32_t place = add_place(s->w, instr, NULL);
    ir_builder b = builder_before(s->w, instr), cold = builder_out_of_line(s->w);
    ir_val apart = ir_label(&b), resume = ir_label(&b);
    ir_val is_incomplete = emit_is_set(&b, INLINE(s, &b, "is_incomplete", *member_mask(instr)));
    ir_branch(&b, ir_and(&b, is_incomplete, instr->guard), apart);
    follow_poison(s, instr, ir_imm(0), place);
    b = builder_before(s->w, instr->next);
    ir_place(&b, resume);

    ir_place(&cold, apart);
    ir_val count = emit_count(s, &cold), mask = ir_register(&b, TY_B32);
    ir_val gone = ir_register(&b, TY_B32);
    ir_call(&cold, runtime_function(s->w, "__warpsan_sync_await"), IR_LIST(mask, gone),
            IR_LIST(*member_mask(instr), count, ir_imm(place), s->w->origin));
    ptx_instr *copy = ir_copy(&cold, instr);
    copy->operands[copy->operand_count - 1] = mask;
    follow_poison(s, copy, gone, place);
    INLINE_BARE(s, &cold, "part");
    ir_branch(&cold, IR_NONE, resume);
}

/* ---- Leaving ---- */

static void watch_exit(const watcher *s, ptx_instr *instr)
{
    ir_builder b = builder_before(s->w, instr);
    if (instr->guard.kind)
        skip_if(&b, ir_not(instr->guard));
    INLINE_BARE(s, &b, "exit");
    if (s->watches & WATCHES_HANGS)
        ir_call(&b, runtime_function(s->w, "__warpsan_sync_leave_others"), NULL, 0,
                IR_LIST(s->w->origin));
}

static void watch_bypasses(const watcher *s, meeting_scope scope, bool calls_meet)
{
    meeting_map map = meetings_map(s->w->mem, s->w->routine, scope, calls_meet);
    VEC_EACH (at, s->w->routine->cfg.blocks) {
        if (!map.is_bypass[(*at)->index])
            continue;
        ptx_instr *first = (*at)->first;
        while (ptx_opcode(first) == OP_LABEL && first != (*at)->last)
            first = s->w->follows[first->index];
        ir_builder b = ptx_opcode(first) == OP_LABEL ? builder_after(s->w, first)
                                                     : builder_before(s->w, first);
        if (scope == MEETING_OF_WARP)
            INLINE_BARE(s, &b, "bypass_lanes");
        else
            INLINE(s, &b, "bypass_barriers", emit_count(s, &b));
    }
}

/* ---- The pass ---- */

static void start_kernel(const sync_pass *plan, const watcher *s)
{
    rewriter *w = s->w;
    ir_builder b = builder_before(w, w->start);
    ptx_symbol *count = ir_local(&b, sizeof(uint32_t), sizeof(uint32_t));
    w->handed[TOOL_SYNCCHECK] = IR_OP(&b, TY_B64, "mov.u64", ir_symbol(count));
    IR_EMIT(&b, "st.local.u32", count_address(s, &b), ir_imm(1));
    INLINE_BARE(s, &b, "start");
    watch_bypasses(s, MEETING_OF_BLOCK, plan->calls_meet[MEETING_OF_BLOCK]);
    if (s->watches & WATCHES_LANES)
        watch_bypasses(s, MEETING_OF_WARP, plan->calls_meet[MEETING_OF_WARP]);
}

static void rewrite_function(twin_pass *pass, rewriter *w)
{
    const sync_pass *plan = (sync_pass *)pass;
    watcher s = {w, plan->watches};
    bool is_kernel = w->routine->f->is_kernel, watches_lanes = s.watches & WATCHES_LANES;
    if (watches_lanes)
        declare_poisons(&s);
    if (is_kernel)
        start_kernel(plan, &s);
    EACH_ORIGINAL_INSTR (instr, w) {
        bool ends = ptx_opcode(instr) == OP_EXIT || (is_kernel && ptx_opcode(instr) == OP_RET);
        if (watches_lanes && member_mask(instr))
            watch_lanes(&s, instr);
        else if (watches_lanes)
            follow_poison(&s, instr, IR_NONE, 0);
        if (is_numbered_barrier(instr))
            watch_barrier(&s, instr);
        else if (ends && s.watches != WATCHES_BARRIERS)
            watch_exit(&s, instr);
    }
}

static status plan_checks(twin_pass *pass, twin_builder *t, diag *d)
{
    sync_pass *plan = (sync_pass *)pass;
    size_t checks = 0;
    for (meeting_scope scope = 0; scope < COUNT_OF(plan->calls_meet); scope++)
        plan->calls_meet[scope] = callees_meet(t->program, scope);
    VEC_EACH (r, t->program->routines)
        PTX_EACH_INSTR (instr, (*r)->f)
            checks += is_numbered_barrier(instr) || member_mask(instr);
    return limit_checks(checks, d);
}

twin_pass *sync_pass_create(const program *p, sync_watches watches)
{
    sync_pass *plan = ARENA_NEW(p->module->mem, sync_pass);
    *plan = (sync_pass){.pass = {.tool = TOOL_SYNCCHECK,
                                 .hands_down = true,
                                 .runtime_ptx = sync_device_code,
                                 .plan = plan_checks,
                                 .rewrite = rewrite_function},
                        .watches = watches};
    return &plan->pass;
}
