/* Logic, shifts, and instructions that count, find, extract and move bits. */
#include "cpu/exec/decode.h"

/* ---- Logic ---- */

static inline uint64_t table_bit(uint32_t table, unsigned index)
{
    return -(uint64_t)(table >> index & 1);
}

static inline uint64_t choose(uint64_t which, uint64_t if_set, uint64_t if_clear)
{
    return (which & if_set) | (~which & if_clear);
}

static inline uint64_t look_up2(uint32_t table, uint64_t b, uint64_t c)
{
    return choose(b, choose(c, table_bit(table, 3), table_bit(table, 2)),
                  choose(c, table_bit(table, 1), table_bit(table, 0)));
}

VECTOR_STEP(step_and, a &b)
VECTOR_STEP(step_or, a | b)
VECTOR_STEP(step_xor, a ^ b)
VECTOR_STEP(step_lop3, choose(a, look_up2(mode >> 4, b, c), look_up2(mode, b, c)))

static void decode_lop3(decoder *dc)
{
    const ptx_operand *results = operand(dc, 0);
    uint32_t table = (uint32_t)input_literal(dc, 4);
    slot value = COMPUTE_AS(dc, step_lop3, TY_B32, table, input(dc, 1), input(dc, 2), input(dc, 3));
    int combination = MODIFIER_AMONG(dc, "and", "or");
    if (combination >= 0) {
        slot is_zero = emit_equals(dc, value, TY_B32, 0);
        emit_assign(dc, target(dc, pair_side(results, 1), BANK_PREDICATE),
                    emit_logic(dc, combination ? ~LOGIC_A | LOGIC_B : ~LOGIC_A & LOGIC_B, is_zero,
                               input_as(dc, 5, TY_PRED)));
    }
    emit_assign(dc, target(dc, pair_side(results, 0), BANK_ROW), value);
}

void decode_logic(decoder *dc)
{
    if (dc->op == OP_LOP3) {
        decode_lop3(dc);
        return;
    }
    slot a = input(dc, 1);
    if (dc->op == OP_CNOT) {
        set_result(dc, emit_select(dc, emit_equals(dc, a, dc->type, 0), constant(dc, 1), 0));
        return;
    }
    slot b = dc->op == OP_NOT ? constant(dc, UINT64_MAX) : input(dc, 2);
    if (dc->type == TY_PRED)
        set_result(dc, emit_logic(dc,
                                  dc->op == OP_AND  ? LOGIC_A & LOGIC_B
                                  : dc->op == OP_OR ? LOGIC_A | LOGIC_B
                                                    : LOGIC_A ^ LOGIC_B,
                                  a, b));
    else
        set_result(dc, COMPUTE(dc,
                               dc->op == OP_AND  ? step_and
                               : dc->op == OP_OR ? step_or
                                                 : step_xor,
                               a, b));
}

/* ---- Shifts ---- */

static inline uint64_t shift_left(uint64_t x, uint64_t count)
{
    return x << (count & 63) & -(uint64_t)(count < 64);
}

static inline uint64_t shift_right(int_format f, uint64_t x, uint64_t count)
{
    uint64_t fill = -(uint64_t)((x & f.sign) != 0);
    return (((x ^ fill) & f.mask) >> (count & 63) & -(uint64_t)(count < 64)) ^ fill;
}

static inline uint64_t low_bits(uint64_t count)
{
    return ~shift_left(UINT64_MAX, count);
}

/* A position or a length under .clamp, or else .wrap. */
static inline uint64_t limit32(uint64_t n, bool clamp)
{
    return clamp ? MIN(n & UINT32_MAX, 32) : n & 31;
}

VECTOR_STEP(step_shl, shift_left(a, b &UINT32_MAX))
VECTOR_STEP(step_shr, shift_right(f, a, b &UINT32_MAX))
VECTOR_STEP(step_funnel_left, (b << 32 | (a & UINT32_MAX)) << limit32(c, mode) >> 32)
VECTOR_STEP(step_funnel_right, (b << 32 | (a & UINT32_MAX)) >> limit32(c, mode))

static bool modifier_clamp(decoder *dc)
{
    return MODIFIER_AMONG(dc, "wrap", "clamp") == 1;
}

void decode_shift(decoder *dc)
{
    slot a = input(dc, 1), b = input(dc, 2);
    if (dc->op != OP_SHF) {
        set_result(dc, COMPUTE(dc, dc->op == OP_SHL ? step_shl : step_shr, a, b));
        return;
    }
    uop_step *step = MODIFIER_AMONG(dc, "l", "r") ? step_funnel_right : step_funnel_left;
    set_result(dc, COMPUTE_AS(dc, step, TY_B32, modifier_clamp(dc), a, b, input(dc, 3)));
}

/* ---- Counting and finding ---- */

static inline unsigned bit_length(uint64_t x)
{
    return x ? 64 - (unsigned)__builtin_clzll(x) : 0;
}

static inline uint64_t count_ones(uint64_t x)
{
    x -= x >> 1 & 0x5555555555555555;
    x = (x & 0x3333333333333333) + (x >> 2 & 0x3333333333333333);
    x = (x + (x >> 4)) & 0x0f0f0f0f0f0f0f0f;
    x += x >> 8;
    x += x >> 16;
    return (x + (x >> 32)) & 0x7f;
}

