/* Bounds for a pointer that the kernel loads. They are often those that its home already holds. If
 * not, an object of the arena is searched for in line, in the table that instrument/device/abi.h
 * describes, and any other by a routine. The warp stays together throughout. */
#include "sass/patch/patcher.h"

static void emit_comparison(patcher *p, predicate result, gpr left, ptx_comparison order,
                            source right, predicate also)
{
    asm_emit(p->a,
             encode_compare((comparison){
                 .result = result, .left = left, .order = order, .right = right, .other = also}));
}

void emit_pointer_look_up(patcher *p, hook *h, predicate guard, const address *x,
                          shadow_registers to, bool is_of_root)
{
    missed_look_up m = {
        .pointer = emit_sum(p, h, x, x->offset, true), .to = to, .is_of_root = is_of_root};
    m.entry_address = hook_take(p, h, 2);
    m.hook = *h;
    m.entry = asm_new_label(p->a);
    m.resume = asm_new_label(p->a);
    predicate misses = h->predicates[0], is_base = h->predicates[1];
    emit_outside(p, h, m.pointer, to, guard);
    asm_branch_if_any(p->a, misses, is_base, m.entry);
    asm_place(p->a, m.resume);
    emit_comparison(p, is_base, m.pointer, CMP_EQ, in_register(to.limits + SHADOW_LO), PT);
    asm_emit_if(p->a, guard, encode_select(to.info, negated(is_base), RZ, immediate(BOUNDS_FIRM)));
    VEC_PUSH(p->mem, p->missed_look_ups, m);
}

/* Leaves in `entry_address` that of the entry which lies as far past range_first_entry as the
 * info's register says. The limits' registers serve as scratch. */
static void emit_entry_address(patcher *p, const missed_look_up *m)
{
    assembler *a = p->a;
    predicate misses = m->hook.predicates[0], carry = m->hook.predicates[1];
    gpr table = m->entry_address, index = m->to.limits, unused_bits = index + 1, mask = index + 2;
    source start = minus(IN_HEADER(p, link.arena));
    asm_emit(a, encode_move(table, IN_HEADER(p, link.state)));
    asm_emit(a, encode_move(table + 1, upper_half(IN_HEADER(p, link.state))));
    asm_emit(a, encode_load_global(table, SIZE_64, table, offsetof(device_state, ranges)));
    asm_emit(a, encode_add(RZ, m->pointer, start, carry));
    const sass_word steps[] = {
        encode_add_upper(index, m->pointer + 1, upper_half(start), carry),
        encode_shift_right(index, index, immediate(ARENA_CLASS_BITS - 32), RZ),
        encode_multiply_add(index, index, immediate(RANGE_LEVEL_SHIFT), RZ),
        encode_add(index, index, immediate(RANGE_FIRST_SHIFT), PT),
        encode_shift_right(index, m->pointer, in_register(index), m->pointer + 1),
        encode_multiply_add(index, index, immediate(RANGE_HASH_FACTOR), RZ),
        encode_move(mask, immediate(32)),
        encode_and(unused_bits, table, immediate(RANGE_SIZE_MASK)),
        encode_add(unused_bits, mask, minus(in_register(unused_bits)), PT),
        encode_move(mask, immediate(-1)),
        encode_shift_right(index, index, in_register(unused_bits), RZ),
        encode_shift_right(mask, mask, in_register(unused_bits), RZ),
        encode_and(index, index, immediate(-2)),
        encode_add(index, index, in_register(m->to.info), PT),
        encode_and(index, index, in_register(mask)),
        encode_and(table, table, immediate(~RANGE_SIZE_MASK)),
        encode_multiply_wide(table, index, immediate(sizeof(range_entry)), table)};
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        asm_emit_if(a, misses, steps[i]);
}

static void emit_wide_comparison(patcher *p, predicate result, gpr left, ptx_comparison order,
                                 source right, predicate also)
{
    emit_comparison(p, result, left, order, right, PT);
    asm_emit(p->a, encode_compare((comparison){.result = result,
                                               .left = left + 1,
                                               .order = order,
                                               .right = upper_half(right),
                                               .other = also,
                                               .is_upper = true,
                                               .lower = result}));
}

