/* The encodings of matrix products: by a warp, by a group of four, and in tensor memory. */
#include "sass/encoding.h"

/* A group multiplies 64 by K with K by N, where N is a multiple of 8 up to 256. */
enum { K8, K16, K32, K64, K256, DEPTHS, WIDTH_STEP = 8, WIDTHS = 32 };

/* clang-format off */
#define EIGHT(k, a, b, c, d, e, f, g, h) \
    "64x" #a "x" #k, "64x" #b "x" #k, "64x" #c "x" #k, "64x" #d "x" #k, \
    "64x" #e "x" #k, "64x" #f "x" #k, "64x" #g "x" #k, "64x" #h "x" #k
#define SHAPES(k) [K##k] = {                                                                 \
    EIGHT(k, 8, 16, 24, 32, 40, 48, 56, 64),          EIGHT(k, 72, 80, 88, 96, 104, 112, 120, 128), \
    EIGHT(k, 136, 144, 152, 160, 168, 176, 184, 192), EIGHT(k, 200, 208, 216, 224, 232, 240, 248, 256)}
static const char *const group_shapes[DEPTHS][WIDTHS] = {SHAPES(8), SHAPES(16), SHAPES(32), SHAPES(64), SHAPES(256)};
/* clang-format on */

static bool add_group_shape(sass_reader *r, unsigned depth, unsigned width, unsigned element_bytes)
{
    enum { ROWS = 64, THREADS = 128 };
    if (width > WIDTHS * WIDTH_STEP)
        return false;
    sass_add_modifier(r, group_shapes[depth][width / WIDTH_STEP - 1]);
    *sass_size_of(r, BY_DATA) = ROWS * width * element_bytes / THREADS;
    return true;
}

static bool sass_read_float_shape(sass_reader *r, const sass_part *part)
{
    enum { IS_F32 = 75 };
    unsigned width = (sass_take_value(r, part) + 1) * WIDTH_STEP;
    return add_group_shape(r, part->value, width, sass_take_bit(r, IS_F32) ? 4 : 2);
}

/* Past 32, integers have only every other width. IGMMA's field counts in threes, and its
 * remainder tells the depth again. */
static bool sass_read_integer_shape(sass_reader *r, const sass_part *part)
{
    unsigned index = sass_take_value(r, part);
    if (r->row->op == SASS_IGMMA) {
        if (index % 3 != (unsigned)(part->value - K32))
            return false;
        index /= 3;
    }
    unsigned steps = index < 4 ? index + 1 : 2 * (index - 1);
    return add_group_shape(r, part->value, steps * WIDTH_STEP, sizeof(int32_t));
}

/* tmem[UR4+0x10] */
static bool sass_read_tensor_address(sass_reader *r, const sass_part *part)
{
    sass_operand *o = sass_add_operand(r, OPERAND_OTHER);
    o->name = "tmem";
    o->value = (int32_t)sass_take_value(r, part);
    return sass_take_register(r, FILE_UR, part->uniform_at, 1, &o->reg);
}

/* A uniform register whose number lies in two pieces, and so cannot be renamed. */
static bool sass_read_scale_register(sass_reader *r, const sass_part *part)
{
    sass_add_operand(r, OPERAND_REGISTER)->reg =
        (sass_register){.file = FILE_UR, .number = sass_take_value(r, part), .count = 1};
    return true;
}

/* Repeats what the shape before it moves. */
static bool sass_read_repeats(sass_reader *r, const sass_part *part)
{
    *sass_size_of(r, BY_DATA) <<= sass_take_value(r, part);
    return sass_read_modifier(r, part);
}

