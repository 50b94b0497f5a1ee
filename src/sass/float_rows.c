/* The encodings of floating-point arithmetic, and of conversions. */
#include "sass/encoding.h"

/* A source of FFMA2 and its kin is a pair of floats, or one for both; the part says where it says
 * which. */
static bool sass_read_pair(sass_reader *r, const sass_part *part)
{
    static const char *const ways[] = {"F32x2.HI_LO", "F32x2.LO_HI", "F32", NULL};
    enum { SINGLE = 2 };
    uint64_t way = sass_take_value(r, part);
    sass_part source = *part;
    source.count = way == SINGLE ? 1 : 2;
    if (!ways[way] || !sass_read_source(r, &source))
        return false;
    sass_operand *o = sass_last_operand(r);
    if (o->kind == OPERAND_IMMEDIATE)
        return way == 0;
    o->suffix = ways[way];
    o->is_part = true;
    return true;
}

static bool sass_read_narrow(sass_reader *r, const sass_part *part)
{
    (void)part;
    return MAX(*sass_size_of(r, BY_DATA), *sass_size_of(r, BY_SOURCE)) <= sizeof(uint32_t);
}

/* clang-format off */
enum { MARKS = HAS_MINUS | HAS_BARS };
FIELD(A32,       source, .place = PLACE_A,    .traits = MARKS, .format = FORMAT_F32);
FIELD(B32,       source, .place = PLACE_B,    .traits = MARKS, .format = FORMAT_F32);
FIELD(C32,       source, .place = PLACE_C,    .traits = MARKS, .format = FORMAT_F32);
FIELD(LAST32,    source, .place = PLACE_LAST, .traits = MARKS, .format = FORMAT_F32);
FIELD(A64,       source, .place = PLACE_A,    .traits = MARKS, .format = FORMAT_F64, .count = 2);
FIELD(B64,       source, .place = PLACE_B,    .traits = MARKS, .format = FORMAT_F64, .count = 2);
FIELD(C64,       source, .place = PLACE_C,    .traits = MARKS, .format = FORMAT_F64, .count = 2);
FIELD(LAST64,    source, .place = PLACE_LAST, .traits = MARKS, .format = FORMAT_F64, .count = 2);
FIELD(A16,       source, .place = PLACE_A,    .traits = MARKS | HAS_HALVES, .format = FORMAT_F16);
FIELD(B16,       source, .place = PLACE_B,    .traits = MARKS | HAS_HALVES, .format = FORMAT_F16);
FIELD(C16,       source, .place = PLACE_C,    .traits = MARKS | HAS_HALVES, .format = FORMAT_F16);
FIELD(LAST16,    source, .place = PLACE_LAST, .traits = MARKS | HAS_HALVES, .format = FORMAT_F16);
FIELD(B_PLAIN,   source, .place = PLACE_B, .format = FORMAT_F32);
FIELD(B_SIZED,   source, .place = PLACE_B, .traits = MARKS, .count = BY_SOURCE);
FIELD(B_INTEGER, source, .place = PLACE_B, .count = BY_SOURCE);
FIELD(ELEMENT,   element, {60, 2});
FIELD(C_HALF,    suffix, {72, 1}, CHOICES({""}, {"H1"}));
FIELD(THIRD,     suffix, {76, 2}, CHOICES({""}, [2] = {"H0_H0"}, {"H1_H1"}));
FIELD(FTZ,       flag, {80, 1}, .name = "FTZ");
FIELD(SAT,       flag, {77, 1}, .name = "SAT");
FIELD(NTZ,       flag, {77, 1}, .name = "NTZ");
FIELD(KEEP_NAN,  flag, {81, 1}, .name = "NAN", .only = FROM(SM80));
FIELD(XORSIGN,   flag, {82, 1}, .name = "XORSIGN", .only = FROM(SM86));
FIELD(BRAIN,     flag, {85, 1}, .name = "BF16_V2", .only = FROM(SM80));
FIELD(BRAIN90,   flag, {85, 1}, .name = "BF16_V2", .only = FROM(SM90));
FIELD(BRAIN_SET, flag, {65, 1}, .name = "BF16_V2", .only = FROM(SM90));
FIELD(RELU,      flag, {75, 1}, .name = "RELU");
FIELD(FINITE,    flag, {77, 1}, .name = "SATFINITE");
FIELD(FINITE100, flag, {77, 1}, .name = "SATFINITE", .only = FROM(SM100));