/* The threads that miss read an entry, and go on missing unless it holds their pointer. */
static void emit_probe(patcher *p, const missed_look_up *m)
{
    predicate misses = m->hook.predicates[0], spare = m->hook.predicates[1];
    gpr lo = m->to.limits + SHADOW_LO, hi = m->to.limits + SHADOW_LAST, is_below = m->entry_address;
    asm_emit_if(p->a, misses,
                encode_load_global(lo, SIZE_64, m->entry_address, offsetof(range_entry, lo)));
    asm_emit_if(p->a, misses,
                encode_load_global(hi, SIZE_64, m->entry_address, offsetof(range_entry, hi)));
    emit_wide_comparison(p, spare, m->pointer, CMP_LT, in_register(lo), PT);
    asm_emit(p->a, encode_select(is_below, negated(spare), RZ, immediate(1)));
    emit_wide_comparison(p, spare, m->pointer, CMP_GE, in_register(hi), PT);
    asm_emit_if(p->a, misses,
                encode_compare((comparison){.result = misses,
                                            .left = is_below,
                                            .order = CMP_NE,
                                            .right = in_register(RZ),
                                            .how = JOIN_OR,
                                            .other = spare}));
}

static void emit_routine_call(patcher *p, const missed_look_up *m)
{
    enum { POINTER = FIRST_ARGUMENT, STACK_LO = POINTER + 2, STACK_HI };
    predicate misses = m->hook.predicates[0];
    emit_save(p);
    for (unsigned word = 0; word < 2; word++) {
        emit_saved_value(p, POINTER + word, (sass_register){FILE_R, m->pointer, 2}, word);
        asm_emit_if(p->a, negated(misses), encode_move(POINTER + word, immediate(0)));
    }
    asm_emit(p->a, encode_move(STACK_LO, in_register(STACK_POINTER)));
    asm_emit(p->a, encode_move(STACK_HI, stack_top(p)));
    emit_call(p, ROUTINE_LOOK_UP);
    for (unsigned word = 0; word < RESULT_WORDS; word += 2)
        asm_emit(p->a, encode_store_local(FIRST_ARGUMENT + word, SIZE_64, STACK_POINTER,
                                          result_offset(word)));
    emit_restore(p);
    for (unsigned word = 0; word < RESULT_WORDS; word += 2)
        asm_emit_if(
            p->a, misses,
            encode_load_local(m->to.limits + word, SIZE_64, STACK_POINTER, result_offset(word)));
}

/* The search in line finds a pool's whole buffer, which does not do for a launch with a table of
 * regions. */
static void emit_branch_if_regions(patcher *p, const missed_look_up *m, label to)
{
    predicate has_table = m->hook.predicates[1];
    source origin = in_parameter(p, 0);
    asm_emit(p->a, encode_move(m->entry_address, upper_half(origin)));
    emit_comparison(p, has_table, m->entry_address, CMP_GE, immediate(ORIGIN_FIRST_TABLE >> 32),
                    PT);
    asm_branch_if_any(p->a, has_table, has_table, to);
}

/* The table has the end of an object where a shadow has `last`. So until all have their bounds, the
 * threads that did not miss hold the end too. */
void emit_missed_look_up(patcher *p, const missed_look_up *m)
{
    assembler *a = p->a;
    predicate misses = m->hook.predicates[0], spare = m->hook.predicates[1];
    gpr last = m->to.limits + SHADOW_LAST;
    label search = asm_new_label(a), probe = asm_new_label(a), found = asm_new_label(a),
          further = asm_new_label(a), unlisted = asm_new_label(a);
    asm_place(a, m->entry);
    emit_add_wide(p, last, last, immediate(p->typical_bytes), spare);
    emit_comparison(p, spare, m->pointer + 1, CMP_EQ, in_register(RZ), misses); /* as is null */
    for (unsigned word = 0; word < SHADOW_INFO; word++)
        asm_emit_if(a, spare, encode_move(m->to.limits + word, immediate(0)));
    asm_emit(a, encode_logic(misses, misses, spare, PT, TABLE_A & ~TABLE_B));
    asm_branch_if_any(a, misses, spare, search);
    asm_aim(a, PT, encode_branch(), found);

    asm_place(a, search);
    if (m->is_of_root)
        emit_branch_if_regions(p, m, unlisted);
    asm_emit_if(a, misses, encode_move(m->to.info, immediate(0)));
    asm_place(a, probe);
    emit_entry_address(p, m);
    emit_probe(p, m);
    asm_branch_if_any(a, misses, spare, further);
    asm_place(a, found);
    emit_add_wide(p, last, last, immediate(-p->typical_bytes), spare);
    asm_aim(a, PT, encode_branch(), m->resume);

    asm_place(a, further);
    asm_emit_if(a, misses, encode_add(m->to.info, m->to.info, immediate(1), PT));
    emit_wide_comparison(p, spare, m->to.limits + SHADOW_LO, CMP_EQ, in_register(RZ), misses);
    asm_branch_if_any(a, spare, spare, unlisted);
    asm_aim(a, PT, encode_branch(), probe);
    asm_place(a, unlisted);
    emit_routine_call(p, m);
    asm_aim(a, PT, encode_branch(), found);
}
