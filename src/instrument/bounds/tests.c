/* The quick tests. Each yields a predicate that is true unless the accesses are surely in order. */
#include "instrument/bounds/checker.h"

/* Whether `span` bytes at `offset` leave `size` bytes. Below the start, the offset is huge. */
static ir_val emit_leaves_size(ir_builder *b, ir_val offset, int64_t span, ir_val size)
{
    const char *at_least = ir_name(b, "setp.ge.u%u", ir_bits(offset));
    if (size.kind == OPND_INT)
        return IR_OP(b, TY_PRED, at_least, offset, ir_imm(MAX(size.value - span + 1, 0)));
    ir_val starts = ir_add_imm(b, size, 1 - MIN(span, INT32_MAX));
    starts = IR_OP(b, TY_B32, "max.s32", starts, ir_imm(0));
    return IR_OP(b, TY_PRED, at_least, offset, ir_resize(b, starts, ir_bits(offset)));
}

/* In the access's own space and width, which for shared memory is 32 bits. */
static ir_val emit_named_test(ir_builder *b, const tested_range *range)
{
    const root *r = range->site->root;
    ptx_type type = ir_bits(range->base) == 32 ? TY_B32 : TY_B64;
    ir_val start = range->site->space == SPACE_GENERIC
                       ? generic_address(b, ir_symbol(r->symbol), variable_space(r->symbol))
                       : IR_OP(b, TY_B64, "mov.u64", ir_symbol(r->symbol));
    start = ir_resize(b, start, ir_bits(range->base));
    ir_val offset = IR_OP(b, type, ir_name(b, "sub.s%u", ptx_type_bits(type)), range->base, start);
    offset = ir_add_imm(b, offset, range->from - (int64_t)r->offset_bytes);
    return emit_leaves_size(b, offset, range->to - range->from, size_of_fixed_root(b, r));
}

ir_val emit_shared_window_size(ir_builder *b)
{
    ir_val declared = IR_OP(b, TY_B32, "mov.u32", ptx_special_named("%total_smem_size"));
    return ir_add_imm(b, declared, RESERVED_SHARED_BYTES);
}

ir_val emit_shared_offset(ir_builder *b, ir_val address)
{
    return IR_OP(b, TY_B32, "and.b32", ir_resize(b, address, 32), ir_imm(SHARED_OFFSET_MASK));
}

static ir_val emit_leaves_bounds(ir_builder *b, ir_val base, const tested_range *range,
                                 ir_bounds object)
{
    ir_val lowest = ir_add_imm(b, object.lo, -range->from);
    ir_val highest = ir_add_imm(b, object.hi, -range->to);
    if (range->sides == LOWER_SIDE)
        return IR_OP(b, TY_PRED, "setp.lt.s64", base, lowest);
    /* Unsigned, so that a sum which overflowed is too high; no object ends within `to` of 0. */
    if (range->sides == UPPER_SIDE)
        return IR_OP(b, TY_PRED, "setp.gt.u64", base, highest);
    ir_val is_below = IR_OP(b, TY_PRED, "setp.lt.s64", base, lowest);
    return IR_OP(b, TY_PRED, "setp.gt.or.s64", base, highest, is_below);
}

ir_val emit_range_test(checker *k, ir_builder *b, const tested_range *range)
{
    const site *s = range->site;
    if (s->root && s->root->symbol)
        return emit_named_test(b, range);
    if (!s->root && s->space == SPACE_SHARED) {
        ir_val offset = emit_shared_offset(b, ir_add_imm(b, range->base, range->from));
        return emit_leaves_size(b, offset, range->to - range->from, emit_shared_window_size(b));
    }
    ir_val base = generic_address(b, range->base, s->space), is_hit;
    if (s->root)
        return emit_leaves_bounds(
            b, base, range, range->bounds.lo.kind ? range->bounds : bounds_of_root(k, b, s->root));
    ir_bounds found = s->extent == EXTENT_HANDLE
                          ? emit_texture_probe(k, b, base)
                          : emit_range_probe(k, b, ir_add_imm(b, base, range->from), &is_hit);
    return emit_leaves_bounds(b, base, range, found);
}

ir_val emit_alignment_test(ir_builder *b, ir_val base, int64_t offset, uint32_t align_bytes)
{
    ir_val low = IR_OP(b, TY_B32, "and.b32", ir_resize(b, base, 32), ir_imm(align_bytes - 1));
    return IR_OP(b, TY_PRED, "setp.ne.b32", low, ir_imm(-offset & (align_bytes - 1)));
}
