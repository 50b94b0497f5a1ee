/* The encodings of moves, and of arithmetic on integers, bits and predicates. */
#include "sass/encoding.h"

/* clang-format off */
FIELD(A_SUMMAND, source, .place = PLACE_A, .traits = HAS_MINUS);
FIELD(B_SUMMAND, source, .place = PLACE_B, .traits = HAS_MINUS, .format = FORMAT_SIGNED);
FIELD(C_SUMMAND, source, .place = PLACE_C, .traits = HAS_MINUS, .format = FORMAT_SIGNED);
FIELD(B_NEGATED, source, .place = PLACE_B, .traits = HAS_MINUS);
FIELD(B_SIGNED,  source, .place = PLACE_B, .format = FORMAT_SIGNED);
FIELD(PS2,       register, {77}, .file = FILE_P, .minus_bit = 80);
FIELD(PS3,       register, {68}, .file = FILE_P, .minus_bit = 71);
FIELD(UPS3,      register, {68}, .file = FILE_UP, .minus_bit = 71);
FIELD(NO_PS2,    ignored, {77, 4});
FIELD(NO_PS3_75, condition, {68, 4}, .value = 7, .only = SM75);
FIELD(NO_PS3_80, ignored, {68, 4});
#define NO_PS3 NO_PS3_75, NO_PS3_80
FIELD(ALL_LANES,   condition, {72, 4}, .value = 15);
FIELD(SHIFT,       immediate, {75, 5});
FIELD(TRUTH,       immediate, {72, 8});
FIELD(TRUTH2,      immediate, {16, 8});
FIELD(SPLIT_TRUTH, immediate, {64, 3}, {72, 5});
FIELD(MASK,        immediate, {32, 8});
FIELD(MASK_IF_ANY, immediate, {32, 8}, .traits = IS_OPTIONAL, .value = 0xff);
FIELD(WRAP,        flag, {75, 1}, .name = "W");
FIELD(HIGH,        flag, {80, 1}, .name = "HI");
FIELD(RELU,        flag, {76, 1}, .name = "RELU");
FIELD(FROM_BYTE,   suffix, {76, 2}, CHOICES({""}, {"B1"}, {"B2"}, {"B3"}));

MODIFIER(SIGN,       73, 1, {"U32"}, {""});
MODIFIER(BYTE_SIGN,  73, 1, {"U8"}, {""});
MODIFIER(LANES,      72, 2, {"U32"}, {""}, {"U16x2"}, {"S16x2"});
MODIFIER(COMPARISON, 76, 3, {"F"}, {"LT"}, {"EQ"}, {"LE"}, {"GT"}, {"NE"}, {"GE"}, {"T"});
MODIFIER(DIRECTION,  76, 1, {"L"}, {"R"});
MODIFIER(SHIFTED,    73, 2, {"S64"}, {"U64"}, {"S32"}, {"U32"});
MODIFIER(PERMUTE,    72, 3, {""}, {"F4E"}, {"B4E"}, {"RC8"}, {"ECL"}, {"ECR"}, {"RC16"});
MODIFIER(TO_BYTE,    76, 2, {""}, {"B1"}, {"B2"}, {"B3"});
MODIFIER(DOT_HALF,   77, 1, {"2A", "LO"}, {"2A", "HI"});
MODIFIER(DOT_A8,     73, 1, {"U8"}, {"S8"});
MODIFIER(DOT_A16,    73, 1, {"U16"}, {"S16"});
MODIFIER(DOT_B8,     74, 1, {"U8"}, {"S8"});
MODIFIER(NARROWED,   76, 2, {"U8"}, {"S8"}, {"U16"}, {"S16"});
MODIFIER(PACKED,     76, 3, {"U8"}, {"S8"}, {"U16"}, {"S16"});
MODIFIER(TIGHT,      76, 3, [4] = {"U2"}, {"S2"}, {"U4"}, {"S4"});
MODIFIER(LATE_LANES, 72, 3, {"U32"}, {"S32"}, {"U16x2"}, {"S16x2"}, {"U8x4"}, {"S8x4"});
MODIFIER(SUM_LANES,  73, 3, {"32"}, {"16x2"}, {"S32"}, {"S16x2"}, {"U8x4"}, {"S8x4"});
MODIFIER(SIGN64,     73, 1, {"U64"}, {"S64"});
SIZER(ORDERED,       BY_DATA, 73, 2, {"U32"}, {""}, {"U64", .bytes = 8}, {"S64", .bytes = 8});
SIZER(SUM_WIDTH,     BY_DATA, 73, 1, {""}, {"64", .bytes = 8});
FIELD(ALWAYS_SAT,    flag, .name = "SAT", .only = BEFORE(SM90));
FIELD(CLAMP,         modifier, {74, 2}, .only = FROM(SM90), CHOICES({""}, {"SAT"}, {"SATRELU"}));
FIELD(FILL,          modifier, {86, 2}, .only = FROM(SM100), CHOICES({""}, {"FILL"}, {"BROADCAST"}));
FIELD(TIGHT_SHIFT,   suffix, {72, 2}, CHOICES([2] = {"24"}, {"28"}));
FIELD(LITERAL64,     immediate, {24, 64});
FIELD(LITERAL33,     immediate, {32, 33}, .format = FORMAT_SIGNED);
FIELD(RA64,          register, {24}, .file = FILE_R, .count = 2);
FIELD(LAST64,        source, .place = PLACE_LAST, .count = 2, .format = FORMAT_SIGNED);
MODIFIER(PRODUCT,    77, 1, {"LO"}, {"HI"});
/* clang-format on */

