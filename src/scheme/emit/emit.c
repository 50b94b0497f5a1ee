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
static void plan_program(const twin_pass *pass, twin_builder *t, const program *p)
{
    scheme_plan *plan = (scheme_plan *)pass;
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
}

static void rewrite_calls_and_marks(const emitter *e)
{
    VEC(ptx_instr *) stack_marks = {0};
    mark found;
    EACH_ORIGINAL_INSTR (instr, e)
        if (mark_of_call(instr, &found) && found.object == MARK_STACK &&
            scheme_defines(e, "__scheme_stack_mark"))
            VEC_PUSH(e->w->mem, stack_marks, instr);
    rewrite_calls(e->w);
    VEC_EACH (call, stack_marks)
        (*call)->operands[CALL_CALLEE] =
            ir_symbol(runtime_function(e->w, "__scheme_stack_mark")->symbol);
}

/* Code that follows one instruction must come before the code that precedes the next, so the passes
 * that add the former run first. */
static void rewrite_function(const twin_pass *pass, rewriter *w)
{
    emitter e = {(const scheme_plan *)pass, w, w->routine, w->routine->f->last};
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
    feed_anchors(&e);

    if (thinning & THIN_LOOPS)
        hoist_loop_checks(&e);
    emit_checks(&e);
    move_stack_objects(&e);
    emit_untagging(&e);
    emit_returns(&e);
    skip_shared_headers(&e);
    keep_contractions(w, e.end);
    rewrite_calls_and_marks(&e);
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

status scheme_instrument(const scheme_config *config, program *p, instrument_options options,
                         twin_layout *layout, scheme_coverage *coverage, strbuf *text, diag *d)
{
    const scheme_checks *checks = &scheme_of(config)->checks;
    scheme_plan plan = {{with_variant(p->module->mem, checks->runtime_ptx, config->variant),
                         plan_program, rewrite_function},
                        config,
                        checks,
                        coverage,
                        p};
    *coverage = (scheme_coverage){0};
    options.pass = &plan.pass;
    status st = instrument(p, &options, layout, text, d);
    intmap_free(&plan.shared_slots);
    return st;
}
