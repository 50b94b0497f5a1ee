/* An access whose test has failed. A routine judges it for each thread, and reports it. The threads
 * at fault then leave it out, and a load gives them zero. */
#include "analysis/async_sites.h"
#include "sass/patch/patcher.h"

/* The routines' parameters, in order. */
enum {
    ADDRESS = FIRST_ARGUMENT,
    LO = ADDRESS + 2,
    HI = LO + 2,
    BELOW = HI + 2,
    SIZE = BELOW + 2,
    INFO,
    PLACE,
    ORIGIN
};
enum { OFFSET = FIRST_ARGUMENT, START, LENGTH, OFFSET_SIZE, OFFSET_INFO, OFFSET_PLACE };
enum { SPARE = ORIGIN + 1, SPARE_PREDICATE = 0 };

static void move(patcher *p, gpr to, source from)
{
    asm_emit(p->a, encode_move(to, from));
}

static void add(patcher *p, gpr to, source added)
{
    asm_emit(p->a, encode_add(to, to, added, PT));
}

static void zero_unless(patcher *p, gpr size, const sass_operand *condition)
{
    if (condition && (sass_is_real(condition->reg) || condition->is_negated))
        asm_emit_if(p->a, negated(emit_condition(p, condition, SPARE_PREDICATE)),
                    encode_move(size, immediate(0)));
}

/* A thread that accesses nothing has a size of 0. After this the predicates are ours. */
static void emit_access_size(patcher *p, const check *c, gpr size)
{
    emit_saved_predicates(p, SPARE, (1 << PREDICATES) - 1);
    if (has_varying_size(c)) {
        emit_saved_value(p, size, size_register(p, c), 0);
        emit_varying_size(p, c, OFFSET, size, SPARE);
    } else {
        move(p, size, immediate(c->site->width_bytes));
    }
    zero_unless(p, size, copy_condition(p, c));
    zero_unless(p, size, &p->code->instrs[c->at].guard);
    if (c->site->extent == EXTENT_ROWS) {
        asm_emit(p->a, encode_read_lane(SPARE));
        asm_emit(p->a, encode_compare((comparison){.result = SPARE_PREDICATE,
                                                   .left = SPARE,
                                                   .order = CMP_GE,
                                                   .right = immediate(c->site->rows),
                                                   .other = PT}));
        asm_emit_if(p->a, SPARE_PREDICATE, encode_move(size, immediate(0)));
    }
}

/* The low bits of a copy's source tell how many of its bytes are zeros instead. */
static void emit_unfilled_part(patcher *p, const check *c)
{
    int32_t width = (int32_t)c->site->width_bytes;
    asm_emit(p->a, encode_and(SPARE, ADDRESS, immediate(width - 1)));
    asm_emit(p->a, encode_and(ADDRESS, ADDRESS, immediate(-width)));
    asm_emit(p->a, encode_test_bits(SPARE_PREDICATE, SIZE, immediate(-1), NEVER));
    asm_emit_if(p->a, SPARE_PREDICATE, encode_add(SIZE, SIZE, minus(in_register(SPARE)), PT));
}

static void emit_wide_address(patcher *p, const check *c)
{
    for (unsigned word = 0; word < 2; word++) {
        emit_saved_value(p, ADDRESS + word, c->address.reg, word);
        emit_saved_value(p, SPARE + word, c->address.uniform, word);
    }
    emit_add_wide(p, ADDRESS, ADDRESS, in_register(SPARE), SPARE_PREDICATE);
    if (c->address.is_handle)
        emit_handle_to_address(p, ADDRESS, SPARE_PREDICATE);
    emit_add_wide(p, ADDRESS, ADDRESS, immediate(c->address.offset), SPARE_PREDICATE);
    if (sass_has(&p->code->instrs[c->at], "ZFILL"))
        emit_unfilled_part(p, c);
}

static void emit_root(patcher *p, const check *c)
{
    const holder *h = &c->holder;
    bool is_in_registers = h->kind == HELD_SHADOW && p->homes[h->index] < p->register_homes;
    if (is_in_registers) {
        shadow_registers home = registers_of_home(p, p->homes[h->index]);
        for (unsigned word = 0; word < SHADOW_INFO; word++)
            emit_saved_value(p, LO + word, (sass_register){FILE_R, home.limits, SHADOW_INFO}, word);
        emit_saved_value(p, INFO, (sass_register){FILE_R, home.info, 1}, 0);
    } else {
        emit_bounds(p, PT, h, (shadow_registers){LO, INFO}, 0);
    }
    if (h->kind == HELD_SHADOW)
        emit_add_wide(p, HI, HI, immediate(p->typical_bytes), SPARE_PREDICATE);
    source below = h->kind == HELD_ARGUMENT ? IN_BOUNDS(p, h->index, below_bytes) : immediate(0);
    move(p, BELOW, below);
    move(p, BELOW + 1, upper_half(below));
}

