/* Random integer expressions and conditions, in the shapes that compilers give them. */
#include "soundness/writer.h"

operand remember(writer *w, unsigned bits, operand x)
{
    if (bits == 64)
        VEC_PUSH(w->mem, w->wide, x);
    else
        VEC_PUSH(w->mem, w->narrow, x);
    return x;
}

unsigned some_width(writer *w)
{
    return one_in(w->dice, 4) ? 64 : 32;
}

static char some_sign(writer *w)
{
    return one_in(w->dice, 2) ? 's' : 'u';
}

operand some_constant(writer *w, unsigned bits)
{
    static const int64_t usual[] = {0, 1, 1, 2, 2, 3, 4, 4, 5, 7, 8, 12, 15, 16, 31, 32, 33, -1};
    static const int64_t edges[] = {-1,    -2,      -4,        -8,        -32,       255,
                                    65535, 65536,   1 << 24,   1 << 29,   1 << 30,   -(1 << 30),
                                    46341, 1000000, INT32_MAX, INT32_MIN, 0x7FFFFFF0};
    static const int64_t wide_edges[] = {UINT32_MAX, 1LL << 31,    1LL << 32,
                                         1LL << 62,  -(1LL << 32), INT64_MAX};
    if (!is_wild(w))
        return literal(w, ROLL_AMONG(w->dice, usual));
    return literal(w, bits == 64 && one_in(w->dice, 2) ? ROLL_AMONG(w->dice, wide_edges)
                                                       : ROLL_AMONG(w->dice, edges));
}

static operand unary(writer *w, const char *op, unsigned bits, operand x)
{
    operand result = new_register(w, bits);
    put(w, "%s %s, %s;", op, result, x);
    return result;
}

static operand widen(writer *w, operand x)
{
    return unary(w, one_in(w->dice, 3) ? "cvt.u64.u32" : "cvt.s64.s32", 64, x);
}

operand some_argument(writer *w, unsigned bits)
{
    static const operand names[] = {"%n0", "%n0", "%n0", "%n1", "%n1", "%n2", "%n3"};
    operand x = ROLL_AMONG(w->dice, names);
    return bits == 32 ? x : one_in(w->dice, 2) ? "%m" : widen(w, x);
}

operand some_number(writer *w, unsigned bits)
{
    if (bits == 64 && w->wide.count && !one_in(w->dice, 3))
        return w->wide.at[roll_recent(w, w->wide.count)];
    operand x = w->narrow.at[roll_recent(w, w->narrow.count)];
    return bits == 64 ? widen(w, x) : x;
}

operand some_limit(writer *w, unsigned bits)
{
    switch (roll(w->dice, 8)) {
    case 0:
    case 1:
        return some_constant(w, bits);
    case 2:
        return some_number(w, bits);
    case 3: {
        operand x = some_argument(w, bits);
        return compute(w, "add.s", bits, x, literal(w, (int64_t)roll(w->dice, 5) - 3));
    }
    default:
        return some_argument(w, bits);
    }
}

/* `op` lacks the width, as in "add.s". */
operand compute(writer *w, const char *op, unsigned bits, operand x, operand y)
{
    operand result = new_register(w, bits);
    put(w, "%s%u %s, %s, %s;", op, bits, result, x, y);
    return result;
}

static operand compute_signed(writer *w, const char *op, unsigned bits, operand x, operand y)
{
    return compute(w, arena_printf(w->mem, "%s.%c", op, some_sign(w)), bits, x, y);
}

static operand sum(writer *w, unsigned bits, operand x)
{
    operand y = one_in(w->dice, 3) ? some_number(w, bits) : some_limit(w, bits);
    if (one_in(w->dice, 5))
        return compute(w, "sub.s", bits, y, x);
    return compute(w, one_in(w->dice, 4) ? "sub.s" : "add.s", bits, x, y);
}

