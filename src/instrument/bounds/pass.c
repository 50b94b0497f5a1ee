/* The steps of the bounds pass: chooses the sites to check, and runs the other files in order. */
#include "instrument/bounds/checker.h"

EMBED_DEVICE_CODE(device_runtime_ptx);

/* nvcc reaches spilled scalars as [%SP + constant], which is as safe as a register. */
static bool is_frame_slot(const checker *k, const site *s)
{
    const ptx_operand *base = &s->address->items[0];
    return s->root && s->root->kind == ROOT_VARIABLE && s->extent == EXTENT_FIXED &&
           frame_at(&k->routine->ssa, base) && s->address->value >= 0 &&
           s->address->value % s->align_bytes == 0 &&
           (uint64_t)s->address->value + s->width_bytes <= s->root->size_bytes;
}

static bool is_wanted(const checker *k, const site *s)
{
    const site_needs *needs = k->plan->config->needs;
    return (!needs || needs[s->id]) && s->extent != EXTENT_UNKNOWN && !is_frame_slot(k, s);
}

static ir_val emit_byte_in_word(checker *k, const site *s)
{
    ir_builder b = builder_before(k->w, s->rounding);
    return IR_OP(&b, TY_B32, "and.b32", ir_resize(&b, s->rounding->operands[1], 32),
                 ir_imm(ROUNDED_BYTES - 1));
}

static void select_check(checker *k, const site *s)
{
    const site_needs *needs = k->plan->config->needs;
    twin_layout *layout = k->w->twin->layout;
    check c = {.site = s,
               .needs = needs ? needs[s->id] : NEEDS_ALL,
               .place = add_place(k->w, s->instr, s)};
    demand_bounds(k, s->root);
    layout->looks_up_ranges |= !s->root && s->space != SPACE_SHARED;
    layout->has_rootless_accesses |=
        !s->root && s->space != SPACE_SHARED && s->extent != EXTENT_HANDLE;
    layout->looks_up_textures |= !s->root && s->extent == EXTENT_HANDLE;
    k->plan->has_frames |= !s->root && s->space == SPACE_GENERIC;
    if (s->extent == EXTENT_STRING) {
        VEC_PUSH(k->mem, k->strings, c);
        return;
    }
    if (s->extent == EXTENT_HANDLE)
        c.site = decode_handle(k, s);
    if (s->rounding)
        c.byte_in_word = emit_byte_in_word(k, s);
    c.next = checks_of(k, s->instr);
    intmap_put(&k->checks, (uintptr_t)s->instr, arena_copy(k->mem, &c, sizeof c));
}

static void start_checker(bounds_plan *plan, rewriter *w)
{
    checker started = {.plan = plan,
                       .w = w,
                       .routine = w->routine,
                       .number = plan->checkers.count,
                       .mem = w->mem,
                       .roots = ARENA_ARRAY(w->mem, root_state, w->routine->roots.all.count)};
    find_spills(&started);
    VEC_PUSH(w->mem, plan->checkers, started);
}

static status plan_checks(twin_pass *pass, twin_builder *twin, diag *d)
{
    bounds_plan *plan = (bounds_plan *)pass;
    bool exposes = false, exposes_callee_stack = false;
    VEC_EACH (w, twin->rewriters) {
        exposes |= exposes_objects(w->routine, false);
        exposes_callee_stack |= !w->routine->f->is_kernel && exposes_objects(w->routine, true);
        start_checker(plan, w);
    }
    plan->frees = find_freeing_routines(twin->module->mem, plan->program);
    find_conventions(plan);
    VEC_EACH (k, plan->checkers)
        VEC_EACH (s, k->routine->sites)
            if (is_wanted(k, s))
                select_check(k, s);
    settle_demands(plan);
    plan->has_frames &= exposes;
    plan->has_escapes = plan->has_frames && exposes_callee_stack;
    twin->layout->looks_up_ranges |= plan->program->frees;
    twin->counts_stack = twin->options->frame_bytes && plan->program->stack != STACK_STATIC;
    add_room_for_bounds(plan);
    return limit_checks(twin->layout->places.count + plan->bounds_count, d);
}

/* What a function hands down to its callees must be there before its calls are rewritten. */
static void emit_prologue(twin_pass *pass, rewriter *w)
{
    checker *k = &((bounds_plan *)pass)->checkers.at[w - w->twin->rewriters.at];
    ir_builder b = builder_before(w, w->start);
    if (w->routine->f->is_kernel && k->plan->frees[k->number])
        w->origin = IR_OP(&b, TY_B64, "or.b64", w->origin, ir_imm(ORIGIN_MAY_FREE));
    emit_stack_tests(w);
    emit_frame(k);
    find_shared_targets(k);
}

static void emit_checks(twin_pass *pass, twin_builder *twin)
{
    bounds_plan *plan = (bounds_plan *)pass;
    emit_passed_bounds(plan);
    VEC_EACH (k, plan->checkers) {
        emit_demanded_bounds(k);
        emit_spills(k);
        emit_escapes(k);
        emit_stray_tests(k);
        emit_string_checks(k);
        emit_misfit_notes(k);
        if (!plan->config->no_loop_checks && !twin->has_several_passes)
            emit_loop_checks(k);
        emit_block_checks(k);
        keep_contractions(k->w, &k->checks);
    }
}

static void release_checkers(twin_pass *pass)
{
    VEC_EACH (k, ((bounds_plan *)pass)->checkers) {
        intmap_free(&k->checks);
        intmap_free(&k->look_ups);
        intmap_free(&k->spilled_words);
    }
}

twin_pass *bounds_pass(const bounds_config *config, program *p)
{
    bounds_plan plan = {.pass = {.runtime_ptx = device_runtime_ptx,
                                 .plan = plan_checks,
                                 .rewrite = emit_prologue,
                                 .finish = emit_checks,
                                 .release = release_checkers},
                        .config = arena_copy(p->module->mem, config, sizeof *config),
                        .program = p};
    return arena_copy(p->module->mem, &plan, sizeof plan);
}

status bounds_instrument(const bounds_config *config, program *p, instrument_options options,
                         twin_layout *layout, strbuf *text, diag *d)
{
    return instrument(p, (twin_pass *[]){bounds_pass(config, p), NULL}, &options, layout, text, d);
}