#define FLOAT_TYPE(type, size) {#type, .bytes = (size), .format = FORMAT_##type}
#define ORDERS {"LT"}, {"EQ"}, {"LE"}, {"GT"}, {"NE"}, {"GE"}, {"NUM"}, {"NAN"}, \
               {"LTU"}, {"EQU"}, {"LEU"}, {"GTU"}, {"NEU"}, {"GEU"}
MODIFIER(COMPARISON,   76, 4, {"F"}, ORDERS, {"T"});
MODIFIER(COMPARISON64, 76, 4, {"MIN"}, ORDERS, {"MAX"});
MODIFIER(COMBINE16,    69, 2, {"AND"}, {"OR"}, {"XOR"});
SPLIT_MODIFIER(FMZ,    76, 1, 80, 1, {""}, {"FMZ"}, {"FTZ"});
SPLIT_MODIFIER(FMZ16,  76, 1, 80, 1, {""}, {"FMZ"}, {"FTZ"}, {"OOB", .only = FROM(SM90)});
MODIFIER(MIXED,        81, 2, [1] = {""}, [3] = {"BF16"});
MODIFIER(SCALE,        84, 3, [1] = {"D8"}, {"D4"}, {"D2"}, {""}, {"M2"}, {"M4"}, {"M8"});
MODIFIER(TO_INTEGER,   78, 2, {""}, {"FLOOR"}, {"CEIL"}, {"TRUNC"});
MODIFIER(NEAR_OR_ZERO, 78, 2, {""}, [3] = {"RZ"});
MODIFIER(FUNCTION,     74, 4, {"COS"}, {"SIN"}, {"EX2"}, {"LG2"}, {"RCP"}, {"RSQ"}, [8] = {"SQRT"}, {"TANH"});
MODIFIER(FUNCTION64,   74, 4, [6] = {"RCP64H"}, {"RSQ64H"});
FIELD(FUNCTION75,      modifier, {73, 1}, .only = BEFORE(SM90), .count = BY_SOURCE, CHOICES([1] = FLOAT_TYPE(F16, 2)));
FIELD(FUNCTION90,      modifier, {72, 2}, .only = FROM(SM90), .count = BY_SOURCE, CHOICES([1] = FLOAT_TYPE(F16, 2), FLOAT_TYPE(BF16, 2)));
#define SIGNS1(x) {x "PP"}, {x "PN"}, {x "NP"}, {x "ZP"}
#define SIGNS2(x) SIGNS1(x "PP"), SIGNS1(x "PN"), SIGNS1(x "NP"), SIGNS1(x "ZP")
#define SIGNS3(x) SIGNS2(x "PP"), SIGNS2(x "PN"), SIGNS2(x "NP"), SIGNS2(x "ZP")
FIELD(QUAD_SIGNS,         other, {32, 8}, CHOICES(SIGNS3("PP"), SIGNS3("PN"), SIGNS3("NP"), SIGNS3("ZP")));
MODIFIER(PACK_ROUND,      79, 3, {""}, [2] = {"RP", .only = FROM(SM100)}, {"RZ"});
FIELD(PAIR_TYPE80,        flag, {76, 1}, .name = "BF16", .only = BEFORE(SM89));
FIELD(PAIR_TYPE89,        modifier, {76, 1}, .only = FROM(SM89), CHOICES({"F16", "F32"}, {"BF16", "F32"}));
SPLIT_MODIFIER(TO_TINY,   76, 1, 85, 3, [3] = {"E2M1", .only = FROM(SM100)}, [6] = {"E2M3", .only = FROM(SM100)},
    {"E3M2", .only = FROM(SM100)}, {"E5M2"}, {"E4M3"}, [12] = {"E8", .only = FROM(SM100)});
SPLIT_MODIFIER(FROM_TINY, 73, 2, 82, 2, [2] = {"E5M2"}, {"E4M3"}, [6] = {"E2M3", .only = FROM(SM100)},
    {"E3M2", .only = FROM(SM100)});
SPLIT_MODIFIER(FROM_PAIR, 73, 1, 83, 1, [1] = {"F16"}, [3] = {"BF16", .only = FROM(SM100)});
FIELD(NIBBLES,            suffix, {72, 1}, {88, 1}, CHOICES({""}, {"B1"}, {"B2"}, {"B3"}));
MODIFIER(TO_BYTES,        76, 2, {"U8"}, {"S8"});
MODIFIER(PACK_CUT,        78, 2, {""}, [3] = {"TRUNC"});

