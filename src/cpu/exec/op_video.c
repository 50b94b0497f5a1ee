/* The video instructions, behind intrinsics such as __vabsdiff4. Each part of a register is
 * extended to a 64-bit number, so that the arithmetic itself never overflows. */
#include "cpu/exec/decode.h"

#include <ctype.h>

typedef struct {
    unsigned first_bit, bits;
} register_part;

static int64_t operate(ptx_op op, int64_t a, int64_t b, uint64_t outcomes)
{
    switch (op) {
    case OP_VADD:
        return a + b;
    case OP_VSUB:
        return a - b;
    case OP_VABSDIFF:
        return a < b ? b - a : a - b;
    case OP_VMIN:
        return MIN(a, b);
    case OP_VMAX:
        return MAX(a, b);
    case OP_VSHL:
        return (int64_t)((uint64_t)a << b << 30) >> 30; /* the result has 34 bits */
    case OP_VSHR:
        return a >> b;
    case OP_VSET:
        return (int64_t)(outcomes >> (a < b ? 0 : a == b ? 1 : 2) & 1);
    default:
        return (a + b + (a + b >= 0)) >> 1;
    }
}

SCALAR_STEP(step_operate, (uint64_t)operate((ptx_op)mode, (int64_t)a, (int64_t)b, c))
SCALAR_STEP(step_clamp, (uint64_t)int_clamp((int64_t)a, (int64_t)b, (int64_t)c))
SCALAR_STEP(step_keep, a &b)
SCALAR_STEP(step_merge, (a << mode & c) | (b & ~c))

static slot emit_operate(decoder *dc, ptx_op op, slot a, slot b)
{
    slot outcomes = op == OP_VSET ? constant(dc, modifier_comparison(dc)) : 0;
    return COMPUTE_AS(dc, step_operate, TY_S64, op, a, b, outcomes);
}

static ptx_type part_type(ptx_type whole, unsigned bits)
{
    if (bits == 8)
        return whole == TY_S32 ? TY_S8 : TY_U8;
    return bits == 16 ? (whole == TY_S32 ? TY_S16 : TY_U16) : whole;
}

static slot emit_part(decoder *dc, slot value, ptx_type whole, register_part part)
{
    if (ptx_type_bits(whole) != 32 || ptx_type_bits(dc->type) != 32)
        decode_reject_type(dc);
    return emit_extend(dc, emit_field(dc, value, part.first_bit), part_type(whole, part.bits));
}

static slot emit_saturated(decoder *dc, slot value, unsigned bits)
{
    int_format f = int_formats[part_type(dc->type, bits)];
    if (!modifier(dc, "sat"))
        return value;
    /* Against the ISA, sm_90 lets an unsigned sum or difference of 32 bits overflow. */
    bool wraps = f.mask == UINT32_MAX && !f.sign && dc->op != OP_VSHL;
    return COMPUTE(dc, step_clamp, value, constant(dc, -f.sign),
                   constant(dc, wraps ? INT64_MAX : f.mask ^ f.sign));
}

static slot emit_merge(decoder *dc, slot value, slot into, register_part part)
{
    uint64_t mask = ((UINT64_C(1) << part.bits) - 1) << part.first_bit;
    return COMPUTE_AS(dc, step_merge, TY_B32, part.first_bit, value, into, constant(dc, mask));
}

/* vset has no type for its result. */
static ptx_type source_type(const decoder *dc, unsigned index)
{
    const ptx_type *types = dc->instr->name->types;
    return types[index - (types[2] == TY_NONE)];
}

/* The digits of a selector such as .b3210, or else the given ones. */
static const char *selector_digits(decoder *dc, unsigned index, const char *otherwise)
{
    const ptx_operand *o = operand(dc, index);
    return o->kind == OPND_REG && o->name && o->name[0] ? o->name + 1 : otherwise;
}

/* ---- Scalar ---- */

