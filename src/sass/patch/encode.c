/* An arithmetic instruction has up to three inputs, and its form tells where the second lies. */
#include "sass/patch/encode.h"

#define FIELD(at, bits) ((sass_field){at, bits})

#define OPCODE FIELD(0, 12)
#define FORM FIELD(9, 3)
#define RESULT FIELD(16, 8)
#define INPUT_A FIELD(24, 8)
#define INPUT_B FIELD(32, 8)
#define IMMEDIATE FIELD(32, 32)
#define CONSTANT_OFFSET FIELD(38, 16)
#define ADDRESS_OFFSET FIELD(40, 24)
#define CONSTANT_BANK FIELD(54, 5)
#define NEGATES_B FIELD(63, 1)
#define INPUT_C FIELD(64, 8)
#define LOWER_PREDICATE FIELD(68, 4)
#define TABLE FIELD(72, 8)
#define SIZE FIELD(73, 3)
#define SECOND_PREDICATE_IN FIELD(77, 4)
#define PREDICATE_OUT FIELD(81, 3)
#define SECOND_PREDICATE_OUT FIELD(84, 3)
#define PREDICATE_IN FIELD(87, 4)
#define HAS_UNIFORM FIELD(91, 1)
#define BARRIER FIELD(16, 4)

static const uint8_t forms[] = {
    [SOURCE_REGISTER] = 1, [SOURCE_IMMEDIATE] = 4, [SOURCE_CONSTANT] = 5, [SOURCE_UNIFORM] = 6};

/* The opcodes that are told apart below. */
enum { TO_UNIFORM = 0x2ca, OLD_TO_UNIFORM = 0x3c2, LOAD_GLOBAL = 0x381, LOAD_CONSTANT = 0xb82 };

static sass_word bits(sass_field f, uint64_t value)
{
    return sass_put(0, f, value);
}

static sass_word flag(unsigned at)
{
    return (sass_word)1 << at;
}

source upper_half(source s)
{
    if (s.kind == SOURCE_IMMEDIATE)
        return immediate((int32_t)s.value < 0 ? -1 : 0);
    if (s.kind == SOURCE_CONSTANT)
        s.value += sizeof(uint32_t);
    else if (s.value != RZ)
        s.value++;
    return s;
}

sass_word with_immediate(sass_word word, uint32_t value)
{
    return sass_put(word, IMMEDIATE, value);
}

sass_word with_constant_offset(sass_word word, const sass_operand *x, uint32_t offset_bytes)
{
    enum { OFFSET_BITS = 16 }; /* a narrower field counts larger units */
    return sass_put(word, x->field,
                    offset_bytes >> (OFFSET_BITS - MIN(x->field.bits, OFFSET_BITS)));
}

static sass_word with_constant(sass_word word, source place)
{
    return sass_put(sass_put(word, CONSTANT_OFFSET, place.value), CONSTANT_BANK, place.bank);
}

static sass_word arithmetic(unsigned opcode, source b)
{
    sass_word word = bits(OPCODE, opcode) | bits(FORM, forms[b.kind]);
    if (b.kind == SOURCE_IMMEDIATE)
        return with_immediate(word, b.value);
    word |= bits(NEGATES_B, b.is_negated);
    if (b.kind == SOURCE_CONSTANT)
        return with_constant(word, b);
    return word | bits(INPUT_B, b.value) | bits(HAS_UNIFORM, b.kind == SOURCE_UNIFORM);
}

static sass_word of_three(unsigned opcode, gpr to, gpr a, source b, gpr c)
{
    return arithmetic(opcode, b) | bits(RESULT, to) | bits(INPUT_A, a) | bits(INPUT_C, c);
}

sass_word encode_nothing(void)
{
    return bits(OPCODE, 0x918);
}

sass_word encode_move(gpr to, source from)
{
    return arithmetic(0x002, from) | bits(RESULT, to) | bits(FIELD(72, 4), 0xf);
}

sass_word encode_select(gpr to, predicate condition, gpr chosen, source otherwise)
{
    return of_three(0x007, to, chosen, otherwise, 0) | bits(PREDICATE_IN, condition);
}

static sass_word sum(gpr to, gpr a, source b, predicate carry_out, predicate carry_in)
{
    return of_three(0x010, to, a, b, RZ) | bits(PREDICATE_OUT, carry_out) |
           bits(SECOND_PREDICATE_OUT, PT) | bits(PREDICATE_IN, carry_in) |
           bits(SECOND_PREDICATE_IN, NEVER);
}

sass_word encode_add(gpr to, gpr a, source b, predicate carry_out)
{
    return sum(to, a, b, carry_out, NEVER);
}

