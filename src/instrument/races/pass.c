/* The steps of racecheck's pass: learns how the program synchronises, gives each thread its state,
 * and goes through the instructions. */
#include "instrument/races/detector.h"

#include <assert.h>

EMBED_DEVICE_CODE(races_device_code);

static_assert((int)MODEL_BLOCK == SCOPE_BLOCK && (int)MODEL_DEVICE == SCOPE_DEVICE, "");

enum { MAX_CALL_ARGUMENTS = 10 };

void emit_detector_call(const detector *d, ir_builder *b, ir_val guard, const char *name,
                        const ir_val *arguments, size_t count)
{
    ir_val all[MAX_CALL_ARGUMENTS] = {d->state}, skip = guard.kind ? ir_label(b) : IR_NONE;
    assert(count < COUNT_OF(all));
    for (size_t i = 0; i < count; i++)
        all[1 + i] = arguments[i];
    if (guard.kind)
        ir_branch(b, ir_not(guard), skip);
    const char *symbol = arena_printf(d->w->mem, "__warpsan_race_%s", name);
    ir_call(b, runtime_function(d->w, symbol), NULL, 0, all, 1 + count);
    if (guard.kind)
        ir_place(b, skip);
}

void races_choose_granules(const program *p, const site_needs *needs, uint8_t shifts[2])
{
    uint32_t global = MAX_GRANULE_BYTES, shared = MAX_GRANULE_BYTES;
    VEC_EACH (r, p->routines) {
        VEC_EACH (s, (*r)->sites) {
            if (!needs[s->id])
                continue;
            global |= site_may_be_global(s) ? granule_bytes_of(*r, s) : 0;
            shared |= site_may_be_shared(s) ? granule_bytes_of(*r, s) : 0;
        }
    }
    shifts[0] = __builtin_ctz(global);
    shifts[1] = __builtin_ctz(shared);
}

/* ---- Planning ---- */

static uint8_t bits_of(uint64_t most)
{
    return 64 - __builtin_clzll(most | 1);
}

static void reach_as_far(race_pass *plan, race_scope scope)
{
    plan->traits.reach = MAX(plan->traits.reach, 1 + scope);
    plan->traits.has_steps = plan->has_news = true;
}

static void study_instruction(race_pass *plan, const routine *r, const ptx_instr *instr)
{
    sync_kind kind = sync_kind_of(instr);
    const char *callee = external_callee(instr);
    plan->has_fences |= kind == SYNC_FENCE;
    plan->has_group_arrivals |= kind == SYNC_GROUP_ARRIVAL;
    plan->traits.has_steps |= kind == SYNC_WARP || kind == SYNC_COLLECTIVE;
    plan->has_news |= kind == SYNC_STRONG && result_is_used(r, instr);
    if (kind == SYNC_FENCE ||
        (kind == SYNC_STRONG && (ptx_has(instr, "release") || ptx_has(instr, "acq_rel")))) {
        plan->releases = true;
        reach_as_far(plan, (race_scope)scope_of(instr));
    } else if (callee && (text_is(callee, "malloc") || text_is(callee, "free"))) {
        reach_as_far(plan, SCOPE_DEVICE);
    } else if (kind >= SYNC_GROUP && kind <= SYNC_COPY_WAIT && kind != SYNC_WARP &&
               kind != SYNC_COLLECTIVE) {
        reach_as_far(plan, SCOPE_CLUSTER);
    }
}

static status plan_checks(twin_pass *pass, twin_builder *t, diag *d)
{
    race_pass *plan = (race_pass *)pass;
    size_t barriers = 0, checks = 0;
    bool barriers_repeat = false;
    VEC_EACH (w, t->rewriters) {
        const routine *r = w->routine;
        VEC_EACH (b, r->cfg.blocks) {
            BLOCK_EACH_INSTR (instr, *b) {
                study_instruction(plan, r, instr);
                bool is_barrier = sync_kind_of(instr) == SYNC_BLOCK;
                barriers += is_barrier;
                barriers_repeat |=
                    is_barrier && ((*b)->loop || !r->f->is_kernel || r->cfg.is_irreducible);
            }
        }
        VEC_EACH (s, r->sites)
            checks += plan->needs[s->id] != 0;
    }
    plan->traits.barrier_bits = barriers_repeat ? 0 : bits_of(barriers);
    return limit_checks(checks, d);
}

/* ---- Rewriting ---- */