/* clang-format off */
FIELD(ACCUMULATOR,      register, {64}, .file = FILE_R, .count = BY_DATA);
FIELD(METADATA,         register, {40}, .file = FILE_R);
FIELD(SELECTOR,         immediate, {48, 2});
FIELD(SELECTOR_IF_ANY,  immediate, {48, 2}, .traits = IS_OPTIONAL);
FIELD(ROW_MAJOR,        suffix, CHOICES({"ROW"}));
FIELD(COLUMN_MAJOR,     suffix, {74, 1}, CHOICES([1] = {"COL"}));
FIELD(OLD_ROW_MAJOR,    suffix, .only = SM89, CHOICES({"ROW"}));
FIELD(OLD_COLUMN_MAJOR, suffix, .only = SM89, CHOICES({"COL"}));
FIELD(LAYOUT_A,         suffix, {73, 1}, CHOICES({"ROW"}, {"COL"}));
FIELD(LAYOUT_B,         suffix, {74, 1}, CHOICES({"ROW"}, {"COL"}));
FIELD(ACCUMULATES,      register, {87}, .file = FILE_UP, .minus_bit = 90, .traits = IS_OPTIONAL | IS_REVERSED);
FIELD(GROUP_BOARD,      other, {84, 3}, CHOICES({"gsb0"}, [7] = {""}));
FIELD(TWO_BLOCKS,       flag, {85, 1}, .name = "2CTA");
FIELD(TENSOR_AT_24,     tensor_address, {40, 24}, {72, 8}, .uniform_at = 24);
FIELD(TENSOR_AT_32,     tensor_address, {40, 24}, {72, 8}, .uniform_at = 32);
FIELD(TENSOR_AT_64,     tensor_address, {40, 24}, {72, 8}, .uniform_at = 64);
FIELD(REPEATS,          repeats, {83, 3}, CHOICES({""}, {"x2"}, {"x4"}, {"x8"}, {"x16"}, {"x32"}, {"x64"}, {"x128"}));
FIELD(LANES,            modifier, {81, 2}, {87, 1}, .count = BY_DATA, CHOICES({"16dp128bit", .bytes = 8}, {"16dp256bit", .bytes = 16},
    {"", .bytes = 4}, {"16dp64bit", .bytes = 4}, {"16dp32bit_t0_t15", .bytes = 4}, {"16dp32bit_t16_t31", .bytes = 4}));
FIELD(B_LAYOUT,         suffix, {62, 2}, CHOICES({""}, {"tnspB"}, {"negB"}, {"negB.tnspB"}));
FIELD(B_SIGN,           suffix, {63, 1}, CHOICES({""}, {"negB"}));
FIELD(AB_SIGNS,         suffix, {63, 1}, {72, 1}, CHOICES({""}, {"negB"}, {"negA"}, {"negA.negB"}));
FIELD(AB_LAYOUT,        suffix, {61, 3}, {72, 1}, CHOICES(
    {""},          {"tnspA"},           {"tnspB"},           {"tnspA.tnspB"},
    {"negB"},      {"negB.tnspA"},      {"negB.tnspB"},      {"negB.tnspA.tnspB"},
    {"negA"},      {"negA.tnspA"},      {"negA.tnspB"},      {"negA.tnspA.tnspB"},
    {"negA.negB"}, {"negA.negB.tnspA"}, {"negA.negB.tnspB"}, {"negA.negB.tnspA.tnspB"}));
FIELD(A_KEPT,           suffix, {84, 1}, {86, 1}, CHOICES({""}, {"A_KEEP"}, {"A_REUSE"}, {"A_REUSE.A_KEEP"}));