/* Two predicates, such as carries. Before sm_100 a PT is not printed, so a lone second one would
 * pass for the first. */
static bool sass_read_result_pair(sass_reader *r, const sass_part *part)
{
    (void)part;
    if (r->family >= SM100)
        return sass_read_register(r, PD) && sass_read_register(r, PD2);
    unsigned before = r->out->operand_count;
    sass_read_register(r, PD_IF_ANY);
    if (r->out->operand_count == before)
        return sass_read_condition(r, NO_PD2);
    return sass_read_register(r, PD2_IF_ANY);
}

/* A move with a mask reaches only some lanes of each four, so it is no plain copy. */
static bool sass_read_some_lanes(sass_reader *r, const sass_part *part)
{
    (void)part;
    sass_last_operand(r)->is_part = true;
    return true;
}

/* clang-format off */
FIELD(PD_PAIR,    result_pair, {0});
FIELD(SOME_LANES, some_lanes, {0});

#define CARRY_IN TAG(74, "X")
#define SUMMAND64(where) SOURCE(where, 2, SIGNED, HAS_MINUS)
#define SIZED_SUMMAND(where) SOURCE(where, BY_DATA, SIGNED, HAS_MINUS)
#define SIGN_OF(source) source, SUFFIX("SIGN")

const sass_row sass_integer_rows[] = {
    ROW(MOV,      0x002, ANY_B, ALL, RD, B_BITS, ALL_LANES),
    ROW(MOV,      0x002, U6, FROM(SM100), TAG(88, "SPILL"), RD, B_BITS, ALL_LANES),
    ROW(MOV,      0x002, F1, BEFORE(SM90), REGISTER(R, 16, 1, .traits = IS_UPDATED), RB, SOME_LANES, NUMBER(72, 4)),
    ROW(MOV,      0x002, F1 | U6, SM120, TAG(80, "64"), RD64, LAST64, ALL_LANES),
    ROW(MOV,      0x002, F2, SM120, NAMED("64"), RD64, LITERAL64),
    UNIFORM(UMOV, 0x082, F4 | U6, ALL, RD, B_BITS),
    UNIFORM(UMOV, 0x082, U6, SM120, TAG(80, "64"), RD64, LAST64),
    UNIFORM(UMOV, 0x082, U2, SM120, NAMED("64"), RD64, LITERAL64),
    TWINS(SEL,    0x007, 0x087, ANY_B, ALL, RD, RA, B_BITS, PS),
    TWINS(SEL,    0x007, 0x087, F2, SM120, NAMED("64"), RD64, RA64, LITERAL33, PS),
    ROW(SEL,      0x007, F3, SM120, NAMED("64"), RD64, RA64, USE(R, 32, 2), PS),
    ROW(SEL,      0x007, U7, SM120, NAMED("64"), RD64, RA64, LAST64, PS),
    UNIFORM(USEL, 0x087, U6, SM120, NAMED("64"), RD64, RA64, LAST64, PS),
    TWINS(PRMT,   0x016, 0x096, ANY_B, ALL, RD, RA, B_BITS, C_BITS),
    ROW(PRMT,     0x016, ANY_BC, ALL, PERMUTE, RD, RA, B_BITS, C_BITS),
    ROW(R2UR,     0x1c2, F1, BEFORE(SM90), PD_IF_ANY, DEF(UR, 16, 1), RA),
    ROW(R2UR,     0x1c2, F1, BEFORE(SM90), TAG(84, "OR"), PD, DEF(UR, 16, 1), RA),
    ROW(R2UR,     0x0ca, F1, FROM(SM90), FILL, PD_IF_ANY, DEF(UR, 16, 1), RA),
    ROW(R2UR,     0x0ca, F1, FROM(SM90), TAG(84, "OR"), PD, DEF(UR, 16, 1), RA),

    TWINS(IADD3,     0x010, 0x090, ANY_B, ALL, WHEN(74, 1, 0), RD, PD_PAIR, A_SUMMAND, B_SUMMAND, C_SUMMAND, NO_PS, NO_PS2),
    TWINS(IADD3,     0x010, 0x090, ANY_B, ALL, CARRY_IN, RD, PD_PAIR, A_SUMMAND, B_SUMMAND, C_SUMMAND, PS, PS2),
    UNIFORM(UIADD3,  0x097, U1 | U4, ALL, NAMED("64"), RD64, PD_PAIR, SUMMAND64(A), SUMMAND64(B), SUMMAND64(C), NO_PS, NO_PS2),
    ROW(VIADD,       0x036, ANY_B, SM90 | SM100, FLAG(73, "16x2"), RD, RA, B_NEGATED),
    TWINS(VIADD,     0x036, 0x049, ANY_B, SM120, SUM_LANES, FLAG(80, "ISAT"), RD, A_SUMMAND, B_NEGATED),
    ROW(IADD,        0x035, ANY_B, SM120, WHEN(74, 1, 0), SUM_WIDTH, RD_SIZED, PD_IF_ANY, SIZED_SUMMAND(A), SIZED_SUMMAND(B), NO_PS),
    ROW(IADD,        0x035, ANY_B, SM120, SUM_WIDTH, CARRY_IN, RD_SIZED, PD_IF_ANY, SIZED_SUMMAND(A), SIZED_SUMMAND(B), PS),
    LATE_TWINS(IABS, 0x013, 0x04d, ANY_B, ALL, RD, B_SIGNED),
    ROW(VABSDIFF,    0x014, ANY_BC, BEFORE(SM120), SIGN, RD, PD_IF_ANY, RA, B_BITS, C_BITS),
    ROW(VABSDIFF4,   0x015, ANY_BC, BEFORE(SM120), BYTE_SIGN, FLAG(75, "ACC"), RD, PD_IF_ANY, RA, B_BITS, C_BITS),

    TWINS(LEA, 0x011, 0x091, ANY_B, ALL, WHEN(80, 1, 0), RD, PD_IF_ANY, A_SUMMAND, B_NEGATED, IGNORED(64, 8), SHIFT, NO_PS),
    TWINS(LEA, 0x011, 0x091, ANY_B, ALL, CARRY_IN, RD, PD_IF_ANY, A_SUMMAND, B_NEGATED, IGNORED(64, 8), SHIFT, PS),
    TWINS(LEA, 0x011, 0x091, ANY_B, ALL, TAG(80, "HI"), RD, PD_IF_ANY, A_SUMMAND, B_NEGATED, C_BITS, SHIFT, NO_PS),
    TWINS(LEA, 0x011, 0x091, ANY_B, ALL, TAG(80, "HI"), CARRY_IN, RD, PD_IF_ANY, A_SUMMAND, B_NEGATED, C_BITS, SHIFT, PS),
    TWINS(LEA, 0x011, 0x091, F2, FROM(SM80), TAG(80, "HI"), RD, PD_IF_ANY, A_SUMMAND, B_BITS, C_BITS, SHIFT, NO_PS),
    TWINS(LEA, 0x011, 0x091, F2, FROM(SM80), TAG(80, "HI"), CARRY_IN, RD, PD_IF_ANY, A_SUMMAND, B_BITS, C_BITS, SHIFT, PS),
    TWINS(LEA, 0x011, 0x091, ANY_B, ALL, TAG(80, "HI"), TAG(73, "SX32"), RD, PD_IF_ANY, A_SUMMAND, B_NEGATED, IGNORED(64, 8), SHIFT, NO_PS),
    TWINS(LEA, 0x011, 0x091, ANY_B, ALL, TAG(80, "HI"), CARRY_IN, TAG(73, "SX32"), RD, PD_IF_ANY, A_SUMMAND, B_NEGATED, IGNORED(64, 8), SHIFT, PS),

    TWINS(IMAD,      0x024, 0x0a4, ANY_BC, ALL, WHEN(74, 1, 0), SIGN, RD, RA, B_SIGNED, C_SUMMAND, NO_PD, NO_PS),
    TWINS(IMAD,      0x024, 0x0a4, ANY_BC, ALL, SIGN, CARRY_IN, RD, RA, B_SIGNED, C_SUMMAND, NO_PD, PS),
    TWINS(IMAD,      0x025, 0x0a5, ANY_BC & ~F2, ALL, NAMED("WIDE"), SIGN, RD64, PD_IF_ANY, RA, B_SIGNED, SUMMAND64(C), NO_PS),
    TWINS(IMAD,      0x025, 0x0a5, ANY_BC & ~F2, ALL, NAMED("WIDE"), SIGN, CARRY_IN, RD64, PD_IF_ANY, RA, B_SIGNED, SUMMAND64(C), PS),
    LATE_TWINS(IMAD, 0x027, 0x0a6, ANY_BC & ~F2, ALL, NAMED("HI"), SIGN, RD, PD_IF_ANY, RA, B_SIGNED, SUMMAND64(C), NO_PS),
    LATE_TWINS(IMAD, 0x027, 0x0a6, ANY_BC & ~F2, ALL, NAMED("HI"), SIGN, CARRY_IN, RD, PD_IF_ANY, RA, B_SIGNED, SUMMAND64(C), PS),
    ROW(IDP,         0x026, ANY_B & ~F4, ALL, NAMED("4A"), DOT_A8, DOT_B8, RD, RA, B_BITS, C_SUMMAND),
    ROW(IDP,         0x026, ANY_B & ~F4, ALL, WHEN(76, 1, 1), DOT_HALF, DOT_A16, DOT_B8, RD, RA, B_BITS, C_SUMMAND),
    ROW(CLMAD,       0x02c, ANY_BC & ~(F2 | F4), FROM(SM80), PRODUCT, RD64, RA64, SOURCE(B, 2, BITS, 0), SOURCE(C, 2, BITS, 0)),

    ROW(IMNMX,     0x017, ANY_B, BEFORE(SM120), SIGN, RD, RA, B_SIGNED, PS),
    ROW(VIMNMX,    0x048, ANY_B, SM90 | SM100, LANES, RELU, RD, PD_PAIR, RA, B_SIGNED, PS),
    TWINS(VIMNMX,  0x048, 0x04a, ANY_B, SM120, LATE_LANES, RELU, RD, RA, B_SIGNED, PS, NO_PD, NO_PD2),
    TWINS(IMNMX,   0x017, 0x085, ANY_B, SM120, ORDERED, PD, PD2, RD_SIZED, USE(R, 24, BY_DATA), SOURCE(B, BY_DATA, SIGNED, 0), PS, PS2),
    ROW(VIMNMX3,   0x00f, ANY_B, SM90 | SM100, LANES, RELU, RD, RA, B_BITS, RC, PS),
    ROW(VIADDMNMX, 0x046, ANY_BC, SM90 | SM100, LANES, RELU, RD, RA, B_NEGATED, C_BITS, PS),
    ROW(I2I,       0x038, ANY_B, ALL, NARROWED, NAMED("S32"), NAMED("SAT"), RD, B_SIGNED),
    ROW(I2IP,      0x039, ANY_B, ALL, PACKED, NAMED("S32"), ALWAYS_SAT, CLAMP, RD, RA, B_SIGNED, RC),
    ROW(I2IP,      0x039, ANY_B, ALL, TIGHT, NAMED("S32"), ALWAYS_SAT, CLAMP, RD, RA, B_SIGNED, RC, TIGHT_SHIFT),

    TWINS(LOP3,    0x012, 0x092, ANY_B, ALL, NAMED("LUT"), FLAG(80, "PAND"), PD_IF_ANY, RD, RA, B_BITS, C_BITS, TRUTH, PS),
    TWINS(SHF,     0x019, 0x099, ANY_BC, ALL, DIRECTION, WRAP, SHIFTED, HIGH, RD, RA, B_BITS, C_BITS),
    TWINS(SGXT,    0x01a, 0x09a, ANY_B, ALL, WRAP, SIGN, RD, RA, B_BITS),
    TWINS(BMSK,    0x01b, 0x09b, ANY_B, ALL, WRAP, RD, RA, B_BITS),
    TWINS(FLO,     0x100, 0x0bd, ANY_B, ALL, SIGN, FLAG(74, "SH"), RD, PD_IF_ANY, B_NEGATED),
    TWINS(BREV,    0x101, 0x0be, ANY_B, ALL, RD, B_BITS),
    TWINS(POPC,    0x109, 0x0bf, ANY_B, ALL, RD, B_NEGATED),
    UNIFORM(UCLEA, 0x0bc, U4, ALL, RD64, PD, RA64, NUMBER(32, 16), NUMBER(73, 4)),

    TWINS(ISETP,    0x00c, 0x08c, ANY_B, ALL, WHEN(72, 1, 0), COMPARISON, SIGN, COMBINE, PD, PD2, RA, B_SIGNED, PS, NO_PS3),
    TWINS(ISETP,    0x00c, 0x08c, ANY_B, ALL, COMPARISON, SIGN, COMBINE, TAG(72, "EX"), PD, PD2, RA, B_SIGNED, PS, PS3),
    TWINS(ISETP,    0x00c, 0x08c, ANY_B, SM120, WHEN(80, 1, 1), COMPARISON, SIGN64, COMBINE, PD, PD2, RA64, LAST64, PS, NO_PS3),
    ROW(PLOP3,      0x01c, F4, ALL, NAMED("LUT"), PD, PD2, PS, PS2, PS3, SPLIT_TRUTH, TRUTH2),
    ROW(PLOP3,      0x01c, F4, ALL, NAMED("LUT"), WHEN(67, 1, 1), PD, PD2, PS, PS2, UPS3, SPLIT_TRUTH, TRUTH2),
    UNIFORM(UPLOP3, 0x09c, F4, ALL, NAMED("LUT"), PD, PD2, PS, PS2, PS3, SPLIT_TRUTH, TRUTH2),
    TWINS(PLOP3,    0x01d, 0x09d, ANY_B & ~F4, ALL, NAMED("LUT"), PD, PD2, PS, SIGN_OF(B_BITS), PS3, TRUTH, TRUTH2),
    TWINS(PLOP3,    0x01e, 0x09e, ANY_B & ~F4, ALL, NAMED("LUT"), PD, PD2, PS, SIGN_OF(B_BITS), SIGN_OF(RC), TRUTH, TRUTH2),
    TWINS(PLOP3,    0x01f, 0x09f, ANY_B & ~F4, ALL, NAMED("LUT"), PD, PD2, SIGN_OF(RA), SIGN_OF(B_BITS), SIGN_OF(RC), TRUTH, TRUTH2),
    ROW(P2R,        0x003, F4, ALL, TO_BYTE, RD, PART(predicates, {0}), RA, MASK),
    UNIFORM(UP2UR,  0x083, U4, ALL, TO_BYTE, RD, PART(predicates, {0}), RA, MASK),
    ROW(R2P,        0x004, F4, ALL, PART(predicates, .traits = IS_DEF), RA, FROM_BYTE, MASK_IF_ANY),
    UNIFORM(UR2UP,  0x084, U4, ALL, PART(predicates, .traits = IS_DEF), RA, FROM_BYTE, MASK_IF_ANY),
    {0},
};
/* clang-format on */
