/* The exact check: the device runtime judges each access, and one at fault is dropped. */
#include "instrument/bounds/checker.h"

enum { FULL_WARP = -1 };

site *site_at(checker *k, ir_builder *b, const site *s, ir_val address)
{
    site *copy = arena_copy(k->mem, s, sizeof *s);
    ir_val operand = ir_address(b, address, 0);
    copy->address = arena_copy(k->mem, &operand, sizeof operand);
    return copy;
}

/* With no root, a shared access is held to the block's whole window. */
static ir_bounds emit_window(ir_builder *b, ir_val address)
{
    ir_bounds window = {.info =
                            ir_imm(BOUNDS_FIRM | BOUNDS_NAMED | HOME_SHARED << BOUNDS_HOME_SHIFT)};
    ir_val offset = ir_resize(b, emit_shared_offset(b, address), 64);
    window.lo = IR_OP(b, TY_B64, "sub.s64", address, offset);
    window.hi =
        IR_OP(b, TY_B64, "add.s64", window.lo, ir_resize(b, emit_shared_window_size(b), 64));
    return window;
}

/* An index that ran backwards out of a 32-bit window is told as a negative distance. */
static ir_val emit_generic_address(ir_builder *b, const site *s)
{
    ir_val address = ir_add_imm(b, ir_in_register(b, s->address->items[0]), s->address->value);
    if (!s->root || !s->root->symbol || ir_bits(address) != 32)
        return generic_address(b, address, s->space);
    ir_val start = IR_OP(b, TY_B64, "mov.u64", ir_symbol(s->root->symbol));
    ir_val offset = IR_OP(b, TY_B32, "sub.s32", address, ir_resize(b, start, 32));
    start = generic_address(b, start, variable_space(s->root->symbol));
    return IR_OP(b, TY_B64, "mad.wide.s32", offset, ir_imm(1), start);
}

/* An argument that is one object's base may be meant as the end of another. Adds BOUNDS_BELOW to
 * the bounds if the access is a sound one to that other. */
static void mark_if_below(checker *k, ir_builder *b, const site *s, ir_val address, ir_val size,
                          ir_bounds *object)
{
    if (!s->root || s->root->kind != ROOT_ARGUMENT)
        return;
    ir_val base = IR_OP(b, TY_B64, "min.s64", object->lo, object->hi);
    ir_val distance = IR_OP(b, TY_B64, "sub.s64", base, address);
    ir_val is_below = ir_not(emit_alignment_test(b, address, 0, s->align_bytes));
    ir_val limit = read_passed_bounds(k->w, b, s->root, offsetof(bounds, below_bytes), TY_B64);
    is_below = IR_OP(b, TY_PRED, "setp.le.and.u64", distance, limit, is_below);
    limit = ir_resize(b, size, 64);
    is_below = IR_OP(b, TY_PRED, "setp.ge.and.u64", distance, limit, is_below);
    IR_EMIT_IF(b, is_below, "or.b32", object->info, object->info, ir_imm(BOUNDS_BELOW));
}

/* A word that another function may have rounded down from the address of a byte in it. */
static bool may_be_rounded(const checker *k, const site *s)
{
    bool is_atomic = s->role != ADDR_WRITE && (s->instr->name->traits & OP_ORDERS);
    return k->plan->program->rounds_to_words && is_atomic && s->width_bytes == ROUNDED_BYTES &&
           s->root && s->root->kind == ROOT_LOADED;
}

static ir_val emit_verdict(checker *k, ir_builder *b, const check *c)
{
    const site *s = c->site;
    ir_val address = emit_generic_address(b, s);
    ir_val size = emit_size(k->w, b, s);
    ir_bounds object = !s->root && s->space == SPACE_SHARED ? emit_window(b, address)
                                                            : bounds_of_root(k, b, s->root);
    mark_if_below(k, b, s, address, size, &object);
    ir_val origin = emit_origin(k->w, b, c->place), answer = ir_register(b, TY_B32);
    uint32_t alignment = s->align_bytes | (may_be_rounded(k, s) ? MAY_BE_ROUNDED : 0);
    ir_call(b, runtime_function(k->w, "__warpsan_check"), &answer, 1,
            IR_LIST(address, object.lo, object.hi, origin, k->w->frame, size, object.info,
                    ir_imm(c->place << ALIGNMENT_BITS | alignment)));
    return IR_OP(b, TY_PRED, "setp.ne.b32", answer, ir_imm(0));
}

/* The access to a word, as one to the byte that its address was rounded down from. */
static const site *site_of_byte(checker *k, ir_builder *b, const check *c)
{
    ir_val word = ir_in_register(b, c->site->address->items[0]);
    ir_val offset = ir_resize(b, c->byte_in_word, ir_bits(word));
    site *byte =
        site_at(k, b, c->site,
                IR_OP(b, word.symbol->type, ir_name(b, "add.s%u", ir_bits(word)), word, offset));
    byte->width_bytes = byte->align_bytes = 1;
    return byte;
}

ir_val emit_is_allowed(checker *k, ir_builder *b, const check *c)
{
    check exact = *c;
    if (c->byte_in_word.kind)
        exact.site = site_of_byte(k, b, c);
    return emit_verdict(k, b, &exact);
}

