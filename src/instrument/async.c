/* What the checks of asynchronous instructions need: the sizes that tensor maps and matrix
 * descriptors imply, and the bytes that a dropped copy owes its barrier. */
#include "instrument/rewriter.h"

#include "analysis/async_sites.h"

enum { MAX_CLUSTER_BLOCKS = 16 };

static ir_val emit_map_field(rewriter *w, ir_builder *b, const site *s, size_t offset_bytes)
{
    size_t index = 0;
    while (index < w->kernel.argument_offsets.count &&
           w->kernel.argument_offsets.at[index] != s->map_offset_bytes)
        index++;
    if (index == w->kernel.argument_offsets.count)
        VEC_PUSH(w->mem, w->kernel.argument_offsets, s->map_offset_bytes);
    size_t at = sizeof(call_origin) + index * sizeof(bounds) + offset_bytes;
    return IR_OP(b, TY_B32, "ld.param.u32",
                 ir_address(b, ir_symbol(w->extra_parameter), (int64_t)at));
}

/* The host passes it as the end of bounds that start at 0. For a map whose buffer has been freed
 * they start beyond all shared memory, so that the copy fails its check. */
ir_val emit_box_bytes(rewriter *w, ir_builder *b, const site *s)
{
    return emit_map_field(w, b, s, offsetof(bounds, hi));
}

/* ---- Dropped copies ---- */

static ir_val emit_owed_size(rewriter *w, ir_builder *b, const ptx_instr *instr)
{
    if (ptx_ops[ptx_opcode(instr)].width == WIDTH_BULK)
        return instr->operands[2];
    const site *first = checks_of(w, instr)->site;
    while (first > w->routine->sites.at && first[-1].instr == first->instr)
        first--;
    if (first->extent == EXTENT_BOX)
        return IR_OP(b, TY_B32, "shl.b32", emit_map_field(w, b, first, offsetof(bounds, words)),
                     ir_imm(2));
    return ir_imm((int64_t)ptx_type_bits(instr->name->types[0]) / 8 * instr->name->vector);
}

static void emit_completion(ir_builder *b, ir_val guard, ir_val barrier, ptx_space space,
                            ir_val size)
{
    const char *name = ir_name(b, "mbarrier.complete_tx.relaxed.cluster%s.b64",
                               space == SPACE_GENERIC ? "" : ".shared::cluster");
    IR_EMIT_IF(b, guard, name, ir_address(b, barrier, 0), size);
}

/* A multicast signals the same barrier in each block of its mask. */
static void emit_completions(ir_builder *b, ir_val guard, const ptx_instr *instr, ir_val barrier,
                             ir_val size)
{
    ir_val mask = instr->operands[instr->operand_count - 1 - ptx_has(instr, "L2::cache_hint")];
    mask = IR_OP(b, TY_B16, "mov.b16", mask);
    barrier = ir_resize(b, barrier, 32);
    for (int rank = 0; rank < MAX_CLUSTER_BLOCKS; rank++) {
        ir_val bit = IR_OP(b, TY_B16, "and.b16", mask, ir_imm(1 << rank));
        ir_val is_owed = ir_and(b, IR_OP(b, TY_PRED, "setp.ne.b16", bit, ir_imm(0)), guard);
        ir_val theirs = IR_OP(b, TY_B32, "mapa.shared::cluster.u32", barrier, ir_imm(rank));
        emit_completion(b, is_owed, theirs, SPACE_CLUSTER, size);
    }
}

void emit_owed_bytes(rewriter *w, ir_builder *b, const ptx_instr *instr, ir_val guard)
{
    const ptx_operand *address = barrier_operand(instr);
    if (!address)
        return;
    for (const check *c = checks_of(w, instr); c; c = c->next)
        if (c->site->address == address)
            guard = ir_and(b, guard, ir_not(emit_site_test(w, b, c)));
    ir_val barrier = ir_add_imm(b, base_of_address(b, address), address->value);
    ir_val size = emit_owed_size(w, b, instr);
    if (ptx_has(instr, "multicast::cluster"))
        emit_completions(b, guard, instr, barrier, size);
    else
        emit_completion(b, guard, barrier, instr->name->spaces[0], size);
}

/* ---- Matrix descriptors ---- */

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

const site *decode_descriptor(rewriter *w, ir_builder *b, const site *s, ir_val descriptor)
{
    site *decoded = arena_copy(w->mem, s, sizeof *s);
    ir_val address = ir_address(b, emit_matrix_start(b, s, descriptor), 0);
    ir_val size = emit_matrix_bytes(b, s, descriptor);
    decoded->address = arena_copy(w->mem, &address, sizeof address);
    decoded->size = arena_copy(w->mem, &size, sizeof size);
    decoded->extent = EXTENT_OPERAND;
    return decoded;
}