SIZER(SUMS,             BY_DATA, 76, 1, {"F16", .bytes = 8}, {"F32", .bytes = 16});
SIZER(TINY_SUMS,        BY_DATA, 77, 1, {"F16", .bytes = 8}, {"F32", .bytes = 16});
SIZER(MASKS,            BY_DATA, 85, 1, {""}, {"2CTA", .bytes = 8});
MODIFIER(GROUP_SUMS,    75, 1, {"F16"}, {"F32"});
MODIFIER(HALVES,        82, 1, {""}, {"BF16", .only = FROM(SM80)});
MODIFIER(GROUP_HALVES,  76, 1, {""}, {"BF16"});
MODIFIER(BYTES_A,       76, 1, {"U8"}, {"S8"});
MODIFIER(BYTES_B,       78, 1, {"U8"}, {"S8"});
MODIFIER(GROUP_BYTES_B, 82, 1, {"U8"}, {"S8"});
MODIFIER(NIBBLES_A,     76, 1, {"U4"}, {"S4"});
MODIFIER(NIBBLES_B,     78, 1, {"U4"}, {"S4"});
MODIFIER(FP8_A,         76, 1, {"E4M3"}, {"E5M2"});
MODIFIER(FP8_B,         77, 1, {"E4M3"}, {"E5M2"});
#define TINY_TYPES {"E4M3"}, {"E5M2"}, [3] = {"E3M2", .only = SM120}, {"E2M3", .only = SM120}, {"E2M1", .only = SM120}
SPLIT_MODIFIER(TINY_A,     78, 1, 82, 2, TINY_TYPES);
SPLIT_MODIFIER(TINY_B,     79, 1, 84, 2, TINY_TYPES);
MODIFIER(BIT_PRODUCT,      77, 2, {"XOR", .only = BEFORE(SM90)}, [2] = {"AND", .only = FROM(SM80)});
MODIFIER(OLD_SUMS,         76, 3, {"F16", "F16"}, {"F32", "F16"}, [5] = {"F32", "F32"});
MODIFIER(STEP,             79, 2, {"STEP0"}, {"STEP1"}, {"STEP2"}, {"STEP3"});
MODIFIER(SCALE_TYPE,       82, 1, {"E8"}, {"UE4M3"});
MODIFIER(SCALE_COUNT,      83, 1, {"4X"}, {""});
MODIFIER(GROUP_WAIT,       79, 2, {"ARRIVE"}, {"WAIT"});
MODIFIER(UNPACKING,        80, 2, {""}, {"U4x16P64"}, {"U6x16P32"});
MODIFIER(AND_OR,           87, 1, {"AND"}, {"OR"});
SPLIT_MODIFIER(COPY_SHAPE, 83, 2, 88, 1, {""}, [2] = {"4dp256bit"}, {"128dp128bit"}, {"2x64dp128bit_lw02_lw13"},
    {"2x64dp128bit_lw01_lw23"}, {"4x32dp128bit"});

#define SPARSE_AT(bit) TAG(bit, "SP")
/* Bit 50 lets the metadata be reused, as SASS_REUSE does other sources. */
#define SPARSE_TAIL METADATA, IGNORED(50, 1), SELECTOR

/* A warp's product: its shape's name and code, and the registers of A and of B. */
#define FACTORS(a, b) REGISTER(R, 24, a, .minus_bit = 72), REGISTER(R, 32, b, .minus_bit = 63)
#define HALF_SHAPE(name, code) PART(condition, {75, 1}, {78, 1}, .value = (code)), NAMED(name), SUMS
#define TF32(bit) TAG(bit, "TF32")
#define HMMA(families, a, b, ...) ROW(HMMA, 0x03c, F1, families, __VA_ARGS__, RD_SIZED, FACTORS(a, b), ACCUMULATOR)
#define SPARSE_HMMA(a, b, ...) \
    ROW(HMMA, 0x03c, F1, FROM(SM80), SPARSE_AT(73), __VA_ARGS__, RD_SIZED, FACTORS(a, b), ACCUMULATOR, SPARSE_TAIL)

#define ORDERED(a, b, c) DEF(R, 16, c), USE(R, 24, a), ROW_MAJOR, USE(R, 32, b), COLUMN_MAJOR, USE(R, 64, c)
#define INTEGER_SHAPE(name, code) PART(condition, {75, 1}, {85, 2}, .value = (code)), NAMED(name)
#define BYTES BYTES_A, BYTES_B, FLAG(82, "SAT")
#define NIBBLES WHEN(83, 2, 3), NIBBLES_A, NIBBLES_B, FLAG(82, "SAT")
#define BITS(name, code) WHEN(75, 2, code), NAMED(name), BIT_PRODUCT, TAG(80, "POPC")

#define DOUBLE(at, n, minus, bars) REGISTER(R, at, n, .minus_bit = (minus), .bars_bit = (bars))
#define DMMA(families, name, code, a, b, c)                                        \
    ROW(DMMA, 0x03f, F1, families, WHEN(76, 2, code), NAMED(name), ROUNDING, DEF(R, 16, c), \
        DOUBLE(24, a, 72, 73), DOUBLE(32, b, 63, 62), DOUBLE(64, c, 75, 74))

#define TINY(name, code, a, b)                                                                 \
    WHEN(74, 3, (code) << 1 | 1), NAMED(name), TINY_SUMS, TINY_A, TINY_B, RD_SIZED,              \
    REGISTER(R, 24, a, .minus_bit = 72), OLD_ROW_MAJOR, REGISTER(R, 32, b, .minus_bit = 63), OLD_COLUMN_MAJOR, ACCUMULATOR
