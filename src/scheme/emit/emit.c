/* The pipeline that inserts a scheme's checks. */
#include "scheme/emit/emitter.h"

#include "ir/inline.h"

#define VARIANT_MARK "SCHEME_VARIANT"

bool scheme_defines(const emitter *e, const char *function)
{
    return ptx_module_find(e->w->twin->module, function);
}

ir_val emit_inline(const emitter *e, ir_builder *b, const char *function, const ir_val *arguments,
                   size_t count)
{
    return ir_inline(b, runtime_function(e->w, function), arguments, count);
}

/* Stack pointers that go to NVIDIA's device runtime could not be untagged. */
static status plan_program(twin_pass *pass, twin_builder *t, diag *d)
{
    scheme_plan *plan = (scheme_plan *)pass;
    const program *p = t->program;
    t->layout->looks_up_ranges = true;
    plan->has_roots =
        !plan->config->is_hardware_only && ptx_module_find(p->module, "__scheme_describe");
    plan->has_slots = plan->checks->slot_bytes && !p->runtime_function;
    VEC_EACH (r, p->routines) {
        bool moves_objects = plan->has_slots && has_stack_objects(*r);
        plan->has_tags |= moves_objects;
        plan->has_callee_tags |= moves_objects && !(*r)->f->is_kernel;
        plan->hides_variables |= !plan->has_slots && exposes_objects(*r, false);
    }
    if (plan->has_slots)
        plan_shared_slots(plan);
    if (p->allocates && !plan->checks->tags_heap)
        plan->coverage->missed_spaces |= 1U << SPACE_GENERIC;
    return limit_checks(p->site_count, d);
}

static void find_stack_marks(scheme_plan *plan, const emitter *e)
{
    mark found;
    EACH_ORIGINAL_INSTR (instr, e->w)
        if (mark_of_call(instr, &found) && found.object == MARK_STACK &&
            scheme_defines(e, "__scheme_stack_mark"))
            VEC_PUSH(e->w->mem, plan->stack_marks, instr);
}

static void redirect_stack_marks(twin_pass *pass, twin_builder *t)
{
    VEC_EACH (call, ((scheme_plan *)pass)->stack_marks)
        (*call)->operands[CALL_CALLEE] =
            ir_symbol(ptx_module_find(t->module, "__scheme_stack_mark"));
}

/* Code that follows one instruction must come before the code that precedes the next, so the passes
 * that add the former run first. */
static void rewrite_function(twin_pass *pass, rewriter *w)
{
    scheme_plan *plan = (scheme_plan *)pass;
    emitter e = {.plan = plan, .w = w, .routine = w->routine};
    unsigned thinning = e.plan->config->thinning;
    e.anchors = ARENA_ARRAY(w->mem, anchor_state, e.routine->roots.all.count + 1);
    e.poisons = ARENA_ARRAY(w->mem, ir_val, e.routine->f->registers.count + 1);

    emit_stack_slots(&e);
    select_accesses(&e);
    if (thinning & THIN_RECURRING)
        remove_recurring_checks(&e);
    if (thinning & THIN_NEIGHBOURING)
        remove_neighbouring_checks(&e);
    demand_tags(&e);

    emit_tagging(&e);
    emit_anchors(&e);
    emit_invalidations(&e);
    emit_poisons(&e);
    shadow_feed_phis(&e.merges);

    if (thinning & THIN_LOOPS)
        hoist_loop_checks(&e);
    emit_checks(&e);
    move_stack_objects(&e);
    emit_untagging(&e);
    emit_returns(&e);
    skip_shared_headers(&e);
    keep_contractions(w, NULL);
    find_stack_marks(plan, &e);
}

static char *with_variant(arena *mem, const char *runtime_ptx, unsigned variant)
{
    strbuf text = {0};
    for (const char *found; (found = strstr(runtime_ptx, VARIANT_MARK));) {
        strbuf_printf(&text, "%.*s%u", (int)(found - runtime_ptx), runtime_ptx, variant);
        runtime_ptx = found + strlen(VARIANT_MARK);
    }
    strbuf_puts(&text, runtime_ptx);
    char *copy = arena_strndup(mem, text.at, text.length);
    strbuf_free(&text);
    return copy;
}

static void release_plan(twin_pass *pass)
{
    intmap_free(&((scheme_plan *)pass)->shared_slots);
}

twin_pass *scheme_pass(const scheme_config *config, program *p, scheme_coverage *coverage)
{
    const scheme_checks *checks = &scheme_of(config)->checks;
    scheme_plan plan = {
        .pass = {.runtime_ptx = with_variant(p->module->mem, checks->runtime_ptx, config->variant),
                 .plan = plan_program,
                 .rewrite = rewrite_function,
                 .finish = redirect_stack_marks,
                 .release = release_plan},
        .config = config,
        .checks = checks,
        .coverage = coverage,
        .program = p};
    *coverage = (scheme_coverage){0};
    return arena_copy(p->module->mem, &plan, sizeof plan);
}