static void emit_narrow_address(patcher *p, const check *c)
{
    emit_saved_value(p, OFFSET, c->address.reg, 0);
    emit_saved_value(p, SPARE, c->address.uniform, 0);
    asm_emit(p->a, encode_multiply_add(OFFSET, OFFSET, immediate(c->address.scale), SPARE));
    add(p, OFFSET, immediate(c->address.offset));
}

/* The address becomes an offset in it. */
static void emit_span(patcher *p, const check *c)
{
    if (c->holder.kind == HELD_SHARED) {
        asm_emit(p->a, encode_and(OFFSET, OFFSET, own_shared_bits(p)));
        move(p, START, IN_HEADER(p, block.shared_start));
        move(p, LENGTH, IN_HEADER(p, block.shared_bytes));
    } else if (c->holder.kind == HELD_STACK) {
        if (c->site->space == SPACE_GENERIC)
            add(p, OFFSET, minus(local_window(p)));
        move(p, START, in_register(STACK_POINTER));
        move(p, LENGTH, stack_top(p));
        add(p, LENGTH, minus(in_register(START)));
        add(p, LENGTH, immediate(-(int32_t)slots_bytes(p)));
    } else {
        move(p, START, immediate(c->holder.span.offset_bytes));
        move(p, LENGTH, immediate(c->holder.span.size_bytes));
    }
    add(p, OFFSET, minus(in_register(START)));
    move(p, OFFSET_INFO, immediate(c->holder.info));
}

/* There are no atomics on bytes, and none on halves in machine code. Whatever stands for one reads
 * and updates the word around it, which may reach past the end of an object. */
static bool may_be_rounded(const patcher *p, const check *c)
{
    return c->site->width_bytes == ROUNDED_BYTES && c->site->role != ADDR_WRITE &&
           c->holder.kind < HELD_SHARED && !p->options->stand_in &&
           (c->site->rounding || p->usage.has_atomics);
}

static void emit_place(patcher *p, const check *c, gpr place, uint32_t origin_flags)
{
    const patch_options *o = p->options;
    uint32_t excuses = o->excuses ? o->excuses(p->lifted->f, c->site->instr->loc, o->context) : 0;
    bool may_end_early = may_be_rounded(p, c) || tested_bytes(p, c) < (int32_t)c->site->width_bytes;
    uint32_t alignment = c->site->align_bytes | (may_end_early ? MAY_BE_ROUNDED : 0);
    move(p, place, immediate(c->place << ALIGNMENT_BITS | alignment));
    move(p, place + 1, immediate(excuses << ORIGIN_PLACE_BITS | origin_flags));
}

/* Coordinates follow the shared address, and in a load its barrier. */
static void emit_misfit_note(patcher *p, const check *c)
{
    const sass_instr *instr = &p->code->instrs[c->at];
    sass_register coordinates = instr->operands[0].reg.file == FILE_UR ? instr->operands[0].reg
                                                                       : instr->operands[0].uniform;
    unsigned skipped = instr->op == SASS_UTMALDG ? 2 : 1, axes = 0;
    for (unsigned n = 1; n <= TENSOR_AXES; n++)
        axes = sass_has(instr, arena_printf(p->mem, "%uD", n)) ? n : axes;
    coordinates.count = skipped + axes;
    label done = asm_new_label(p->a), watched = asm_new_label(p->a);
    emit_saved_predicates(p, SPARE, (1 << PREDICATES) - 1);
    move(p, FIRST_ARGUMENT, IN_BOUNDS(p, c->holder.index, info));
    zero_unless(p, FIRST_ARGUMENT, &instr->guard);
    asm_emit(p->a, encode_test_bits(SPARE_PREDICATE, FIRST_ARGUMENT, immediate(-1), NEVER));
    asm_branch_if_any(p->a, SPARE_PREDICATE, SPARE_PREDICATE, watched);
    asm_aim(p->a, PT, encode_branch(), done);
    asm_place(p->a, watched);
    move(p, FIRST_ARGUMENT, IN_BOUNDS(p, c->holder.index, info));
    add(p, FIRST_ARGUMENT, immediate(-1));
    for (unsigned axis = 0; axis < TENSOR_AXES; axis++)
        emit_saved_value(p, FIRST_ARGUMENT + 1 + axis, coordinates, skipped + axis);
    emit_call(p, ROUTINE_NOTE_BOX);
    asm_place(p->a, done);
}

