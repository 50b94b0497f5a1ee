/* Accesses whose size is known only as they run: bulk copies, boxes, and the operands of wgmma. */
#include "analysis/async_sites.h"
#include "sass/patch/patcher.h"

#include <limits.h>

enum { SWIZZLES = 4, FIELD_MASK = (1 << DESCRIPTOR_FIELD_BITS) - 1 };

bool has_varying_size(const check *c)
{
    return c->site->extent == EXTENT_BOX || c->site->extent == EXTENT_MATRIX ||
           (c->site->extent == EXTENT_OPERAND && !c->site->width_bytes);
}

sass_register size_register(const patcher *p, const check *c)
{
    if (c->site->extent == EXTENT_MATRIX)
        return (sass_register){FILE_UR, c->address.uniform.number + 1, 1};
    return c->site->extent == EXTENT_BOX ? (sass_register){0}
                                         : p->code->instrs[c->at].operands[2].reg;
}

/* What one unit in a field of a descriptor adds to a matrix's size; or with no field, the size
 * itself. There is a byte for each swizzle. */
static uint32_t growth_by_swizzle(const site *s, uint64_t unit_of_field)
{
    uint32_t packed = 0;
    for (uint64_t swizzle = 0; swizzle < SWIZZLES; swizzle++) {
        uint64_t plain = swizzle << DESCRIPTOR_SWIZZLE_BIT;
        uint32_t bytes = matrix_bytes(s, plain | unit_of_field);
        bytes -= unit_of_field ? matrix_bytes(s, plain) : 0;
        packed |= bytes / DESCRIPTOR_UNIT_BYTES << CHAR_BIT * swizzle;
    }
    return packed;
}

static void emit_field(patcher *p, gpr to, gpr from, source position, uint32_t mask)
{
    asm_emit(p->a, encode_shift_right(to, from, position, RZ));
    asm_emit(p->a, encode_and(to, to, immediate(mask)));
}

static void emit_growth(patcher *p, const site *s, gpr to, gpr swizzle_bit, uint64_t unit_of_field)
{
    asm_emit(p->a, encode_move(to, immediate(growth_by_swizzle(s, unit_of_field))));
    emit_field(p, to, to, in_register(swizzle_bit), UINT8_MAX);
}

static void emit_matrix(patcher *p, const site *s, gpr start, gpr size, gpr spare)
{
    gpr swizzle_bit = spare, growth = spare + 1;
    emit_field(p, swizzle_bit, size, immediate(DESCRIPTOR_SWIZZLE_BIT - 32 - 3),
               (SWIZZLES - 1) * CHAR_BIT);
    asm_emit(p->a, encode_and(size, size, immediate(FIELD_MASK)));
    emit_growth(p, s, growth, swizzle_bit, UINT64_C(1) << DESCRIPTOR_STRIDE_BIT);
    asm_emit(p->a, encode_multiply_add(size, size, in_register(growth), RZ));
    emit_growth(p, s, growth, swizzle_bit, 0);
    asm_emit(p->a, encode_add(size, size, in_register(growth), PT));
    emit_growth(p, s, growth, swizzle_bit, UINT64_C(1) << DESCRIPTOR_LEADING_BIT);
    emit_field(p, spare, start, immediate(DESCRIPTOR_LEADING_BIT), FIELD_MASK);
    asm_emit(p->a, encode_multiply_add(size, spare, in_register(growth), size));
    asm_emit(p->a, encode_multiply_add(size, size, immediate(DESCRIPTOR_UNIT_BYTES), RZ));
    asm_emit(p->a, encode_and(start, start, immediate(FIELD_MASK)));
    asm_emit(p->a, encode_multiply_add(start, start, immediate(DESCRIPTOR_UNIT_BYTES), RZ));
}

void emit_varying_size(patcher *p, const check *c, gpr start, gpr size, gpr spare)
{
    enum { BULK_UNITS_MASK = 0xffff, BULK_UNIT_BYTES = 16 };
    if (c->site->extent == EXTENT_MATRIX) {
        emit_matrix(p, c->site, start, size, spare);
    } else if (c->site->extent == EXTENT_BOX) {
        asm_emit(p->a, encode_move(size, IN_BOUNDS(p, c->holder.index, hi)));
    } else {
        asm_emit(p->a, encode_and(size, size, immediate(BULK_UNITS_MASK)));
        asm_emit(p->a, encode_multiply_add(size, size, immediate(BULK_UNIT_BYTES), RZ));
    }
}