sass_word encode_add_upper(gpr to, gpr a, source b, predicate carry_in)
{
    enum { TAKES_CARRY = 74 };
    return sum(to, a, b, PT, carry_in) | flag(TAKES_CARRY);
}

static sass_word product(unsigned opcode, gpr to, gpr a, source b, gpr addend)
{
    enum { IS_SIGNED = 73 };
    return of_three(opcode, to, a, b, addend) | flag(IS_SIGNED) | bits(PREDICATE_OUT, PT) |
           bits(PREDICATE_IN, NEVER);
}

sass_word encode_multiply_add(gpr to, gpr a, source b, gpr addend)
{
    return product(0x024, to, a, b, addend);
}

sass_word encode_multiply_wide(gpr to, gpr a, source b, gpr addend)
{
    return product(0x025, to, a, b, addend);
}

static sass_word masking(gpr to, predicate is_nonzero, gpr a, source mask, predicate or_else)
{
    return of_three(0x012, to, a, mask, RZ) | bits(TABLE, TABLE_A & TABLE_B) |
           bits(PREDICATE_OUT, is_nonzero) | bits(PREDICATE_IN, or_else);
}

sass_word encode_and(gpr to, gpr a, source mask)
{
    return masking(to, PT, a, mask, NEVER);
}

sass_word encode_test_bits(predicate result, gpr a, source mask, predicate or_else)
{
    return masking(RZ, result, a, mask, or_else);
}

sass_word encode_shift_right(gpr to, gpr lower, source amount, gpr upper)
{
    enum { UNSIGNED_64 = 1, IS_RIGHT = 76 };
    return of_three(0x019, to, lower, amount, upper) | bits(FIELD(73, 2), UNSIGNED_64) |
           flag(IS_RIGHT);
}

/* The IR's comparisons have the machine's numbers. */
sass_word encode_compare(comparison c)
{
    return arithmetic(0x00c, c.right) | bits(INPUT_A, c.left) | bits(FIELD(72, 1), c.is_upper) |
           bits(FIELD(73, 1), c.is_signed) | bits(FIELD(74, 2), c.how) |
           bits(FIELD(76, 3), c.order) | bits(LOWER_PREDICATE, c.is_upper ? c.lower : PT) |
           bits(PREDICATE_OUT, c.result) | bits(SECOND_PREDICATE_OUT, PT) |
           bits(PREDICATE_IN, c.other);
}

sass_word encode_logic(predicate result, predicate a, predicate b, predicate c, uint8_t table)
{
    return bits(OPCODE, 0x81c) | bits(FIELD(64, 3), table) | bits(FIELD(72, 5), table >> 3) |
           bits(PREDICATE_IN, a) | bits(SECOND_PREDICATE_IN, b) | bits(LOWER_PREDICATE, c) |
           bits(PREDICATE_OUT, result) | bits(SECOND_PREDICATE_OUT, PT);
}

sass_word encode_from_uniform_predicate(predicate result, predicate uniform)
{
    enum { THIRD_IS_UNIFORM = 67 };
    return encode_logic(result, PT, PT, uniform, TABLE_A & TABLE_B & TABLE_C) |
           flag(THIRD_IS_UNIFORM);
}

sass_word encode_save_predicates(gpr to)
{
    return of_three(0x003, to, RZ, immediate((1 << PREDICATES) - 1), 0);
}

sass_word encode_restore_predicates(gpr from, unsigned mask)
{
    return of_three(0x004, 0, from, immediate(mask), 0);
}

sass_word encode_to_uniform(unsigned to, gpr from)
{
    return bits(OPCODE, TO_UNIFORM) | bits(RESULT, to) | bits(INPUT_A, from) |
           bits(PREDICATE_OUT, PT);
}

sass_word encode_read_lane(gpr to)
{
    return bits(OPCODE, 0x919) | bits(RESULT, to);
}

unsigned size_of_load(sass_word load)
{
    return sass_get(load, SIZE);
}

sass_word encode_load_constant(gpr to, unsigned size, gpr index, source place)
{
    return with_constant(bits(OPCODE, LOAD_CONSTANT) | bits(RESULT, to) | bits(INPUT_A, index) |
                             bits(SIZE, size),
                         place);
}

static sass_word access(unsigned opcode, unsigned size, gpr address, int32_t offset)
{
    enum { EVICTS_NORMALLY = 84 };
    return bits(OPCODE, opcode) | bits(INPUT_A, address) | bits(ADDRESS_OFFSET, offset) |
           bits(SIZE, size) | flag(EVICTS_NORMALLY);
}

