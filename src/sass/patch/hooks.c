/* Lends registers and predicates to added code. A register that looks dead is never used: a store
 * may have yet to read it. So scratch registers are new ones, or at the limit are saved first. */
#include "sass/patch/patcher.h"

enum { FIRST_BORROWED = 2 };

static int32_t borrowed_offset(unsigned index)
{
    return -(int32_t)(index + 1) * WORD_BYTES;
}

/* The original's timing suits the instruction that follows, and ours may need a little more. */
hook hook_open(patcher *p, uint32_t at, const address *reads, const sass_operand *condition)
{
    enum { MARGIN_CYCLES = 2 };
    bool reads_uniform = reads && sass_is_real(reads->uniform);
    if (reads)
        asm_pause(p->a, reads_uniform ? GUARD_CYCLES : MARGIN_CYCLES, 0);
    return (hook){.at = at,
                  .reads = reads,
                  .condition = condition,
                  .next_scratch = p->borrows_registers ? FIRST_BORROWED : p->first_scratch};
}

static bool is_needed(const hook *h, gpr first, unsigned count)
{
    sass_register wanted = {FILE_R, first, count};
    return registers_overlap(wanted, h->writes) ||
           (h->reads && registers_overlap(wanted, h->reads->reg));
}

/* Most kernels have no stack, and one more register would cost many of them their occupancy. */
static bool lends_stack_pointer(const patcher *p)
{
    return !p->usage.uses_stack && !slots_bytes(p);
}

void emit_stack_pointer(patcher *p)
{
    if (lends_stack_pointer(p))
        asm_emit(p->a, encode_move(STACK_POINTER, stack_top(p)));
}

gpr hook_take(patcher *p, hook *h, unsigned count)
{
    if (h->takes_just_one && lends_stack_pointer(p))
        return STACK_POINTER;
    unsigned unit = count > 1 ? 2 : 1;
    gpr first = ALIGN_UP(h->next_scratch, unit);
    while (p->borrows_registers && is_needed(h, first, count))
        first += unit;
    h->next_scratch = first + count;
    if (!p->borrows_registers) {
        p->register_end = MAX(p->register_end, h->next_scratch);
        return MIN(first, RZ - 1 - ALIGN_UP(count, 2)) & -unit; /* past that, it is all redone */
    }
    if (h->next_scratch > ROUTINE_REGISTERS || h->scratch_count + count > MAX_SCRATCH) {
        p->a->problem = "it leaves too few registers for a test";
        return FIRST_BORROWED;
    }
    if (!h->scratch_count) {
        emit_stack_pointer(p);
        asm_drain(p->a);
    }
    for (gpr r = first; r < first + count; r++) {
        asm_emit(p->a,
                 encode_store_local(r, SIZE_32, STACK_POINTER, borrowed_offset(h->scratch_count)));
        h->scratch[h->scratch_count++] = r;
    }
    return first;
}

static void note_predicate(sass_register r, bool is_def, void *mask)
{
    (void)is_def;
    *(unsigned *)mask |= r.file == FILE_P ? 1U << r.number : 0;
}

unsigned predicates_named_by(const sass_instr *instr)
{
    unsigned mask = 0;
    sass_visit_registers(instr, note_predicate, &mask);
    return mask;
}

static void take_predicates(hook *h, unsigned candidates, unsigned most, bool are_live)
{
    for (predicate n = PREDICATES; n-- && h->predicate_count < most;) {
        if (candidates >> n & 1) {
            h->predicates[h->predicate_count++] = n;
            h->borrowed_predicates |= (unsigned)are_live << n;
        }
    }
}

