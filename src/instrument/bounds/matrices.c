/* Checks of wgmma, whose operands a descriptor places in shared memory. */
#include "instrument/bounds/checker.h"

#include "analysis/async_sites.h"

static ir_val emit_bits(ir_builder *b, ir_val descriptor, int first_bit, int count)
{
    ir_val bits = IR_OP(b, TY_B64, "bfe.u64", descriptor, ir_imm(first_bit), ir_imm(count));
    return ir_resize(b, bits, 32);
}

static ir_val emit_field(ir_builder *b, ir_val descriptor, int first_bit)
{
    ir_val units = emit_bits(b, descriptor, first_bit, DESCRIPTOR_FIELD_BITS);
    return IR_OP(b, TY_B32, "mul.lo.u32", units, ir_imm(DESCRIPTOR_UNIT_BYTES));
}

static ir_val emit_mad(ir_builder *b, ir_val x, ir_val y, ir_val z)
{
    return IR_OP(b, TY_B32, "mad.lo.u32", x, y, z);
}

/* matrix_bytes, on the device. */
static ir_val emit_matrix_bytes(ir_builder *b, const site *s, ir_val descriptor)
{
    ir_val leading = emit_field(b, descriptor, DESCRIPTOR_LEADING_BIT);
    ir_val stride = emit_field(b, descriptor, DESCRIPTOR_STRIDE_BIT);
    ir_val swizzle = emit_bits(b, descriptor, DESCRIPTOR_SWIZZLE_BIT, 2);
    ir_val line = IR_OP(b, TY_B32, "shr.u32", ir_imm(256), swizzle);
    ir_val last_group = ir_imm(s->rows / MATRIX_GROUP_LINES - 1), swizzled;
    ir_val plain =
        emit_mad(b, stride, last_group,
                 ir_add_imm(b, leading, (int64_t)MATRIX_GROUP_LINES * DESCRIPTOR_UNIT_BYTES));
    if (s->is_transposed) {
        ir_val last_byte = ir_imm(2 * (int64_t)s->rows - 1);
        ir_val in_line = ir_add_imm(b, IR_OP(b, TY_B32, "rem.u32", last_byte, line), 1);
        last_group = IR_OP(b, TY_B32, "div.u32", last_byte, line);
        swizzled = emit_mad(b, leading, last_group, IR_OP(b, TY_B32, "add.u32", stride, in_line));
    } else {
        swizzled = emit_mad(b, stride, last_group, ir_imm(MATRIX_DEPTH_BYTES));
    }
    swizzled = emit_mad(b, line, ir_imm(MATRIX_GROUP_LINES - 1), swizzled);
    ir_val is_plain = IR_OP(b, TY_PRED, "setp.eq.u32", swizzle, ir_imm(0));
    return IR_OP(b, TY_B32, "selp.b32", plain, swizzled, is_plain);
}

/* A descriptor leaves out the block's rank, which the variable's address has. */
static ir_val emit_matrix_start(ir_builder *b, const site *s, ir_val descriptor)
{
    ir_val start = emit_field(b, descriptor, DESCRIPTOR_START_BIT);
    if (!s->root)
        return start;
    ir_val variable = IR_OP(b, TY_B32, "mov.u32", ir_symbol(s->root->symbol));
    ir_val rank = IR_OP(b, TY_B32, "and.b32", variable, ir_imm(~SHARED_OFFSET_MASK));
    return IR_OP(b, TY_B32, "or.b32", start, rank);
}

/* A copy of an operand's site, with a plain address and size. */
static const site *decode_descriptor(checker *k, ir_builder *b, const site *s, ir_val descriptor)
{
    site *decoded = site_at(k, b, s, emit_matrix_start(b, s, descriptor));
    ir_val size = emit_matrix_bytes(b, s, descriptor);
    decoded->size = arena_copy(k->mem, &size, sizeof size);
    decoded->extent = EXTENT_OPERAND;
    return decoded;
}

/* A descriptor of 0 means the start of shared memory, which can always be read. */
static ir_val disarm_matrix(checker *k, ptx_instr *instr, check *c, ir_builder *cold)
{
    ir_builder b = builder_before(k->w, instr);
    ir_val *operand = c->site->address->items, passed = ir_label(cold);
    ir_val descriptor = IR_OP(&b, TY_B64, "mov.b64", *operand);
    check decoded = *c;
    decoded.site = decode_descriptor(k, &b, c->site, descriptor);
    ir_val is_faulty = ir_and(&b, emit_site_test(k, &b, &decoded), instr->guard);
    if (instr->guard.kind)
        ir_branch(cold, ir_not(is_faulty), passed);
    decoded.site = decode_descriptor(k, cold, c->site, descriptor);
    emit_is_allowed(k, cold, &decoded);
    ir_place(cold, passed);
    if (!is_excused(k->w, c->place))
        *operand = IR_OP(&b, TY_B64, "selp.b64", ir_imm(0), descriptor, is_faulty);
    return is_faulty;
}

static bool continues_group(const ptx_instr *instr)
{
    ptx_op op = ptx_opcode(instr);
    return op == OP_WGMMA_MMA || op == OP_WGMMA_FENCE || op == OP_WGMMA_COMMIT || op == OP_SHFL ||
           (instr->name->traits & OP_PURE);
}

/* The assembler runs wgmma instructions one at a time if a branch parts them. So an operand that is
 * at fault is replaced, and is reported once the whole group has been issued. */
ptx_instr *check_matrices(checker *k, ptx_instr *first)
{
    ir_builder cold = builder_out_of_line(k->w);
    ir_val report = ir_label(&cold), resume = ir_label(&cold), any = IR_NONE;
    ptx_instr *last = first;
    ir_place(&cold, report);
    for (ptx_instr *instr = first; continues_group(instr) && ptx_opcode(last) != OP_WGMMA_COMMIT;
         instr = instr->next) {
        ir_builder b = builder_before(k->w, last = instr);
        for (check *c = checks_of(k, instr); c; c = c->next)
            any = ir_or(&b, any, disarm_matrix(k, instr, c, &cold));
    }
    ir_branch(&cold, IR_NONE, resume);
    ir_builder b = builder_before(k->w, last->next);
    ir_branch(&b, any, report);
    ir_place(&b, resume);
    return last;
}