static register_part selected_part(decoder *dc, unsigned index)
{
    const char *digits = selector_digits(dc, index, "");
    if (!isdigit((unsigned char)digits[0]))
        return (register_part){0, 32};
    unsigned bits = operand(dc, index)->name[0] == 'b' ? 8 : 16;
    return (register_part){(unsigned)(digits[0] - '0') * bits % 32, bits};
}

void decode_video(decoder *dc)
{
    static const ptx_op secondary_ops[] = {OP_VADD, OP_VMIN, OP_VMAX};
    slot a = emit_part(dc, input(dc, 1), source_type(dc, 1), selected_part(dc, 1));
    slot b = emit_part(dc, input(dc, 2), source_type(dc, 2), selected_part(dc, 2));
    if (dc->op == OP_VSHL || dc->op == OP_VSHR)
        b = MODIFIER_AMONG(dc, "wrap", "clamp") ? COMPUTE(dc, step_clamp, b, 0, constant(dc, 32))
                                                : COMPUTE(dc, step_keep, b, constant(dc, 31));
    register_part written = selected_part(dc, 0);
    slot result = emit_operate(dc, dc->op, a, b);
    /* Against the ISA, sm_90 saturates a negative value to the greatest that a part can hold. */
    if (written.bits < 32)
        result = emit_extend(dc, result, TY_U32);
    result = emit_saturated(dc, result, written.bits);
    int secondary = MODIFIER_AMONG(dc, "add", "min", "max");
    if (secondary >= 0) {
        slot c = emit_extend(dc, input(dc, 3), dc->op == OP_VSET ? TY_U32 : dc->type);
        result = emit_operate(dc, secondary_ops[secondary], result, c);
    } else if (written.bits < 32) {
        result = emit_merge(dc, result, input(dc, 3), written);
    }
    set_result(dc, result);
}

/* ---- Two or four at a time ---- */

static ptx_op scalar_op(ptx_op op)
{
    static const ptx_op rows[][3] = {
        {OP_VADD, OP_VADD2, OP_VADD4}, {OP_VSUB, OP_VSUB2, OP_VSUB4},
        {OP_VMIN, OP_VMIN2, OP_VMIN4}, {OP_VMAX, OP_VMAX2, OP_VMAX4},
        {OP_VSET, OP_VSET2, OP_VSET4}, {OP_VABSDIFF, OP_VABSDIFF2, OP_VABSDIFF4},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (rows[i][1] == op || rows[i][2] == op)
            return rows[i][0];
    return op;
}

/* Selectors count the parts of operand 1 and then those of operand 2, and list the highest first.
 */
static slot emit_selected(decoder *dc, slot both, unsigned index, unsigned part, unsigned count)
{
    const char *digits = selector_digits(dc, index, "");
    unsigned bits = 32 / count, from = (index - 1) * count + part;
    if (strlen(digits) == count)
        from = (unsigned)(digits[count - 1 - part] - '0') % (2 * count);
    return emit_part(dc, both, source_type(dc, index), (register_part){from * bits, bits});
}

static void decode_parts(decoder *dc, unsigned count)
{
    slot both = emit_pack(dc, input(dc, 1), input(dc, 2), 32), result = input(dc, 3);
    const char *written = selector_digits(dc, 0, "3210");
    unsigned bits = 32 / count;
    for (unsigned part = 0; part < count; part++) {
        if (!strchr(written, '0' + (int)part))
            continue;
        slot a = emit_selected(dc, both, 1, part, count);
        slot b = emit_selected(dc, both, 2, part, count);
        slot value = emit_saturated(dc, emit_operate(dc, scalar_op(dc->op), a, b), bits);
        result = modifier(dc, "add")
                     ? emit_operate(dc, OP_VADD, value, emit_extend(dc, result, TY_U32))
                     : emit_merge(dc, value, result, (register_part){part * bits, bits});
    }
    set_result(dc, result);
}

void decode_video_pairs(decoder *dc)
{
    decode_parts(dc, 2);
}

void decode_video_quads(decoder *dc)
{
    decode_parts(dc, 4);
}