static operand product(writer *w, unsigned bits, operand x)
{
    operand y = some_limit(w, bits);
    if (one_in(w->dice, 2))
        return compute(w, "mul.lo.s", bits, x, y);
    operand addend = some_number(w, bits), result = new_register(w, bits);
    put(w, "mad.lo.s%u %s, %s, %s, %s;", bits, result, x, y, addend);
    return result;
}

static operand shift(writer *w, unsigned bits, operand x)
{
    static const char *const ops[] = {"shl.b", "shl.b", "shr.u", "shr.s"};
    const char *op = ROLL_AMONG(w->dice, ops);
    if (one_in(w->dice, 6))
        return compute(w, op, bits, one_in(w->dice, 2) ? "1" : x, some_limit(w, 32));
    return compute(w, op, bits, x, literal(w, (int64_t)roll(w->dice, is_wild(w) ? bits + 3 : 6)));
}

static operand bitwise(writer *w, unsigned bits, operand x)
{
    static const char *const ops[] = {"and.b", "and.b", "or.b", "xor.b"};
    static const int64_t masks[] = {1, 3, 7, 15, 31, 63, -2, -4, -8, -32, 6, 28, 16, 0x7FFFFFFC};
    const char *op = ROLL_AMONG(w->dice, ops);
    if (one_in(w->dice, 3))
        return compute(w, op, bits, x, some_limit(w, bits));
    return compute(w, op, bits, x, literal(w, ROLL_AMONG(w->dice, masks)));
}

/* The remainder is often left to a multiplication, and the two are often put together again. */
static operand division(writer *w, unsigned bits, operand x)
{
    operand y = some_limit(w, bits);
    if (one_in(w->dice, 3))
        return compute_signed(w, "rem", bits, x, y);
    operand quotient = remember(w, bits, compute_signed(w, "div", bits, x, y));
    if (one_in(w->dice, 2))
        return quotient;
    return compute(w, "sub.s", bits, x, compute(w, "mul.lo.s", bits, quotient, y));
}

/* Some of the factors are slightly wrong, so that the result is only nearly a quotient. */
static operand reciprocal(writer *w, unsigned bits, operand x)
{
    static const unsigned divisors[] = {3, 5, 6, 7, 9, 10, 12, 24, 100};
    unsigned divisor = ROLL_AMONG(w->dice, divisors), extra = 31 - __builtin_clz(divisor);
    bool is_signed = one_in(w->dice, 2);
    extra -= is_signed;
    uint64_t magic = (uint64_t)(((unsigned __int128)1 << (bits + extra)) / divisor) + !is_wild(w);
    operand factor = literal(w, bits == 32 ? (int32_t)magic : (int64_t)magic), quotient;
    if (bits == 32 && !is_signed && one_in(w->dice, 2)) {
        operand whole = new_register(w, 64);
        put(w, "mul.wide.u32 %s, %s, %s;", whole, x, factor);
        quotient =
            unary(w, "cvt.u32.u64", 32, compute(w, "shr.u", 64, whole, literal(w, 32 + extra)));
    } else {
        operand high = compute(w, is_signed ? "mul.hi.s" : "mul.hi.u", bits, x, factor);
        quotient = compute(w, is_signed ? "shr.s" : "shr.u", bits, high, literal(w, extra));
        if (is_signed)
            quotient = compute(w, "add.s", bits, quotient,
                               compute(w, "shr.u", bits, high, literal(w, bits - 1)));
    }
    if (one_in(w->dice, 2))
        return quotient;
    remember(w, bits, quotient);
    return compute(w, "sub.s", bits, x,
                   compute(w, "mul.lo.s", bits, quotient, literal(w, divisor)));
}

/* x / 2^n, rounded towards zero. */
static operand signed_halving(writer *w, unsigned bits, operand x)
{
    unsigned n = 1 + roll(w->dice, 5);
    operand sign = compute(w, "shr.s", bits, x, literal(w, bits - 1));
    operand biased =
        compute(w, "add.s", bits, x, compute(w, "shr.u", bits, sign, literal(w, bits - n)));
    if (one_in(w->dice, 2))
        return compute(w, "shr.s", bits, biased, literal(w, n));
    return compute(w, "sub.s", bits, x, compute(w, "and.b", bits, biased, literal(w, -(1LL << n))));
}