#define SIGNED(word, size) {word, .bytes = (size), .format = FORMAT_SIGNED}
#define FLOATS(single) [1] = FLOAT_TYPE(F16, 2), {single, .format = FORMAT_F32}, FLOAT_TYPE(F64, 8), FLOAT_TYPE(BF16, 2)
SIZER(TO_FLOAT,       BY_DATA,   75, 3, FLOATS("F32"));
SIZER(FROM_FLOAT,     BY_SOURCE, 84, 3, FLOATS("F32"));
SIZER(TO_SINGLE_OR,   BY_DATA,   75, 3, FLOATS(""));
SIZER(FROM_SINGLE_OR, BY_SOURCE, 84, 3, FLOATS(""));
SIZER(TO_UNSIGNED,    BY_DATA,   75, 2, {"U8"}, {"U16"}, {"U32"}, {"U64", .bytes = 8});
SIZER(TO_SIGNED,      BY_DATA,   75, 2, {"S8"}, {"S16"}, {""}, {"S64", .bytes = 8});
SIZER(FROM_UNSIGNED,  BY_SOURCE, 84, 2, {"U8", .bytes = 1}, {"U16", .bytes = 2}, {"U32"}, {"U64", .bytes = 8});
SIZER(FROM_SIGNED,    BY_SOURCE, 84, 2, SIGNED("S8", 1), SIGNED("S16", 2), SIGNED("", 4), SIGNED("S64", 8));
SIZER(FROM_WORD,      BY_SOURCE, 74, 1, {"U32"}, SIGNED("S32", 4));

/* Each conversion has a code of its own for when either side has 64 bits. */
#define CONVERSION(id, code, uniform_code, wide_code, ...)                                     \
    LATE_TWINS(id, code, uniform_code, ANY_B, ALL, __VA_ARGS__, PART(narrow, {0})), \
    ROW(id, wide_code, ANY_B, ALL, __VA_ARGS__)
#define ROUNDED(type) LATE_TWINS(FRND, 0x107, 0x05d, ANY_B, ALL, WHEN(75, 3, type), WHEN(84, 3, type), FTZ, FROM_SINGLE_OR, TO_INTEGER, RD, B_SIZED, ELEMENT)
#define MMA_SOURCE(where) SOURCE(where, 1, F16, MARKS)

#define PAIR(where, at) PART(pair, {at, 2}, .place = PLACE_##where, .traits = MARKS, .format = FORMAT_F32)
#define WIDENED(bit) PART(suffix, {bit, 1}, CHOICES({""}, {"H1"}))
#define PAIR_TYPE PAIR_TYPE80, PAIR_TYPE89
#define RANDOM WHEN(79, 3, 4), NAMED("RS")
#define ONLY_B IGNORED(24, 8), B_PLAIN
#define PACKING(bit78, bits89) WHEN(78, 1, bit78), WHEN(89, 2, bits89)

