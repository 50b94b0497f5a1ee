/* Where an access or an object starts and how far it reaches, as values in the twin: computed
 * there, passed by the host, or named by a number. */
#include "instrument/rewriter.h"

ir_val generic_address(ir_builder *b, ir_val address, ptx_space space)
{
    address = ir_resize(b, ir_in_register(b, address), 64);
    if (space == SPACE_GENERIC || space == SPACE_GLOBAL)
        return address;
    return IR_OP(b, TY_B64, ir_name(b, "cvta.%s.u64", ptx_space_name(space)), address);
}

ir_val size_of_fixed_root(ir_builder *b, const root *r)
{
    if (r->size_bytes || r->symbol->space != SPACE_SHARED)
        return ir_imm((int64_t)r->size_bytes);
    return IR_OP(b, TY_B32, "mov.u32", ptx_special_named("%dynamic_smem_size"));
}

uint32_t name_object(rewriter *w, const root *r)
{
    twin_layout *layout = w->twin->layout;
    if (!w->numbers[r->id]) {
        VEC_PUSH(w->mem, layout->objects,
                 (twin_object){r, r->symbol ? r->symbol->space : SPACE_LOCAL});
        w->numbers[r->id] = layout->objects.count;
    }
    return BOUNDS_FIRM | BOUNDS_NAMED | w->numbers[r->id] << BOUNDS_TAG_SHIFT;
}

static ir_val read_field(rewriter *w, ir_builder *b, size_t index, size_t offset_bytes,
                         ptx_type type)
{
    return read_launch_data(w, b, TOOL_MEMCHECK, index * sizeof(bounds) + offset_bytes, type);
}

ir_val read_passed_bounds(rewriter *w, ir_builder *b, const root *r, size_t offset_bytes,
                          ptx_type type)
{
    if (!w->numbers[r->id]) {
        VEC_PUSH(w->mem, w->kernel.argument_offsets, r->offset_bytes);
        w->numbers[r->id] = w->kernel.argument_offsets.count;
    }
    return read_field(w, b, w->numbers[r->id] - 1, offset_bytes, type);
}

ir_val emit_map_field(rewriter *w, ir_builder *b, const site *s, size_t offset_bytes)
{
    size_t index = 0;
    while (index < w->kernel.argument_offsets.count &&
           w->kernel.argument_offsets.at[index] != s->map_offset_bytes)
        index++;
    if (index == w->kernel.argument_offsets.count)
        VEC_PUSH(w->mem, w->kernel.argument_offsets, s->map_offset_bytes);
    return read_field(w, b, index, offset_bytes, TY_U32);
}

/* The host passes it as the end of bounds that start at 0. For a map whose buffer has been freed
 * they start beyond all shared memory, so that the copy fails its check. */
static ir_val emit_box_bytes(rewriter *w, ir_builder *b, const site *s)
{
    return emit_map_field(w, b, s, offsetof(bounds, hi));
}

static ir_val emit_tile_bytes(ir_builder *b, const site *s)
{
    ir_val stride = IR_OP(b, TY_B32, "mov.u32", *s->size);
    ir_val bits = IR_OP(b, TY_B64, "mul.wide.u32", stride, ir_imm((s->rows - 1) * s->element_bits));
    ir_val bytes = ir_add_imm(b, IR_OP(b, TY_B64, "shr.u64", bits, ir_imm(3)), s->width_bytes);
    return ir_resize(b, IR_OP(b, TY_B64, "min.u64", bytes, ir_imm(UINT32_MAX)), 32);
}

ir_val emit_size(rewriter *w, ir_builder *b, const site *s)
{
    ir_val width = ir_imm(s->width_bytes);
    if (s->extent == EXTENT_BOX)
        return emit_box_bytes(w, b, s);
    if (s->extent == EXTENT_TILE)
        return emit_tile_bytes(b, s);
    if (s->extent == EXTENT_ROWS && s->rows < 32) {
        ir_val lane = IR_OP(b, TY_B32, "mov.u32", ptx_special_named("%laneid"));
        ir_val has_row = IR_OP(b, TY_PRED, "setp.lt.u32", lane, ir_imm(s->rows));
        return IR_OP(b, TY_B32, "selp.b32", width, ir_imm(0), has_row);
    }
    if (s->extent != EXTENT_OPERAND)
        return width;
    if (s->size->kind == OPND_REG && s->size->symbol->type == TY_PRED)
        return IR_OP(b, TY_B32, "selp.b32", ir_imm(0), width, *s->size);
    return *s->size;
}