static operand extreme(writer *w, unsigned bits, operand x)
{
    if (one_in(w->dice, 3))
        x = compute(w, "max.s", bits, x, "0");
    const char *op = one_in(w->dice, 3) ? "max" : "min";
    return compute_signed(w, op, bits, x, some_limit(w, bits));
}

static operand selection(writer *w, unsigned bits, operand x)
{
    operand condition = new_condition(w), y = some_limit(w, bits), result = new_register(w, bits);
    if (one_in(w->dice, 4))
        put(w, "mov.b%u %s, %s;\n@%s mov.b%u %s, %s;", bits, result, y, condition, bits, result, x);
    else
        put(w, "selp.b%u %s, %s, %s, %s;", bits, result, x, y, condition);
    return result;
}

static operand through_16_bits(writer *w, operand x)
{
    static const char *const ops[] = {"add.s", "mul.lo.s", "and.b", "div.u", "rem.s", "max.s"};
    operand half = new_name(w, "%h"), result = new_name(w, "%h");
    const char *op = ROLL_AMONG(w->dice, ops);
    put(w, "cvt.u16.u32 %s, %s;", half, x);
    put(w, "%s16 %s, %s, %d;", op, result, half, is_wild(w) ? -16385 : 7);
    return unary(w, one_in(w->dice, 2) ? "cvt.u32.u16" : "cvt.s32.s16", 32, result);
}

static operand conversion(writer *w, unsigned bits, operand x)
{
    operand result = new_register(w, bits);
    if (bits == 32 && one_in(w->dice, 2))
        return through_16_bits(w, x);
    if (bits == 32 && one_in(w->dice, 3))
        return unary(w, one_in(w->dice, 2) ? "cvt.s32.s8" : "cvt.u32.u8", 32, x);
    if (bits == 32)
        return unary(w, is_wild(w) ? "cvt.sat.u32.s64" : "cvt.u32.u64", 32, some_number(w, 64));
    if (one_in(w->dice, 4))
        return unary(w, "cvt.s64.s32", 64, x);
    operand left = some_number(w, 32), right = some_limit(w, 32);
    put(w, "mul.wide.%c32 %s, %s, %s;", some_sign(w), result, left, right);
    return result;
}

static operand bit_field(writer *w, unsigned bits, operand x)
{
    operand result = new_register(w, bits), into = some_number(w, bits);
    unsigned first = roll(w->dice, is_wild(w) ? bits + 2 : 4);
    unsigned length = roll(w->dice, is_wild(w) ? bits + 2 : 6);
    if (one_in(w->dice, 3))
        put(w, "bfi.b%u %s, %s, %s, %u, %u;", bits, result, x, into, first, length);
    else
        put(w, "bfe.%c%u %s, %s, %u, %u;", some_sign(w), bits, result, x, first, length);
    return result;
}

static operand rarity(writer *w, unsigned bits, operand x)
{
    static const char *const ops[] = {"neg.s", "abs.s", "not.b", "popc.b", "clz.b", "bfind.u"};
    static const char *const binary[] = {"mul24.lo.s", "mul24.lo.u", "add.sat.s", "mul.hi.u"};
    if (bits == 32 && one_in(w->dice, 6)) {
        operand other = some_number(w, 32), result = new_register(w, 32);
        unsigned selector = roll(w->dice, 1 << 16) & (is_wild(w) ? 0xFFFF : 0x7777);
        put(w, "prmt.b32 %s, %s, %s, %u;", result, x, other, selector);
        return result;
    }
    if (bits == 32 && one_in(w->dice, 3)) {
        const char *op = ROLL_AMONG(w->dice, binary);
        return compute(w, op, 32, x, some_limit(w, 32));
    }
    const char *op = ops[roll(w->dice, bits == 32 ? COUNT_OF(ops) : 3)];
    return unary(w, arena_printf(w->mem, "%s%u", op, bits), bits, x);
}