const sass_row sass_float_rows[] = {
    ROW(FADD,         0x021, ANY_C, ALL, FTZ, ROUNDING, SAT, RD, A32, LAST32),
    LATE_TWINS(FMUL,  0x020, 0x056, ANY_B, ALL, FMZ, SCALE, ROUNDING, SAT, RD, A32, B32),
    LATE_TWINS(FFMA,  0x023, 0x055, ANY_BC, ALL, FMZ, ROUNDING, SAT, RD, A32, B32, C32),
    LATE_TWINS(FSEL,  0x008, 0x051, ANY_B, ALL, FTZ, RD, A32, B32, PS),
    LATE_TWINS(FMNMX, 0x009, 0x050, ANY_B, ALL, FTZ, KEEP_NAN, XORSIGN, RD, A32, B32, PS),
    LATE_TWINS(FSET,  0x00a, 0x052, ANY_B, ALL, NAMED("BF"), COMPARISON, FTZ, COMBINE, RD, A32, B32, PS),
    LATE_TWINS(FSETP, 0x00b, 0x053, ANY_B, ALL, COMPARISON, FTZ, COMBINE, PD, PD2, A32, B32, PS),
    UNIFORM(UFADD,    0x054, U1 | U2, SM120, FTZ, ROUNDING, SAT, RD, A32, C32),
    ROW(FMNMX3,       0x076, ANY_B, SM100, FTZ, KEEP_NAN, RD, A32, B32, C32, PS),
    ROW(FADD2,        0x04b, ANY_C, SM100, FTZ, ROUNDING, RD64, PAIR(A, 81), PAIR(LAST, 84)),
    ROW(FMUL2,        0x04a, ANY_B, SM100, FMZ, ROUNDING, RD64, PAIR(A, 81), PAIR(B, 87)),
    ROW(FFMA2,        0x049, ANY_BC, SM100, FMZ, ROUNDING, RD64, PAIR(A, 81), PAIR(B, 87), PAIR(C, 84)),
    ROW(FHADD,        0x021, F1, FROM(SM100), MIXED, ROUNDING, SAT, RD, A32, WIDENED(83), LAST32),
    ROW(FHFMA,        0x023, F1, FROM(SM100), MIXED, ROUNDING, SAT, RD, A32, WIDENED(83), B32, WIDENED(84), C32),
    ROW(FSWZADD,      0x022, F4, BEFORE(SM100), FTZ, ROUNDING, FLAG(77, "NDV"), RD, RA, RC, QUAD_SIGNS),
    ROW(FCHK,         0x102, ANY_B, ALL, PD, A32, B32),
    ROW(MUFU,         0x108, ANY_B, ALL, FUNCTION, RD, B32),
    ROW(MUFU,         0x108, ANY_B, ALL, FUNCTION64, RD, SOURCE(B, 1, F64, MARKS)),
    ROW(MUFU,         0x108, ANY_B, ALL, FUNCTION, FUNCTION75, FUNCTION90, RD, B_SIZED, ELEMENT),

    ROW(DADD,  0x029, ANY_C, ALL, ROUNDING, RD64, A64, C64),
    ROW(DMUL,  0x028, ANY_B, ALL, ROUNDING, RD64, A64, B64),
    ROW(DFMA,  0x02b, ANY_BC, ALL, ROUNDING, RD64, A64, B64, C64),
    ROW(DSETP, 0x02a, ANY_C, ALL, COMPARISON64, COMBINE, PD, PD2, A64, LAST64, PS),

    ROW(HADD2,  0x030, ANY_C, ALL, BRAIN90, FTZ, SAT, RD, A16, LAST16),
    ROW(HADD2,  0x030, ANY_C & ~F2, FROM(SM86), TAG(78, "F32"), FTZ, SAT, RD, SOURCE(A, 1, F16, HAS_MINUS | HAS_HALVES), LAST16),
    ROW(HADD2,  0x030, ANY_C & ~F2, BEFORE(SM86), TAG(78, "F32"), FTZ, SAT, RD, A16, LAST16),
    ROW(HMUL2,  0x032, ANY_B, ALL, BRAIN90, FMZ, SAT, RD, A16, B16),
    ROW(HFMA2,  0x031, ANY_BC, ALL, BRAIN, FMZ16, SAT, RD, A16, B16, C16),
    ROW(HFMA2,  0x031, ANY_BC & ~(F4 | F5), FROM(SM80), WHEN(86, 1, 1), BRAIN, FMZ16, SAT, RD, A16, SOURCE(B, 1, F16, MARKS), SUFFIX("H0_NH1"), C16),
    ROW(HFMA2,  0x031, ANY_BC, FROM(SM80), BRAIN, FMZ16, TAG(79, "RELU"), RD, A16, B16, C16, PS_IF_ANY),
    ROW(HFMA2,  0x035, ANY_BC, AMPERE | SM90, NAMED("MMA"), BRAIN90, FMZ, SAT, RD, MMA_SOURCE(A), MMA_SOURCE(B), MMA_SOURCE(C)),
    ROW(HFMA2,  0x035, ANY_BC, AMPERE | SM90, NAMED("MMA"), BRAIN90, FMZ, TAG(79, "RELU"), RD, MMA_SOURCE(A), MMA_SOURCE(B), MMA_SOURCE(C), PS_IF_ANY),
    ROW(HMNMX2, 0x040, ANY_B, FROM(SM80), BRAIN, FTZ, KEEP_NAN, XORSIGN, RD, A16, B16, PS),
    ROW(VHMNMX, 0x047, ANY_B, SM90 | SM100, BRAIN, FTZ, KEEP_NAN, XORSIGN, RD, A16, B16, MMA_SOURCE(C), THIRD, PS),
    ROW(HSET2,  0x033, ANY_C, ALL, BRAIN_SET, FLAG(71, "BF"), COMPARISON, FTZ, COMBINE16, RD, A16, LAST16, PS),
    ROW(HSETP2, 0x034, ANY_C, ALL, BRAIN_SET, COMPARISON, FLAG(71, "H_AND"), FTZ, COMBINE16, PD, PD2, A16, LAST16, PS),

    CONVERSION(F2F, 0x104, 0x05b, 0x110, FTZ, TO_FLOAT, FROM_FLOAT, ROUNDING, RD_SIZED, B_SIZED, ELEMENT),
    CONVERSION(F2I, 0x105, 0x05c, 0x111, WHEN(72, 1, 0), FTZ, TO_UNSIGNED, FROM_SINGLE_OR, TO_INTEGER, NTZ, RD_SIZED, B_SIZED, ELEMENT),
    CONVERSION(F2I, 0x105, 0x05c, 0x111, WHEN(72, 1, 1), FTZ, TO_SIGNED, FROM_SINGLE_OR, TO_INTEGER, NTZ, RD_SIZED, B_SIZED, ELEMENT),
    CONVERSION(I2F, 0x106, 0x05a, 0x112, WHEN(74, 1, 0), TO_SINGLE_OR, FROM_UNSIGNED, ROUNDING, RD_SIZED, B_INTEGER, ELEMENT),
    CONVERSION(I2F, 0x106, 0x05a, 0x112, WHEN(74, 1, 1), TO_SINGLE_OR, FROM_SIGNED, ROUNDING, RD_SIZED, B_INTEGER, ELEMENT),
    ROUNDED(1), ROUNDED(2), ROUNDED(4),
    ROW(FRND,        0x113, ANY_B, ALL, WHEN(75, 3, 3), WHEN(84, 3, 3), NAMED("F64"), TO_INTEGER, RD64, B64),
    LATE_TWINS(I2FP, 0x045, 0x05e, ANY_B, FROM(SM86), WHEN(75, 3, 2), WHEN(84, 2, 2), NAMED("F32"), FROM_WORD, NEAR_OR_ZERO, RD, B_INTEGER),
    ROW(F2IP,        0x043, ANY_BC, FROM(SM86), TO_BYTES, NAMED("F32"), PACK_CUT, FLAG(74, "NTZ"), RELU, RD, RA, B_PLAIN, SOURCE(C, 1, F32, 0), C_HALF),
    ROW(F2FP,        0x03e, ANY_B, FROM(SM80), PACKING(0, 0), FINITE, RELU, PAIR_TYPE, NAMED("PACK_AB"), PACK_ROUND, RD, RA, B_PLAIN, IGNORED(64, 8)),
    ROW(F2FP,        0x03e, ANY_B, SM100, PACKING(0, 0), FINITE, RELU, PAIR_TYPE, NAMED("PACK_AB"), RANDOM, RD, RA, B_PLAIN, RC),
    ROW(F2FP,        0x03e, ANY_B, FROM(SM80), PACKING(1, 0), FINITE, RELU, PAIR_TYPE, NAMED("MERGE_C"), PACK_ROUND, RD, ONLY_B, RC, C_HALF),
    ROW(F2FP,        0x03e, ANY_B, FROM(SM89), PACKING(1, 1), WHEN(76, 1, 1), WHEN(86, 1, 1), FINITE100, RELU, NAMED("TF32"), NAMED("F32"), NAMED("PACK_B"), PACK_ROUND, RD, ONLY_B, IGNORED(64, 8)),
    ROW(F2FP,        0x03e, ANY_B, FROM(SM89), PACKING(1, 2), FINITE, RELU, TO_TINY, NAMED("F32"), NAMED("PACK_AB_MERGE_C"), PACK_ROUND, RD, RA, B_PLAIN, RC, C_HALF),
    ROW(F2FP,        0x03e, ANY_B, SM100, PACKING(1, 2), FINITE, RELU, TO_TINY, NAMED("F32"), NAMED("PACK_AB_MERGE_C"), RANDOM, RD, RA, B_PLAIN, RC),
    ROW(F2FP,        0x03e, ANY_B, FROM(SM89), PACKING(0, 2), FINITE, RELU, TO_TINY, FROM_PAIR, NAMED("UNPACK_B_MERGE_C"), PACK_ROUND, RD, ONLY_B, RC, C_HALF),
    ROW(F2FP,        0x03e, ANY_B, FROM(SM89), PACKING(0, 1), RELU, NAMED("F16"), FROM_TINY, NAMED("UNPACK_B"), RD, ONLY_B, WIDENED(88), IGNORED(64, 8)),
    ROW(F2FP,        0x03e, ANY_B, FROM(SM100), PACKING(0, 1), WHEN(73, 2, 3), TAG(76, "BF16"), TAG(83, "E8"), NAMED("UNPACK_B"), RD, ONLY_B, WIDENED(88), IGNORED(64, 8)),
    ROW(F2FP,        0x03e, ANY_B, FROM(SM100), PACKING(0, 1), WHEN(73, 2, 1), WHEN(82, 1, 1), RELU, NAMED("F16"), NAMED("E2M1"), NAMED("UNPACK_B"), RD, ONLY_B, NIBBLES, IGNORED(64, 8)),
    {0},
};
/* clang-format on */