#define FP4 NAMED("F32"), NAMED("E2M1"), NAMED("E2M1"), SCALE_TYPE, SCALE_COUNT
#define SCALED(b, metadata) DEF(R, 16, 4), FACTORS(4, b), USE(R, 64, 4), USE(R, 40, metadata), IGNORED(51, 1), USE(R, 52, 1), PART(scale_register, {60, 3}, {73, 5})

/* A group's product takes A from shared memory, or from four registers. */
#define FLOAT_SHAPE(depth, code) WHEN(58, 2, code), PART(float_shape, {53, 5}, .value = (depth)), GROUP_SUMS
#define WHOLE_SHAPE(depth) PART(integer_shape, {53, 6}, .value = (depth))
#define GROUP(id, code, modifiers, ab_marks, b_marks, minus, ...)                                \
    ROW(id, code, U4, SM90, LIST modifiers, RD_SIZED, BRACKETED("gdesc", UR, 24, 4), ab_marks,   \
        ACCUMULATOR, __VA_ARGS__),                                                               \
    ROW(id, code, U6, SM90, LIST modifiers, RD_SIZED, REGISTER(R, 24, 4, .minus_bit = (minus)), \
        BRACKETED("gdesc", UR, 32, 4), b_marks, ACCUMULATOR, __VA_ARGS__)
#define GROUP_TF32 WHEN(75, 1, 1), TF32(77)
#define UNMARKED SUFFIX("")
#define DENSE ACCUMULATES, GROUP_BOARD
#define SPARSE(selector) ACCUMULATES, METADATA, selector, GROUP_BOARD

/* A product in tensor memory takes A from shared memory, or from there. */
#define IN_TENSOR(at, n) BRACKETED("tmem", UR, at, n)
#define TENSOR_REST BRACKETED("gdesc", UR, 32, 2), IN_TENSOR(64, 1), IN_TENSOR(40, 1), \
                    PART(other, {40}, .name = "idesc", .file = FILE_UR, .traits = FOLLOWS)
#define TENSOR(id, shared_form, tensor_form, modifiers, ...)                                          \
    UNIFORM(id, 0x1ea, shared_form, SM100, LIST modifiers, BRACKETED("gdesc", UR, 24, 2), A_KEPT, TENSOR_REST, __VA_ARGS__), \
    UNIFORM(id, 0x1ea, tensor_form, SM100, LIST modifiers, IN_TENSOR(24, 1), TENSOR_REST, __VA_ARGS__)
#define KIND(code) WHEN(72, 2, code)
#define BLOCKS PART(modifier, {83, 1}, {85, 1}, .count = BY_EXTRA, CHOICES({"", .bytes = 16}, {"WS", .bytes = 8}, {"2CTA", .bytes = 32}))
#define MASKED REGISTER(UR, 48, BY_EXTRA, .traits = IS_OPTIONAL), PS