static inline uint64_t reverse(uint64_t x)
{
    x = (x & 0x5555555555555555) << 1 | (x >> 1 & 0x5555555555555555);
    x = (x & 0x3333333333333333) << 2 | (x >> 2 & 0x3333333333333333);
    x = (x & 0x0f0f0f0f0f0f0f0f) << 4 | (x >> 4 & 0x0f0f0f0f0f0f0f0f);
    return __builtin_bswap64(x);
}

static uint64_t find_top(int_format f, uint64_t x, bool as_shift)
{
    uint64_t length = bit_length((x & f.sign ? ~x : x) & f.mask);
    return !length ? UINT64_MAX : as_shift ? f.bits - length : length - 1;
}

static uint64_t find_nth(uint32_t mask, uint32_t base, int32_t offset)
{
    if (!offset)
        return base < 32 && mask >> base & 1 ? base : UINT32_MAX;
    int64_t left = offset < 0 ? -(int64_t)offset : offset;
    for (uint32_t at = base; at < 32; at += offset < 0 ? UINT32_MAX : 1)
        if (mask >> at & 1 && --left == 0)
            return at;
    return UINT32_MAX;
}

VECTOR_STEP(step_popc, count_ones(a &f.mask))
SCALAR_STEP(step_clz, f.bits - bit_length(a & f.mask))
SCALAR_STEP(step_brev, reverse(a) >> (64 - f.bits) % 64)
SCALAR_STEP(step_bfind, find_top(f, a, mode))
SCALAR_STEP(step_fns, find_nth((uint32_t)a, (uint32_t)b, (int32_t)c))

/* ---- Fields ---- */

static inline uint64_t extend_field(int_format f, uint64_t x, uint64_t length)
{
    uint64_t mask = low_bits(length), sign = f.sign ? mask - (mask >> 1) : 0;
    return ((x & mask) ^ sign) - sign;
}

static inline uint64_t insert_field(uint64_t field, uint64_t x, uint64_t first, uint64_t length)
{
    return choose(shift_left(low_bits(length), first), shift_left(field, first), x);
}

static inline uint64_t select_byte(uint64_t bytes, uint64_t selector)
{
    uint64_t byte = bytes >> (selector & 7) * 8 & 0xff;
    return selector & 8 ? -(byte >> 7) & 0xff : byte;
}

static inline uint64_t permute(uint64_t bytes, uint64_t selectors)
{
    return select_byte(bytes, selectors) | select_byte(bytes, selectors >> 4) << 8 |
           select_byte(bytes, selectors >> 8) << 16 | select_byte(bytes, selectors >> 12) << 24;
}

VECTOR_STEP(step_bfe, extend_field(f, shift_right(f, a, b & 0xff), c & 0xff))
VECTOR_STEP(step_bfi, insert_field(a, b, c & 0xff, d & 0xff))
VECTOR_STEP(step_bmsk, low_bits(limit32(b, mode)) << limit32(a, mode))
VECTOR_STEP(step_szext, extend_field(f, a, limit32(b, mode)))
VECTOR_STEP(step_prmt, permute(b << 32 | (a & UINT32_MAX), c))
SCALAR_STEP(step_prmt_selectors, b >> (a & 3) * 16)

static slot emit_prmt(decoder *dc)
{
    /* The selectors that each mode stands for, by the low two bits of its last operand. */
    static const uint64_t modes[] = {0x6543543243213210, 0x0123701267015670, 0x3333222211110000,
                                     0x3333322232113210, 0x3210221011100000, 0x3232101032321010};
    int found = MODIFIER_AMONG(dc, "f4e", "b4e", "rc8", "ecl", "ecr", "rc16");
    slot selectors = input(dc, 3);
    if (found >= 0)
        selectors = COMPUTE(dc, step_prmt_selectors, selectors, constant(dc, modes[found]));
    return COMPUTE(dc, step_prmt, input(dc, 1), input(dc, 2), selectors);
}

void decode_bits(decoder *dc)
{
    static const struct {
        uop_step *step;
        unsigned inputs;
    } operations[OP_COUNT] = {
        [OP_POPC] = {step_popc, 1},   [OP_CLZ] = {step_clz, 1},   [OP_BREV] = {step_brev, 1},
        [OP_BFIND] = {step_bfind, 1}, [OP_FNS] = {step_fns, 3},   [OP_BFE] = {step_bfe, 3},
        [OP_BFI] = {step_bfi, 4},     [OP_BMSK] = {step_bmsk, 2}, [OP_SZEXT] = {step_szext, 2},
    };
    if (dc->op == OP_PRMT) {
        set_result(dc, emit_prmt(dc));
        return;
    }
    slot in[UOP_INPUTS] = {0};
    for (unsigned i = 0; i < operations[dc->op].inputs; i++)
        in[i] = input(dc, i + 1);
    bool mode = modifier(dc, "shiftamt") || modifier_clamp(dc);
    set_result(dc, emit_value(dc, BANK_ROW, operations[dc->op].step, dc->type, mode, in));
}