void hook_want_predicates(patcher *p, hook *h, unsigned least, unsigned most)
{
    unsigned live = p->usage.live_predicates[h->at], late = p->usage.late_predicates, named = 0;
    if (h->condition && h->condition->reg.file == FILE_P && sass_is_real(h->condition->reg))
        named = 1U << h->condition->reg.number;
    take_predicates(h, ~(live | named), most, false);
    if (h->predicate_count >= least)
        return;
    named |= predicates_named_by(&p->code->instrs[h->at]);
    take_predicates(h, live & ~named & ~late, most, true);
    take_predicates(h, live & ~named & late, least, true);
    if (h->predicate_count < least)
        p->a->problem = "an instruction leaves no predicate for its test";
    if (h->borrowed_predicates & late)
        asm_drain(p->a);
    h->predicate_store = hook_take(p, h, 1);
    asm_pause(p->a, GUARD_CYCLES, 0);
    asm_emit(p->a, encode_save_predicates(h->predicate_store));
}

void hook_close(patcher *p, const hook *h)
{
    if (h->borrowed_predicates)
        asm_emit(p->a, encode_restore_predicates(h->predicate_store, h->borrowed_predicates));
    for (unsigned i = 0; i < h->scratch_count; i++)
        asm_emit(p->a,
                 encode_load_local(h->scratch[i], SIZE_32, STACK_POINTER, borrowed_offset(i)));
}

void emit_add_wide(patcher *p, gpr to, gpr from, source added, predicate carry)
{
    asm_emit(p->a, encode_add(to, from, added, carry));
    asm_emit(p->a, encode_add_upper(to + 1, from == RZ ? RZ : from + 1, upper_half(added), carry));
}

static gpr emit_narrow_sum(patcher *p, hook *h, const address *x, int32_t added)
{
    gpr from = gpr_of(x->reg);
    if (!sass_is_real(x->uniform) && x->scale == 1 && !added)
        return from;
    gpr to = hook_take(p, h, 1);
    if (x->scale != 1) {
        asm_emit(p->a, encode_multiply_add(to, from, immediate(x->scale), RZ));
        from = to;
    }
    if (sass_is_real(x->uniform)) {
        asm_emit(p->a, encode_add(to, from, in_uniform(x->uniform.number), PT));
        from = to;
    }
    if (added)
        asm_emit(p->a, encode_add(to, from, immediate(added), PT));
    return to;
}

void emit_handle_to_address(patcher *p, gpr pair, predicate carry)
{
    asm_emit(p->a, encode_shift_right(pair + 1, pair, immediate(32 - TEXTURE_SHIFT), RZ));
    asm_emit(p->a, encode_multiply_add(pair, pair, immediate(1 << TEXTURE_SHIFT), RZ));
    emit_add_wide(p, pair, pair, IN_HEADER(p, link.textures), carry);
}

/* Beside a uniform pair, a single register is an unsigned offset. */
static gpr emit_wide_sum(patcher *p, hook *h, const address *x, int32_t added)
{
    gpr from = gpr_of(x->reg);
    bool is_pair = from != RZ && x->reg.count == 2;
    if (is_pair && !sass_is_real(x->uniform) && !added)
        return from;
    gpr to = hook_take(p, h, 2);
    predicate carry = h->predicates[0];
    if (!is_pair || sass_is_real(x->uniform)) {
        source base = sass_is_real(x->uniform) ? in_uniform(x->uniform.number) : immediate(0);
        source upper = x->uniform.count == 2 ? upper_half(base) : immediate(0);
        asm_emit(p->a, encode_add(to, from, base, carry));
        asm_emit(p->a, encode_add_upper(to + 1, is_pair ? from + 1 : RZ, upper, carry));
        from = to;
    }
    if (x->is_handle)
        emit_handle_to_address(p, to, carry);
    if (added)
        emit_add_wide(p, to, from, immediate(added), carry);
    return to;
}

gpr emit_sum(patcher *p, hook *h, const address *x, int32_t added, bool is_wide)
{
    return is_wide ? emit_wide_sum(p, h, x, added) : emit_narrow_sum(p, h, x, added);
}

predicate emit_condition(patcher *p, const sass_operand *x, predicate spare)
{
    if (!x || x->reg.file != FILE_UP)
        return x ? predicate_of(x) : PT;
    asm_emit(p->a, encode_from_uniform_predicate(spare, predicate_of(x)));
    return spare;
}