/* Near the end of the range and back, which gives a small number whether or not it saturated. */
static operand saturation(writer *w, unsigned bits, operand x)
{
    if (bits == 64)
        return rarity(w, bits, x);
    operand far = literal(w, INT32_MAX - (int64_t)roll(w->dice, 40));
    operand back = compute(w, "sub.s", 32, compute(w, "add.sat.s", 32, x, far), far);
    return compute(w, "sub.s", 32, x, back);
}

static operand position(writer *w, unsigned bits, operand x)
{
    static const operand names[] = {"%tid.y",  "%ntid.y",  "%ctaid.y", "%nctaid.y", "%laneid",
                                    "%thread", "%threads", "%block",   "%blocks",   "%all"};
    (void)x;
    operand value = unary(w, "mov.u32", 32, ROLL_AMONG(w->dice, names));
    return bits == 64 ? widen(w, value) : value;
}

/* Bits of the thread's index, moved about and combined, as in the layouts of shared tiles. */
static operand swizzle(writer *w, unsigned bits, operand x)
{
    static const operand names[] = {"%thread", "%thread", "%thread", "%laneid", "%tid.y"};
    static const char *const joints[] = {"xor.b", "xor.b", "or.b", "add.s", "and.b"};
    operand all = one_in(w->dice, 2) ? literal(w, (int64_t)roll(w->dice, 32))
                                     : compute(w, "shl.b", 32, some_number(w, 32), "6");
    for (unsigned left = 1 + roll(w->dice, 4); left; left--) {
        operand part = unary(w, "mov.u32", 32, ROLL_AMONG(w->dice, names));
        if (one_in(w->dice, 4))
            put(w, "selp.b32 %s, %d, 0, %s;", part, (int)roll(w->dice, 64),
                compare(w, one_in(w->dice, 2) ? "lt" : "ne", 32, part, some_constant(w, 32)));
        else
            part = (one_in(w->dice, 3) ? bit_field : shift)(w, 32, part);
        part = compute(w, "and.b", 32, part, literal(w, (int64_t)roll(w->dice, 128)));
        all = compute(w, ROLL_AMONG(w->dice, joints), 32, all, part);
    }
    (void)x;
    return bits == 64 ? widen(w, all) : all;
}

/* Two halves made one register, and taken apart again. */
static operand packing(writer *w, unsigned bits, operand x)
{
    operand low = bits == 32 ? x : some_number(w, 32), whole = new_register(w, 64);
    put(w, "mov.b64 %s, {%s, %s};", whole, low, unary(w, "mov.u32", 32, some_limit(w, 32)));
    operand halves[] = {new_register(w, 32), new_register(w, 32)};
    put(w, "mov.b64 {%s, %s}, %s;", halves[0], halves[1],
        compute(w, "add.s", 64, whole, some_constant(w, 64)));
    operand half = ROLL_AMONG(w->dice, halves);
    return bits == 64 ? widen(w, half) : half;
}

/* Through floating point and back, which is exact only for some numbers. */
static operand through_float(writer *w, unsigned bits, operand x)
{
    static const char *const roundings[] = {"rzi", "rni", "rmi", "rpi"};
    static const operand factors[] = {"0f3F000000", "0f3E800000", "0f40400000", "0f3EAAAAAB",
                                      "0fBFC00000", "0f3F800000", "0f4F000000", "0f3DCCCCCD"};
    operand real = new_name(w, "%f"), result = new_register(w, bits);
    put(w, "cvt.rn.f32.%c%u %s, %s;", some_sign(w), bits, real,
        one_in(w->dice, 4) ? x : some_argument(w, bits));
    put(w, "%s.rn.f32 %s, %s, %s;", one_in(w->dice, 2) ? "mul" : "div", real, real,
        ROLL_AMONG(w->dice, factors));
    if (one_in(w->dice, 2))
        put(w, "cvt.%s.f32.f32 %s, %s;", ROLL_AMONG(w->dice, roundings), real, real);
    const char *rounding = ROLL_AMONG(w->dice, roundings);
    put(w, "cvt.%s.%c%u.f32 %s, %s;", rounding, some_sign(w), bits, result, real);
    return result;
}