/* Leaves in FIRST_ARGUMENT whether it may go ahead. */
static void emit_verdict(patcher *p, const check *c)
{
    if (c->site->extent == EXTENT_BOX)
        emit_misfit_note(p, c);
    if (c->holder.kind >= HELD_SHARED) {
        emit_narrow_address(p, c);
        emit_access_size(p, c, OFFSET_SIZE);
        emit_span(p, c);
        emit_place(p, c, OFFSET_PLACE, 0);
        emit_call(p, ROUTINE_CHECK_OFFSET);
        return;
    }
    emit_access_size(p, c, SIZE);
    emit_wide_address(p, c);
    emit_root(p, c);
    emit_place(p, c, PLACE, c->root ? 0 : ORIGIN_HAS_NO_ROOT);
    emit_call(p, ROUTINE_CHECK);
}

static void emit_verdicts(patcher *p, const check *checks)
{
    emit_save(p);
    for (const check *c = checks; c; c = c->next) {
        emit_verdict(p, c);
        if (c != checks) {
            asm_emit(p->a, encode_load_local(SPARE, SIZE_32, STACK_POINTER, result_offset(0)));
            asm_emit(p->a, encode_and(FIRST_ARGUMENT, FIRST_ARGUMENT, in_register(SPARE)));
        }
        asm_emit(p->a,
                 encode_store_local(FIRST_ARGUMENT, SIZE_32, STACK_POINTER, result_offset(0)));
    }
    emit_restore(p);
}

/* Sets a predicate from the stack when no register is free: to the verdict, or to its own value. */
static void emit_predicate(patcher *p, predicate to, bool is_verdict)
{
    asm_emit(p->a, encode_store_local(0, SIZE_32, STACK_POINTER, result_offset(1)));
    if (is_verdict) {
        asm_emit(p->a, encode_load_local(0, SIZE_32, STACK_POINTER, result_offset(0)));
        asm_emit(p->a, encode_test_bits(to, 0, immediate(-1), NEVER));
    } else {
        emit_saved_predicates(p, 0, 1U << to);
    }
    asm_pause(p->a, GUARD_CYCLES, 0);
    asm_emit(p->a, encode_load_local(0, SIZE_32, STACK_POINTER, result_offset(1)));
}

static void emit_zeros(patcher *p, const sass_instr *instr, predicate guard)
{
    for (const sass_operand *x = instr->operands; x < instr->operands + instr->operand_count; x++)
        for (unsigned i = 0; x->is_def && x->reg.file == FILE_R && i < x->reg.count; i++)
            if (sass_is_real(x->reg))
                asm_emit_if(p->a, guard, encode_move(x->reg.number + i, immediate(0)));
}

/* The threads of a warp run these together or not at all. */
static bool is_collective(const sass_instr *instr)
{
    return instr->guard.reg.file == FILE_UP || instr->op == SASS_LDSM || instr->op == SASS_STSM;
}

static void emit_access(patcher *p, uint32_t at, predicate goes_ahead)
{
    const sass_instr *instr = &p->code->instrs[at];
    bool is_product = p->additions[at].checks->site->extent == EXTENT_MATRIX;
    if (!is_product)
        emit_zeros(p, instr, negated(goes_ahead));
    if (is_product || is_collective(instr)) {
        label skipped = asm_new_label(p->a);
        asm_branch_if_any(p->a, negated(goes_ahead), goes_ahead, skipped);
        emit_original(p, at, NULL);
        asm_place(p->a, skipped);
        return;
    }
    asm_emit(p->a, encode_logic(goes_ahead, goes_ahead, predicate_of(&instr->guard), PT,
                                TABLE_A & TABLE_B));
    emit_original(p, at, &goes_ahead);
}

/* A copy that others wait for goes ahead after its report, or they would wait for ever. */
void emit_judged(patcher *p, uint32_t at)
{
    const check *checks = p->additions[at].checks;
    emit_verdicts(p, checks);
    if (barrier_operand(checks->site->instr)) {
        emit_original(p, at, NULL);
        return;
    }
    predicate goes_ahead = __builtin_ctz(~predicates_named_by(&p->code->instrs[at]));
    emit_predicate(p, goes_ahead, true);
    emit_access(p, at, goes_ahead);
    asm_drain(p->a);
    emit_predicate(p, goes_ahead, false);
}