static ptx_instr *emit_field(const detector *d, ir_builder *b, size_t offset_bytes, unsigned bits,
                             ir_val value)
{
    return IR_EMIT(b, ir_name(b, "st.local.u%u", bits),
                   ir_address(b, d->state, (int64_t)offset_bytes), value);
}

static ir_val emit_special(ir_builder *b, const char *name)
{
    return IR_OP(b, TY_B32, "mov.u32", ptx_special_named(name));
}

static ir_val emit_cluster_shape(const detector *d, ir_builder *b)
{
    if (!has_clusters(d))
        return ir_imm(0x010101);
    ir_val shape = emit_special(b, "%cluster_nctaid.z");
    shape =
        IR_OP(b, TY_B32, "mad.lo.u32", shape, ir_imm(256), emit_special(b, "%cluster_nctaid.y"));
    return IR_OP(b, TY_B32, "mad.lo.u32", shape, ir_imm(256), emit_special(b, "%cluster_nctaid.x"));
}

static void emit_start(race_pass *plan, detector *d)
{
    rewriter *w = d->w;
    ir_builder b = builder_before(w, w->start);
    size_t size_bytes =
        plan->traits.reach ? sizeof(race_thread) : offsetof(race_thread, commit_times);
    ptx_symbol *state = ir_local(&b, _Alignof(race_thread), size_bytes);
    d->state = w->handed[TOOL_RACECHECK] = IR_OP(&b, TY_B64, "mov.u64", ir_symbol(state));
    for (size_t at = 0; at < sizeof(race_launch); at += sizeof(uint64_t))
        emit_field(d, &b, offsetof(race_thread, launch) + at, 64,
                   read_launch_data(w, &b, TOOL_RACECHECK, at, TY_U64));
    static_assert(sizeof plan->traits <= sizeof(uint64_t), "");
    VEC_PUSH(w->mem, plan->trait_stores,
             emit_field(d, &b, offsetof(race_thread, traits), 64, ir_imm(0)));
    ir_val shape = emit_cluster_shape(d, &b);
    ir_val rank = has_clusters(d) ? emit_special(&b, "%cluster_ctarank") : ir_imm(0);
    emit_detector_call(d, &b, IR_NONE, "start",
                       IR_LIST(shape, rank, ir_imm(add_place(w, w->start, NULL)), w->origin));
}

static void rewrite_function(twin_pass *pass, rewriter *w)
{
    race_pass *plan = (race_pass *)pass;
    detector d = {plan, w, w->handed[TOOL_RACECHECK]};
    if (w->routine->f->is_kernel)
        emit_start(plan, &d);
    const site *next = w->routine->sites.at, *end = next + w->routine->sites.count;
    VEC_EACH (b, w->routine->cfg.blocks) {
        for (ptx_instr *instr = (*b)->first; instr;
             instr = instr == (*b)->last ? NULL : w->follows[instr->index]) {
            emit_order_before(&d, instr);
            bool is_load = ptx_opcode(instr) == OP_LD;
            if (is_load)
                emit_order_after(&d, instr); /* a strong load is checked with what it acquires */
            for (; next != end && next->instr == instr; next++)
                if (plan->needs[next->id])
                    emit_access_check(&d, next);
            emit_release(&d, instr);
            if (!is_load)
                emit_order_after(&d, instr);
        }
    }
}

/* Calls have been given places by now, and a stamp may name any. */
static void set_traits(twin_pass *pass, twin_builder *t)
{
    race_pass *plan = (race_pass *)pass;
    plan->traits.place_bits = bits_of(t->layout->places.count);
    VEC_EACH (store, plan->trait_stores)
        memcpy(&(*store)->operands[1].value, &plan->traits, sizeof plan->traits);
}

twin_pass *races_pass_create(const program *p, const site_needs *needs)
{
    race_pass *plan = ARENA_NEW(p->module->mem, race_pass);
    *plan = (race_pass){.pass = {.tool = TOOL_RACECHECK,
                                 .parameter_bytes = sizeof(race_launch),
                                 .hands_down = true,
                                 .runtime_ptx = races_device_code,
                                 .plan = plan_checks,
                                 .rewrite = rewrite_function,
                                 .finish = set_traits},
                        .needs = needs,
                        .strengths = strengths_find(p->module->mem, p)};
    races_choose_granules(p, needs, plan->traits.granule_shifts);
    return &plan->pass;
}