operand new_number(writer *w, unsigned bits)
{
    static operand (*const forms[])(writer *, unsigned, operand) = {
        sum,       sum,        sum,      product,      product,        shift,
        bitwise,   bitwise,    division, reciprocal,   signed_halving, extreme,
        selection, conversion, position, rarity,       saturation,     bit_field,
        swizzle,   swizzle,    packing,  through_float};
    operand x = some_number(w, bits);
    if (one_in(w->dice, 4))
        x = compute(w, "sub.s", bits, x, some_limit(w, bits)); /* often negative */
    return remember(w, bits, ROLL_AMONG(w->dice, forms)(w, bits, x));
}

operand compare(writer *w, const char *relation, unsigned bits, operand x, operand y)
{
    operand result = new_register(w, 1);
    put(w, "setp.%s.%c%u %s, %s, %s;", relation, one_in(w->dice, 3) ? 'u' : 's', bits, result, x,
        y);
    return result;
}

/* What is compared becomes the latest number, so that the accesses which follow tend to use it. */
static operand new_comparison(writer *w)
{
    static const char *const relations[] = {"lt", "lt", "lt", "lt", "le", "gt", "ge", "eq", "ne"};
    unsigned bits = some_width(w);
    operand x = remember(w, bits, some_number(w, bits)), y = some_limit(w, bits);
    if (one_in(w->dice, 12)) { /* a test of two signs at once */
        const char *op = one_in(w->dice, 2) ? "or.b" : "and.b";
        x = compute(w, op, bits, x, compute(w, "sub.s", bits, x, y));
        y = one_in(w->dice, 2) ? "0" : "-1";
    }
    return compare(w, ROLL_AMONG(w->dice, relations), bits, x, y);
}

/* Comparisons packed into bits, of which one is tested. */
static operand packed_condition(writer *w)
{
    operand flags = "0";
    for (unsigned left = 1 + roll(w->dice, 3); left; left--) {
        operand flag = new_register(w, 32), condition = new_comparison(w);
        put(w, "selp.b32 %s, %d, %d, %s;", flag, one_in(w->dice, 2) ? 1 : -1, is_wild(w),
            condition);
        flags = compute(w, "or.b", 32, flags, one_in(w->dice, 4) ? flag : shift(w, 32, flag));
        if (one_in(w->dice, 3))
            flags = (one_in(w->dice, 2) ? bitwise : conversion)(w, 32, flags);
    }
    if (one_in(w->dice, 4))
        return compare(w, "lt", 32, flags, "0");
    operand mask = literal(w, 1 << roll(w->dice, 4)), bit = compute(w, "and.b", 32, flags, mask);
    const char *relation = one_in(w->dice, 2) ? "ne" : "eq";
    return compare(w, relation, 32, bit, one_in(w->dice, 2) ? "0" : mask);
}

operand new_condition(writer *w)
{
    static const char *const joints[] = {"and", "and", "or", "or", "xor"};
    if (!one_in(w->dice, 3))
        return one_in(w->dice, 10) ? packed_condition(w) : new_comparison(w);
    operand left = new_condition(w), result = new_register(w, 1);
    const char *joint = ROLL_AMONG(w->dice, joints);
    if (one_in(w->dice, 5))
        left = unary(w, "not.pred", 1, left);
    if (one_in(w->dice, 4)) {
        operand x = some_number(w, 32), y = some_limit(w, 32), other = new_register(w, 1);
        put(w, "setp.lt.%s.s32 %s|%s, %s, %s, %s%s;", joint, result, other, x, y,
            one_in(w->dice, 2) ? "!" : "", left);
        return one_in(w->dice, 2) ? result : other;
    }
    put(w, "%s.pred %s, %s, %s;", joint, result, left, new_comparison(w));
    return result;
}