const sass_row sass_matrix_rows[] = {
    HMMA(ALL,        2, 1, HALF_SHAPE("1688", 0), HALVES),
    HMMA(FROM(SM80), 4, 2, HALF_SHAPE("16816", 1), HALVES),
    HMMA(FROM(SM80), 2, 1, HALF_SHAPE("1684", 2), TF32(83)),
    HMMA(FROM(SM80), 4, 2, HALF_SHAPE("1688", 0), TF32(83)),
    SPARSE_HMMA(2, 2, HALF_SHAPE("16816", 1), HALVES),
    SPARSE_HMMA(4, 4, HALF_SHAPE("16832", 3), HALVES),
    SPARSE_HMMA(2, 2, HALF_SHAPE("1688", 0), TF32(83)),
    SPARSE_HMMA(4, 4, HALF_SHAPE("16816", 1), TF32(83)),
    ROW(HMMA, 0x036, F1, SM75, NAMED("884"), OLD_SUMS, STEP, DEF(R, 16, 2), USE(R, 24, 2), LAYOUT_A, USE(R, 32, 2), LAYOUT_B, USE(R, 64, 2)),

    ROW(IMMA, 0x037, F1, BEFORE(SM100), INTEGER_SHAPE("8816", 0), BYTES, ORDERED(1, 1, 2)),
    ROW(IMMA, 0x037, F1, FROM(SM80), INTEGER_SHAPE("16816", 4), BYTES, ORDERED(2, 1, 4)),
    ROW(IMMA, 0x037, F1, FROM(SM80), INTEGER_SHAPE("16832", 5), BYTES, ORDERED(4, 2, 4)),
    ROW(IMMA, 0x037, F1, BEFORE(SM90), INTEGER_SHAPE("8832", 2), NIBBLES, ORDERED(1, 1, 2)),
    ROW(IMMA, 0x037, F1, AMPERE, INTEGER_SHAPE("16832", 5), NIBBLES, ORDERED(2, 1, 4)),
    ROW(IMMA, 0x037, F1, AMPERE, INTEGER_SHAPE("16864", 6), NIBBLES, ORDERED(4, 2, 4)),
    ROW(IMMA, 0x037, F1, FROM(SM80), SPARSE_AT(72), INTEGER_SHAPE("16832", 5), BYTES, ORDERED(2, 2, 4), SPARSE_TAIL),
    ROW(IMMA, 0x037, F1, FROM(SM80), SPARSE_AT(72), INTEGER_SHAPE("16864", 6), BYTES, ORDERED(4, 4, 4), SPARSE_TAIL),
    ROW(IMMA, 0x037, F1, AMPERE, SPARSE_AT(72), INTEGER_SHAPE("16864", 6), NIBBLES, ORDERED(2, 2, 4), SPARSE_TAIL),
    ROW(IMMA, 0x037, F1, AMPERE, SPARSE_AT(72), INTEGER_SHAPE("168128", 7), NIBBLES, ORDERED(4, 4, 4), SPARSE_TAIL),
    ROW(BMMA, 0x03d, F1, BEFORE(SM100), BITS("88128", 0), ORDERED(1, 1, 2)),
    ROW(BMMA, 0x03d, F1, AMPERE | SM90, BITS("168128", 1), ORDERED(2, 1, 4)),
    ROW(BMMA, 0x03d, F1, AMPERE | SM90, BITS("168256", 2), ORDERED(4, 2, 4)),

    DMMA(AMPERE,     "884",     0,  2, 2, 4),
    DMMA(FROM(SM90), "8x8x4",   0,  2, 2, 4),
    DMMA(SM90,       "16x8x4",  1,  4, 2, 8),
    DMMA(SM90,       "16x8x8",  2,  8, 4, 8),
    DMMA(SM90,       "16x8x16", 3, 16, 8, 8),

    ROW(QMMA, 0x07a, F1, SM89 | SM120, TINY("16816", 0, 2, 1)),
    ROW(QMMA, 0x07a, F1, SM89 | SM120, TINY("16832", 1, 4, 2)),
    ROW(QMMA, 0x07a, F1, SM89 | SM120, SPARSE_AT(80), TINY("16864", 2, 4, 4), SPARSE_TAIL),
    ROW(QMMA, 0x07a, F2, SM120, NAMED("SF"), NAMED("16832"), NAMED("F32"), TINY_A, TINY_B, NAMED("E8"), SCALED(2, 1)),
    ROW(QMMA, 0x07a, F2, SM120, NAMED("SF"), SPARSE_AT(80), NAMED("16864"), NAMED("F32"), TINY_A, TINY_B, NAMED("E8"), SCALED(4, 2), SELECTOR),
    ROW(OMMA, 0x07f, F2, SM120, NAMED("SF"), NAMED("16864"), FP4, SCALED(2, 1)),
    ROW(OMMA, 0x07f, F2, SM120, NAMED("SF"), SPARSE_AT(80), NAMED("168128"), FP4, SCALED(4, 2), SELECTOR),
    ROW(MOVM, 0x03a, F1, ALL, NAMED("16"), NAMED("MT88"), RD, RA),
    ROW(MOVM, 0x03a, F1, FROM(SM100), TAG(75, "U4TO8"), TAG(78, "M832"), DEF(R, 16, 2), RA),

    GROUP(HGMMA, 0x1f0, (FLOAT_SHAPE(K16, 0), GROUP_HALVES), AB_LAYOUT, B_LAYOUT, 72, DENSE),
    GROUP(HGMMA, 0x1f0, (FLOAT_SHAPE(K8, 1), GROUP_TF32), AB_SIGNS, B_SIGN, 72, DENSE),
    GROUP(HGMMA, 0x1f0, (SPARSE_AT(73), FLOAT_SHAPE(K32, 2), GROUP_HALVES), AB_LAYOUT, B_LAYOUT, 72, SPARSE(SELECTOR)),
    GROUP(HGMMA, 0x1f0, (SPARSE_AT(73), FLOAT_SHAPE(K16, 0), GROUP_TF32), AB_SIGNS, B_SIGN, 72, SPARSE(SELECTOR)),
    GROUP(QGMMA, 0x1f3, (FLOAT_SHAPE(K32, 0), FP8_A, FP8_B), AB_SIGNS, B_SIGN, 72, DENSE),
    GROUP(QGMMA, 0x1f3, (SPARSE_AT(73), FLOAT_SHAPE(K64, 1), FP8_A, FP8_B), AB_SIGNS, B_SIGN, 72, SPARSE(SELECTOR_IF_ANY)),
    GROUP(IGMMA, 0x1f1, (WHOLE_SHAPE(K32), BYTES_A, GROUP_BYTES_B, FLAG(75, "SAT")), UNMARKED, UNMARKED, 0, DENSE),
    GROUP(IGMMA, 0x1f1, (SPARSE_AT(73), WHOLE_SHAPE(K64), BYTES_A, GROUP_BYTES_B, FLAG(75, "SAT")), UNMARKED, UNMARKED, 0, SPARSE(SELECTOR_IF_ANY)),
    GROUP(BGMMA, 0x1f2, (WHOLE_SHAPE(K256), BIT_PRODUCT, TAG(80, "POPC")), UNMARKED, UNMARKED, 0, DENSE),
    ROW(WARPGROUP, 0x1c5, F4, SM90, GROUP_WAIT),
    ROW(WARPGROUP, 0x1c5, F4, SM90, TAG(80, "DEPBAR"), TAG(47, "LE"), WHEN(84, 3, 0), GROUP_BOARD, NUMBER(72, 3)),

    TENSOR(UTCHMMA, U2, U4, (KIND(0), BLOCKS), MASKED, PART(immediate, {75, 4}, .traits = IS_OPTIONAL)),
    TENSOR(UTCIMMA, U2, U4, (KIND(1), BLOCKS), MASKED),
    TENSOR(UTCQMMA, U2, U4, (KIND(3), BLOCKS), MASKED),
    TENSOR(UTCQMMA, U6, U7, (KIND(3), TWO_BLOCKS), IN_TENSOR(48, 2), PS),
    TENSOR(UTCOMMA, U2, U4, (KIND(0), TWO_BLOCKS, PART(modifier, {62, 2}, CHOICES([2] = {"4X"}, {""}))), IN_TENSOR(48, 2), PS),
    UNIFORM(LDTM,       0x1ee, U4, SM100, LANES, REPEATS, FLAG(80, "PACK16BIT"), REGISTER(R, 16, BY_DATA, .traits = IS_DEF | IS_PER_THREAD), TENSOR_AT_32),
    UNIFORM(STTM,       0x1ed, U4, SM100, LANES, REPEATS, FLAG(80, "EXPAND16BIT"), TENSOR_AT_64, REGISTER(R, 32, BY_DATA, .traits = IS_PER_THREAD)),
    UNIFORM(UTCCP,      0x1e7, U4, SM100, NAMED("T"), NAMED("S"), TWO_BLOCKS, COPY_SHAPE, UNPACKING, TENSOR_AT_24, BRACKETED("gdesc", UR, 32, 2)),
    UNIFORM(UTCSHIFT,   0x1e6, U4, SM100, TWO_BLOCKS, TAG(80, "DOWN"), TENSOR_AT_24),
    UNIFORM(UTCBAR,     0x1e9, U1, SM100, TWO_BLOCKS, FLAG(75, "MULTICAST"), SIZE(BY_DATA, 8), PART(address, .uniform_at = 24), RB, REGISTER(UR, 64, 1, .traits = IS_OPTIONAL)),
    UNIFORM(UTCATOMSWS, 0x1e3, U2, SM100, TWO_BLOCKS, NAMED("FIND_AND_SET"), FLAG(75, "ALIGN"), PD, RD, RB),
    UNIFORM(UTCATOMSWS, 0x1e3, U4, SM100, MASKS, AND_OR, RD_SIZED, USE(R, 32, BY_DATA)),
    UNIFORM(UVIRTCOUNT, 0x04c, F4, FROM(SM100), NAMED("DEALLOC"), NAMED("SMPOOL"), NUMBER(32, 32)),
    {0},
};
/* clang-format on */