static ir_val emit_all_allowed(checker *k, ir_builder *b, const ptx_instr *instr)
{
    ir_val all = IR_NONE;
    for (const check *c = checks_of(k, instr); c; c = c->next)
        all = ir_and(b, all, emit_is_allowed(k, b, c));
    return all;
}

static ir_val emit_any_suspect(checker *k, ir_builder *b, const ptx_instr *instr)
{
    ir_val any = IR_NONE;
    for (const check *c = checks_of(k, instr); c; c = c->next)
        any = ir_or(b, any, emit_site_test(k, b, c));
    return any;
}

static void zero_result(ptx_operand *leaf, ptx_role role, void *b)
{
    if (role != DEF || leaf->kind != OPND_REG)
        return;
    ir_val reg = ir_symbol(leaf->symbol), zero = ir_imm(0);
    unsigned bits = ptx_type_bits(leaf->symbol->type);
    if (leaf->symbol->vector > 1)
        return;
    if (bits == 8)
        IR_EMIT(b, "cvt.u8.u32", reg, zero);
    else
        ir_move(b, IR_NONE, reg, bits == 128 ? ir_vector(b, IR_LIST(zero, zero)) : zero);
}

void emit_zero_results(ir_builder *b, const ptx_instr *instr)
{
    ptx_visit_operands((ptx_instr *)instr, zero_result, b);
}

/* A load that is dropped gives zero. A bulk copy still owes its barrier the bytes. */
static void emit_dropped(checker *k, ir_builder *b, const ptx_instr *instr)
{
    emit_zero_results(b, instr);
    emit_owed_bytes(k, b, instr);
}

void emit_checked_copy(checker *k, ir_builder *b, const ptx_instr *instr, bool tests_first)
{
    if (is_placeholder(k, instr)) {
        emit_look_up_copy(k, b, instr);
        return;
    }
    if (!checks_of(k, instr)) {
        ir_copy(b, instr);
        return;
    }

    ir_val done = ir_label(b), allowed = ir_label(b);
    if (instr->guard.kind)
        ir_branch(b, ir_not(instr->guard), done);
    if (tests_first)
        ir_branch(b, ir_not(emit_any_suspect(k, b, instr)), allowed);
    ir_val is_allowed = emit_all_allowed(k, b, instr);
    /* Two branches, each of which writes the results. Under predicates they would seem to the
     * assembler to keep their old values, and to need registers all the way from the start. */
    ir_val dropped = ir_label(b);
    ir_branch(b, ir_not(is_allowed), dropped);
    ir_place(b, allowed);
    ir_copy(b, instr)->guard = IR_NONE;
    ir_branch(b, IR_NONE, done);
    ir_place(b, dropped);
    emit_dropped(k, b, instr);
    ir_place(b, done);
}

ir_val emit_site_test(checker *k, ir_builder *b, const check *c)
{
    const site *s = c->site;
    ir_val base = ir_in_register(b, s->address->items[0]), size = emit_size(k->w, b, s);
    int64_t offset = s->address->value;
    ir_val suspect = emit_alignment_test(b, base, offset, s->align_bytes);
    tested_range first = {s, base, offset, offset + (size.kind == OPND_INT ? size.value : 1)};
    suspect = ir_or(b, suspect, emit_range_test(k, b, &first));
    if (size.kind == OPND_INT)
        return suspect;
    ir_val added = ir_resize(b, size, ir_bits(base));
    ir_val end = IR_OP(b, base.symbol->type, ir_name(b, "add.s%u", ir_bits(base)), base, added);
    suspect = ir_or(b, suspect, emit_range_test(k, b, &(tested_range){s, end, offset - 1, offset}));
    /* The last term keeps a huge size from wrapping a 32-bit address back into the object. */
    suspect = ir_or(b, suspect, IR_OP(b, TY_PRED, "setp.lt.s32", size, ir_imm(0)));
    return IR_OP(b, TY_PRED, "setp.ne.and.b32", size, ir_imm(0), suspect);
}

/* All the warp's threads run the instruction or none does, so one bad address drops it for all. */
void check_in_place(checker *k, ptx_instr *instr)
{
    ir_builder b = builder_before(k->w, instr), cold = builder_out_of_line(k->w);
    ir_val judge = ir_label(&b), resume = ir_label(&b);
    ir_val is_allowed = IR_OP(&b, TY_PRED, "mov.pred", ir_imm(1));
    ir_val suspect = emit_any_suspect(k, &b, instr);
    ir_branch(&b, ir_and(&b, suspect, instr->guard), judge);
    ir_place(&b, resume);
    ir_val runs = IR_OP(&b, TY_PRED, "mov.pred", ir_imm(1)), dropped = ir_label(&b),
           done = ir_label(&b);
    IR_EMIT_IF(&b, instr->guard, "vote.sync.all.pred", runs, is_allowed, ir_imm(FULL_WARP));
    ir_branch(&b, ir_not(runs), dropped);
    b.before = instr->next;
    ir_place(&b, done);

    ir_place(&cold, judge);
    ir_move(&cold, IR_NONE, is_allowed, emit_all_allowed(k, &cold, instr));
    ir_branch(&cold, IR_NONE, resume);
    ir_place(&cold, dropped);
    emit_dropped(k, &cold, instr);
    ir_branch(&cold, IR_NONE, done);
}
