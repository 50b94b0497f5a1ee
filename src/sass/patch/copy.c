/* Lays out the twin's code; see patcher.h. */
#include "sass/patch/patcher.h"

static bool is_reached(const patcher *p, uint32_t at)
{
    return at < p->code->count && p->code->block_of[at] != SASS_UNREACHED;
}

/* A return and an indirect branch add a register to their target, and so land in the original. */
static bool aims_at_copy(const patcher *p, const sass_instr *instr)
{
    const sass_operand *target = target_of(instr);
    return target && instr->op != SASS_RET && instr->op != SASS_BRX && instr->op != SASS_BRXU &&
           is_reached(p, target->value / SASS_INSTR_BYTES);
}

static void make_labels(patcher *p)
{
    for (uint32_t at = 0; at < p->code->count; at++) {
        const sass_instr *instr = &p->code->instrs[at];
        addition *added = &p->additions[at];
        added->start = asm_new_label(p->a);
        added->judged = asm_new_label(p->a);
        added->resume = asm_new_label(p->a);
        added->returned = asm_label_at(p->a, (at + 1) * SASS_INSTR_BYTES);
        if (is_reached(p, at) && aims_at_copy(p, instr))
            p->additions[target_of(instr)->value / SASS_INSTR_BYTES].is_target = true;
    }
    VEC_EACH (b, p->code->blocks)
        p->additions[b->first].is_target = true;
    VEC_EACH (reference, p->code->kernel->references)
        p->additions[reference->offset_bytes / SASS_INSTR_BYTES].reference = reference;
    p->save = asm_new_label(p->a);
    p->restore = asm_new_label(p->a);
    for (routine_id which = 0; which < ROUTINES; which++)
        p->routines[which] = asm_new_label(p->a);
}

static void emit_landing_pads(patcher *p)
{
    for (uint32_t at = 0; at < p->code->count; at++) {
        p->a->follows_label = true;
        if (p->additions[at].is_target)
            asm_aim(p->a, PT, encode_branch(), p->additions[at].start);
        else
            asm_copy(p->a, p->code->instrs[at].word);
    }
}

static label label_for_target(patcher *p, uint32_t at)
{
    const sass_instr *instr = &p->code->instrs[at];
    uint32_t target_bytes = target_of(instr)->value, target = target_bytes / SASS_INSTR_BYTES;
    if (!aims_at_copy(p, instr))
        return asm_label_at(p->a, target_bytes);
    if (instr->op == SASS_LEPC && target && sass_is_outside_call(&p->code->instrs[target - 1]))
        return p->additions[target - 1].returned;
    if (!edge_moves_anything(p, p->additions[at].taken))
        return p->additions[target].start;
    VEC_PUSH(p->mem, p->edge_stubs,
             (edge_stub){asm_new_label(p->a), target, p->additions[at].taken});
    return VEC_LAST(p->edge_stubs).entry;
}

void emit_original(patcher *p, uint32_t at, const predicate *guard)
{
    const sass_instr *instr = &p->code->instrs[at];
    sass_word word = guard ? sass_put(instr->word, SASS_GUARD, *guard) : instr->word;
    if (p->additions[at].needs_scoreboard)
        word = sass_put(word, SASS_WRITE_SCOREBOARD, p->usage.scoreboard);
    if (sass_is_outside_call(instr))
        emit_stack_pointer(p);
    word = with_original_constants(p, instr, word);
    if (reads_constant_variable(p, instr))
        emit_constant_read(p, at, guard);
    else if (target_of(instr))
        asm_copy_aimed(p->a, word, label_for_target(p, at));
    else
        asm_copy(p->a, word);
    const cubin_reference *reference = p->additions[at].reference;
    if (reference && !target_of(instr))
        relocate_last(p, reference->address, reference->type);
}

static void emit_tested(patcher *p, uint32_t at)
{
    const addition *added = &p->additions[at];
    if (added->is_target)
        asm_place(p->a, added->start);
    if (!at) {
        emit_entry(p);
        return;
    }
    emit_steps(p, at, added->before);
    for (const check *c = added->checks; c; c = c->next)
        if (c->leader == c && ((c->needs & NEEDS_BOUNDS) || c->align_bytes > 1))
            emit_test(p, c);
    emit_original(p, at, NULL);
    VEC_PUSH(p->mem, p->edit.moves,
             (cubin_move){at * SASS_INSTR_BYTES, asm_offset(p->a) - SASS_INSTR_BYTES});
    if (sass_is_outside_call(&p->code->instrs[at]))
        asm_place(p->a, added->returned);
    emit_steps(p, at + 1, added->after);
    if (added->ends_run)
        asm_place(p->a, added->resume);
    emit_edge_steps(p, at + 1, added->fallen);
}

/* Returns the instruction after the run. */
static uint32_t emit_judged_run(patcher *p, uint32_t first)
{
    for (uint32_t at = first;; at++) {
        const addition *added = &p->additions[at];
        if (at != first)
            emit_steps(p, at, added->before);
        asm_place(p->a, added->judged);
        if (added->checks)
            emit_judged(p, at);
        else
            emit_original(p, at, NULL);
        emit_steps(p, at + 1, added->after);
        if (added->ends_run) {
            asm_aim(p->a, PT, encode_branch(), added->resume);
            return at + 1;
        }
    }
}

static void find_runs(patcher *p)
{
    for (uint32_t at = 0, last = 0; at < p->code->count; at++) {
        for (const check *c = p->additions[at].checks; c; c = c->next)
            last = MAX(last, c->last_at);
        p->additions[at].ends_run = p->additions[at].checks && at == last;
    }
}

static void emit_cold_code(patcher *p)
{
    VEC_EACH (stub, p->edge_stubs) {
        asm_place(p->a, stub->entry);
        emit_edge_steps(p, stub->at, stub->steps);
        asm_aim(p->a, PT, encode_branch(), p->additions[stub->at].start);
    }
    size_t hot_look_ups = p->missed_look_ups.count;
    for (size_t i = 0; i < hot_look_ups; i++)
        emit_missed_look_up(p, &p->missed_look_ups.at[i]);
    VEC_EACH (failed, p->failed_tests) {
        asm_place(p->a, failed->entry);
        hook_close(p, &failed->hook);
        asm_aim(p->a, PT, encode_branch(), p->additions[failed->hook.at].judged);
    }
    for (uint32_t at = 0; at < p->code->count;)
        at = p->additions[at].checks ? emit_judged_run(p, at) : at + 1;
    for (size_t i = hot_look_ups; i < p->missed_look_ups.count; i++)
        emit_missed_look_up(p, &p->missed_look_ups.at[i]);
    emit_call_support(p);
}

void emit_code(patcher *p)
{
    make_labels(p);
    find_runs(p);
    emit_landing_pads(p);
    for (uint32_t at = 0; at < p->code->count; at++)
        if (is_reached(p, at))
            emit_tested(p, at);
    emit_cold_code(p);
}
