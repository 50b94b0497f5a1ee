/* The encodings of floating-point arithmetic, and of conversions. */
#include "sass/encoding.h"

static bool sass_read_flush(sass_reader *r, const sass_part *part)
{
    static const char *const ways[2][2] = {{"", "FTZ"}, {"FMZ", NULL}};
    const char *way = ways[sass_take(r, part->field)][sass_take_bit(r, 80)];
    sass_add_modifier(r, way);
    return way != NULL;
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
FIELD(RD64,      register, {16}, .file = FILE_R, .traits = IS_DEF, .count = 2);
FIELD(HALF,      suffix, {60, 1}, CHOICES({""}, {"H1"}));
FIELD(ELEMENT,   element, {60, 2});
FIELD(C_HALF,    suffix, {72, 1}, CHOICES({""}, {"H1"}));
FIELD(THIRD,     suffix, {76, 2}, CHOICES({""}, [2] = {"H0_H0"}, {"H1_H1"}));
FIELD(FTZ,       flag, {80, 1}, .name = "FTZ");
FIELD(SAT,       flag, {77, 1}, .name = "SAT");
FIELD(NTZ,       flag, {77, 1}, .name = "NTZ");
FIELD(KEEP_NAN,  flag, {81, 1}, .name = "NAN", .only = FROM(SM80));
FIELD(XORSIGN,   flag, {82, 1}, .name = "XORSIGN", .only = FROM(SM86));
FIELD(BRAIN,     flag, {85, 1}, .name = "BF16_V2", .only = FROM(SM80));
FIELD(BRAIN_SET, flag, {65, 1}, .name = "BF16_V2", .only = FROM(SM90));
FIELD(RELU,      flag, {75, 1}, .name = "RELU");
FIELD(FINITE,    flag, {77, 1}, .name = "SATFINITE");

#define ORDERS {"LT"}, {"EQ"}, {"LE"}, {"GT"}, {"NE"}, {"GE"}, {"NUM"}, {"NAN"}, \
               {"LTU"}, {"EQU"}, {"LEU"}, {"GTU"}, {"NEU"}, {"GEU"}
MODIFIER(COMPARISON,   76, 4, {"F"}, ORDERS, {"T"});
MODIFIER(COMPARISON64, 76, 4, {"MIN"}, ORDERS, {"MAX"});
MODIFIER(COMBINE16,    69, 2, {"AND"}, {"OR"}, {"XOR"});
MODIFIER(SCALE,        84, 3, [1] = {"D8"}, {"D4"}, {"D2"}, {""}, {"M2"}, {"M4"}, {"M8"});
MODIFIER(TO_INTEGER,   78, 2, {""}, {"FLOOR"}, {"CEIL"}, {"TRUNC"});
MODIFIER(NEAR_OR_ZERO, 78, 2, {""}, [3] = {"RZ"});
MODIFIER(PACK_ROUND,   79, 3, {""}, [3] = {"RZ"});
MODIFIER(FUNCTION,     74, 4, {"COS"}, {"SIN"}, {"EX2"}, {"LG2"}, {"RCP"}, {"RSQ"}, [8] = {"SQRT"}, {"TANH"});
MODIFIER(FUNCTION64,   74, 4, [6] = {"RCP64H"}, {"RSQ64H"});
MODIFIER(FUNCTION16,   72, 2, [1] = {"F16"}, {"BF16"});
MODIFIER(PAIR_TYPE,    76, 1, {"F16"}, {"BF16"});
MODIFIER(TO_BYTES,     76, 2, {"U8"}, {"S8"});
MODIFIER(PACK_CUT,     78, 2, {""}, [3] = {"TRUNC"});
MODIFIER(WORD_SIGN,    74, 1, {"U32"}, {"S32"});

#define FLOATS(single) [1] = {"F16", .bytes = 2}, {single}, {"F64", .bytes = 8}, {"BF16", .bytes = 2}
SIZER(TO_FLOAT,       BY_DATA,   75, 3, FLOATS("F32"));
SIZER(FROM_FLOAT,     BY_SOURCE, 84, 3, FLOATS("F32"));
SIZER(TO_SINGLE_OR,   BY_DATA,   75, 3, FLOATS(""));
SIZER(FROM_SINGLE_OR, BY_SOURCE, 84, 3, FLOATS(""));
SIZER(TO_UNSIGNED,    BY_DATA,   75, 2, {"U8"}, {"U16"}, {"U32"}, {"U64", .bytes = 8});
SIZER(TO_SIGNED,      BY_DATA,   75, 2, {"S8"}, {"S16"}, {""}, {"S64", .bytes = 8});
SIZER(FROM_UNSIGNED,  BY_SOURCE, 84, 2, {"U8", .bytes = 1}, {"U16", .bytes = 2}, {"U32"}, {"U64", .bytes = 8});
SIZER(FROM_SIGNED,    BY_SOURCE, 84, 2, {"S8", .bytes = 1}, {"S16", .bytes = 2}, {""}, {"S64", .bytes = 8});

/* Each conversion has a second code for when either side has 64 bits. */
#define CONVERSION(id, code, wide_code, ...) \
    ROW(id, code, ANY_B & ~F4, ALL, __VA_ARGS__), ROW(id, wide_code, ANY_B & ~F4, ALL, __VA_ARGS__)
#define MMA_SOURCE(where) SOURCE(where, 1, F16, MARKS)

/* A product may flush its subnormals in either of two ways. */
#define FMZ PART(flush, {76, 1})

const sass_row sass_float_rows[] = {
    ROW(FADD,   0x021, ANY_C, ALL, FTZ, ROUNDING, SAT, RD, A32, LAST32),
    ROW(FMUL,   0x020, ANY_B, ALL, FMZ, SCALE, ROUNDING, SAT, RD, A32, B32),
    ROW(FFMA,   0x023, ANY_BC, ALL, FMZ, ROUNDING, SAT, RD, A32, B32, C32),
    ROW(FSEL,   0x008, ANY_B, ALL, FTZ, RD, A32, B32, PS),
    ROW(FMNMX,  0x009, ANY_B, ALL, FTZ, KEEP_NAN, XORSIGN, RD, A32, B32, PS),
    ROW(FSET,   0x00a, ANY_B, ALL, NAMED("BF"), COMPARISON, FTZ, COMBINE, RD, A32, B32, PS),
    ROW(FSETP,  0x00b, ANY_B, ALL, COMPARISON, FTZ, COMBINE, PD, PD2, A32, B32, PS),
    ROW(FCHK,   0x102, ANY_B, ALL, PD, A32, B32),
    ROW(MUFU,   0x108, ANY_B, ALL, FUNCTION, RD, B32),
    ROW(MUFU,   0x108, ANY_B, ALL, FUNCTION64, RD, SOURCE(B, 1, F64, MARKS)),
    ROW(MUFU,   0x108, ANY_B & ~F4, ALL, FUNCTION, FUNCTION16, RD, B32, HALF),

    ROW(DADD,   0x029, ANY_C, ALL, ROUNDING, RD64, A64, C64),
    ROW(DMUL,   0x028, ANY_B, ALL, ROUNDING, RD64, A64, B64),
    ROW(DFMA,   0x02b, ANY_BC, ALL, ROUNDING, RD64, A64, B64, C64),
    ROW(DSETP,  0x02a, ANY_C, ALL, COMPARISON64, COMBINE, PD, PD2, A64, LAST64, PS),

    ROW(HADD2,  0x030, ANY_C, ALL, BRAIN, FTZ, SAT, RD, A16, LAST16),
    ROW(HADD2,  0x030, ANY_C & ~F2, ALL, TAG(78, "F32"), FTZ, SAT, RD, SOURCE(A, 1, F16, HAS_MINUS | HAS_HALVES), LAST16),
    ROW(HMUL2,  0x032, ANY_B, ALL, BRAIN, FMZ, SAT, RD, A16, B16),
    ROW(HFMA2,  0x031, ANY_BC, ALL, BRAIN, FMZ, SAT, RD, A16, B16, C16),
    ROW(HFMA2,  0x031, ANY_BC, FROM(SM80), BRAIN, FMZ, TAG(79, "RELU"), RD, A16, B16, C16, PS_IF_ANY),
    ROW(HFMA2,  0x035, ANY_BC, FROM(SM80) & BEFORE(SM100), NAMED("MMA"), BRAIN, FMZ, SAT, RD, MMA_SOURCE(A), MMA_SOURCE(B), MMA_SOURCE(C)),
    ROW(HFMA2,  0x035, ANY_BC, FROM(SM80) & BEFORE(SM100), NAMED("MMA"), BRAIN, FMZ, TAG(79, "RELU"), RD, MMA_SOURCE(A), MMA_SOURCE(B), MMA_SOURCE(C), PS_IF_ANY),
    ROW(HMNMX2, 0x040, ANY_B, FROM(SM80), BRAIN, FTZ, KEEP_NAN, XORSIGN, RD, A16, B16, PS),
    ROW(VHMNMX, 0x047, ANY_B, SM90 | SM100, BRAIN, FTZ, KEEP_NAN, XORSIGN, RD, A16, B16, MMA_SOURCE(C), THIRD, PS),
    ROW(HSET2,  0x033, ANY_C, ALL, BRAIN_SET, FLAG(71, "BF"), COMPARISON, FTZ, COMBINE16, RD, A16, LAST16, PS),
    ROW(HSETP2, 0x034, ANY_C, ALL, BRAIN_SET, COMPARISON, FLAG(71, "H_AND"), FTZ, COMBINE16, PD, PD2, A16, LAST16, PS),

    CONVERSION(F2F,  0x104, 0x110, FTZ, TO_FLOAT, FROM_FLOAT, ROUNDING, RD_SIZED, B_SIZED, ELEMENT),
    CONVERSION(F2I,  0x105, 0x111, WHEN(72, 1, 0), FTZ, TO_UNSIGNED, FROM_SINGLE_OR, TO_INTEGER, NTZ, RD_SIZED, B_SIZED, ELEMENT),
    CONVERSION(F2I,  0x105, 0x111, WHEN(72, 1, 1), FTZ, TO_SIGNED, FROM_SINGLE_OR, TO_INTEGER, NTZ, RD_SIZED, B_SIZED, ELEMENT),
    CONVERSION(I2F,  0x106, 0x112, WHEN(74, 1, 0), TO_SINGLE_OR, FROM_UNSIGNED, ROUNDING, RD_SIZED, B_INTEGER, ELEMENT),
    CONVERSION(I2F,  0x106, 0x112, WHEN(74, 1, 1), TO_SINGLE_OR, FROM_SIGNED, ROUNDING, RD_SIZED, B_INTEGER, ELEMENT),
    ROW(FRND,   0x107, ANY_B & ~F4, ALL, WHEN(75, 3, 2), WHEN(84, 3, 2), FTZ, TO_INTEGER, RD, B32),
    ROW(FRND,   0x107, ANY_B & ~F4, ALL, WHEN(75, 3, 1), WHEN(84, 3, 1), NAMED("F16"), FTZ, TO_INTEGER, RD, B32, HALF),
    ROW(FRND,   0x107, ANY_B & ~F4, ALL, WHEN(75, 3, 4), WHEN(84, 3, 4), NAMED("BF16"), FTZ, TO_INTEGER, RD, B32, HALF),
    ROW(FRND,   0x113, ANY_B, ALL, WHEN(75, 3, 3), WHEN(84, 3, 3), NAMED("F64"), TO_INTEGER, RD64, B64),
    ROW(I2FP,   0x045, ANY_B & ~F4, FROM(SM86), WHEN(75, 3, 2), WHEN(84, 2, 2), NAMED("F32"), WORD_SIGN, NEAR_OR_ZERO, RD, B_BITS),
    ROW(F2IP,   0x043, ANY_BC, FROM(SM86), TO_BYTES, NAMED("F32"), PACK_CUT, FLAG(74, "NTZ"), RELU, RD, RA, B_PLAIN, SOURCE(C, 1, F32, 0), C_HALF),
    ROW(F2FP,   0x03e, ANY_B, FROM(SM80), FINITE, RELU, PAIR_TYPE, NAMED("F32"), NAMED("PACK_AB"), PACK_ROUND, RD, RA, B_PLAIN, IGNORED(64, 8)),
    ROW(F2FP,   0x03e, ANY_B, FROM(SM89), WHEN(86, 5, 9), WHEN(76, 1, 1), WHEN(78, 1, 1), FINITE, RELU, NAMED("TF32"), NAMED("F32"), NAMED("PACK_B"), PACK_ROUND, RD, IGNORED(24, 8), B_PLAIN, IGNORED(64, 8)),
    {0},
};
/* clang-format on */