sass_word encode_load_global(gpr to, unsigned size, gpr address, int32_t offset)
{
    enum { HAS_WIDE_ADDRESS = 72 };
    return access(LOAD_GLOBAL, size, address, offset) | bits(RESULT, to) | flag(HAS_WIDE_ADDRESS) |
           bits(PREDICATE_OUT, PT);
}

sass_word encode_load_local(gpr to, unsigned size, gpr address, int32_t offset)
{
    return access(0x983, size, address, offset) | bits(RESULT, to);
}

sass_word encode_store_local(gpr from, unsigned size, gpr address, int32_t offset)
{
    return access(0x387, size, address, offset) | bits(INPUT_B, from);
}

sass_word encode_queue_marker(unsigned queue)
{
    const sass_word markers[IN_ORDER_QUEUES] = {
        /* LDC RZ, c[0x0][RZ] */
        encode_load_constant(RZ, SIZE_32, RZ, in_bank(BANK_ARGUMENTS, 0)),
        /* S2R RZ, SR_LANEID */
        encode_read_lane(RZ),
        /* MUFU.COS RZ, RZ */
        arithmetic(0x108, in_register(RZ)) | bits(RESULT, RZ),
        /* F2F.F64.F32 RZ, RZ */
        arithmetic(0x110, in_register(RZ)) | bits(RESULT, RZ) | bits(FIELD(75, 2), 3) |
            bits(FIELD(84, 2), 2),
        /* SHFL.IDX PT, RZ, RZ, 0, 0, which shares the queue of shared memory */
        bits(OPCODE, 0xf89) | bits(RESULT, RZ) | bits(INPUT_A, RZ) | bits(PREDICATE_OUT, PT),
    };
    return markers[queue];
}

sass_word encode_branch(void)
{
    return bits(OPCODE, 0x947) | bits(PREDICATE_IN, PT);
}

sass_word encode_warp_branch(void)
{
    enum { IS_UNIFORM = 32, IF_ANY = 84 };
    return encode_branch() | flag(IS_UNIFORM) | flag(IF_ANY);
}

sass_word encode_vote_any(predicate result, predicate own)
{
    enum { ANY = 1 };
    return bits(OPCODE, 0x806) | bits(RESULT, RZ) | bits(FIELD(72, 2), ANY) |
           bits(PREDICATE_OUT, result) | bits(PREDICATE_IN, own);
}

sass_word encode_call(void)
{
    enum { KEEPS_DEPTH = 86 };
    return bits(OPCODE, 0x944) | bits(PREDICATE_IN, PT) | flag(KEEPS_DEPTH);
}

sass_word encode_return(gpr offset)
{
    enum { KEEPS_DEPTH = 86 };
    return bits(OPCODE, 0x950) | bits(INPUT_A, offset) | bits(PREDICATE_IN, PT) | flag(KEEPS_DEPTH);
}

sass_word encode_gather(unsigned barrier)
{
    return bits(OPCODE, 0x945) | bits(BARRIER, barrier) | bits(PREDICATE_IN, PT);
}

sass_word encode_converge(unsigned barrier)
{
    return bits(OPCODE, 0x941) | bits(BARRIER, barrier) | bits(PREDICATE_IN, PT);
}

sass_word encode_for(unsigned sm, sass_word word)
{
    enum { WEAK_IN_SYSTEM = 7 };
    if (sm < 90 && sass_get(word, OPCODE) == TO_UNIFORM)
        return sass_put(word, OPCODE, OLD_TO_UNIFORM);
    if (sm < 80 && sass_get(word, OPCODE) == LOAD_GLOBAL)
        return word | bits(FIELD(77, 4), WEAK_IN_SYSTEM);
    return word;
}

sass_word split_off_constant(unsigned sm, sass_word *word, unsigned uniform)
{
    if (sm < 100 || sass_get(*word, FORM) != forms[SOURCE_CONSTANT] ||
        sass_get(*word, OPCODE) == LOAD_CONSTANT)
        return 0;
    sass_word load = bits(OPCODE, 0x7ac) | bits(HAS_UNIFORM, 1) | bits(RESULT, uniform) |
                     bits(INPUT_A, RZ) | bits(FIELD(37, 17), sass_get(*word, CONSTANT_OFFSET)) |
                     bits(CONSTANT_BANK, sass_get(*word, CONSTANT_BANK)) | bits(SIZE, SIZE_32);
    *word = sass_put(sass_put(*word, FIELD(32, 31), uniform), FORM, forms[SOURCE_UNIFORM]) |
            bits(HAS_UNIFORM, 1);
    return load;
}
