/* The encodings of loads, stores, atomics and fences. */
#include "sass/memory_parts.h"

/* A load of 256 bits packs the words that its mask selects into two runs of registers. */
static bool sass_read_halves(sass_reader *r, const sass_part *part)
{
    unsigned mask = sass_take_value(r, part);
    *sass_size_of(r, BY_RESULT) = __builtin_popcount(mask & 0x0f) * sizeof(uint32_t);
    *sass_size_of(r, BY_EXTRA) = __builtin_popcount(mask & 0xf0) * sizeof(uint32_t);
    return (mask & 0x0f || sass_get(r->out->word, (sass_field){16, 8}) == SASS_NO_REGISTER) &&
           (mask & 0xf0 || sass_get(r->out->word, (sass_field){64, 8}) == SASS_NO_REGISTER);
}

/* clang-format off */
/* Global and generic addresses: architectures, offset, and where the uniform register, the bit
 * that makes it a descriptor and the bit that makes the other register a pair lie. */
#define GLOBAL(id, families, offset_bits, uniform, descriptor, wide) \
    FIELD(id, address, {40, offset_bits}, .only = (families), .count = 2, .register_at = 24, \
          .uniform_at = (uniform), .descriptor_bit = (descriptor), .wide_bit = (wide))
GLOBAL(LOADED75,   SM75,        24, 32,  0, 90);
GLOBAL(LOADED80,   FROM(SM80),  24, 32, 76, 90);
GLOBAL(STORED75,   SM75,        24, 64,  0, 90);
GLOBAL(STORED80,   FROM(SM80),  24, 64, 76, 90);
GLOBAL(REDUCED80,  AMPERE | SM90, 24, 64, 71, 90);
GLOBAL(REDUCED100, FROM(SM100), 24, 64, 81, 90);
GLOBAL(SWAPPED75,  SM75,        24, 64,  0, 70);
GLOBAL(SWAPPED80,  AMPERE | SM90, 24, 64, 71, 70);
GLOBAL(SWAPPED100, FROM(SM100), 23, 64, 76, 63);
GLOBAL(SUMMED100,  FROM(SM100), 23, 64, 90, 63);
GLOBAL(MULTI100,   FROM(SM100), 24, 64, 82, 81);
GLOBAL(QUERIED,    ALL,         24, 32,  0, 90);
GLOBAL(PLAIN,      ALL,         24,  0,  0,  0);
#define LOADED  LOADED75, LOADED80
#define STORED  STORED75, STORED80
#define REDUCED STORED75, REDUCED80, REDUCED100
#define SWAPPED SWAPPED75, SWAPPED80, SWAPPED100
#define SUMMED  SWAPPED80, SUMMED100
#define MULTI   SWAPPED80, MULTI100

FIELD(WIDE_LOADED,     address, {40, 17}, .value = 32, .count = 2, .register_at = 24, .uniform_at = 32, .descriptor_bit = 76, .wide_bit = 75);
FIELD(WIDE_STORED,     address, {40, 19}, .value = 32, .count = 2, .register_at = 24, .uniform_at = 64, .descriptor_bit = 76, .wide_bit = 75);
FIELD(LOADED_WORDS,    immediate, {57, 7}, {72, 1}, .traits = IS_OPTIONAL, .value = 0xff);
FIELD(ALL_STORED,      condition, {59, 5}, {88, 3}, .value = 0xff);
FIELD(HALVES,          halves, {57, 7}, {72, 1});
FIELD(UNIFORM_INDEXED, constant, {37, 17}, .file = FILE_UR);
FIELD(UNIFORM_LINE,    address, {32, 32}, .count = 2, .uniform_at = 24);
FIELD(SAME_ADDRESS,    flag, {76, 1}, .name = "U", .only = SM75);
FIELD(FAR,             address, {32, 32}, .register_at = 24, .count = 2);
FIELD(SHARED_LOADED,   address, OFFSET, .register_at = 24, .uniform_at = 32, .traits = HAS_SCALE);
FIELD(SHARED_STORED,   address, OFFSET, .register_at = 24, .uniform_at = 64, .traits = HAS_SCALE);
FIELD(LOCAL_LOADED,    address, OFFSET, .register_at = 24, .uniform_at = 32, .descriptor_bit = 76);
FIELD(LOCAL_STORED,    address, OFFSET, .register_at = 24, .uniform_at = 64, .descriptor_bit = 76);
FIELD(BANK_FIXED,      constant, {38, 16});
FIELD(BANK_INDEXED,    constant, {38, 16}, .file = FILE_R);
FIELD(UNUSED_C,        ignored, {64, 8}, .only = SM75);
FIELD(ROWS,            register, {16}, .file = FILE_R, .traits = IS_DEF, .count = BY_RESULT);

SIZER(GLOBAL_TYPE,   BY_DATA, 73, 3, NARROW_TYPES, WORD_TYPES, {"U", "128", .bytes = 16, .only = SM75});
SIZER(BANK_TYPE,     BY_DATA, 73, 3, NARROW_TYPES, {"", .bytes = 4}, {"64", .bytes = 8});
SIZER(ATOM_TYPE,     BY_DATA, 73, 3, {"", .bytes = 4}, {"S32", .bytes = 4}, {"64", .bytes = 8}, {"S64", .bytes = 8}, {"128", .bytes = 16});
SIZER(SWAP_TYPE,     BY_DATA, 73, 3, {"", .bytes = 4}, {"S32", .bytes = 4}, {"64", .bytes = 8}, [4] = {"128", .bytes = 16, .only = FROM(SM90)});
SIZER(OLD_ATOM_TYPE, BY_DATA, 73, 3, {"", .bytes = 4}, {"S32", .bytes = 4}, {"64", .bytes = 8}, {"F32", "FTZ", "RN", 4},
    {"F16x2", "RN", .bytes = 4}, {"S64", .bytes = 8}, {"F64", "RN", .bytes = 8});
#define HALF_TYPES {"F16x2", "RN", .bytes = 4}, {"F16x4", "RN", .bytes = 8}, {"F16x8", "RN", .bytes = 16}, \
                   {"BF16x2", "RN", .bytes = 4}, {"BF16x4", "RN", .bytes = 8}, {"BF16x8", "RN", .bytes = 16}
#define FULL_TYPES [12] = {"F32", "RN", .bytes = 4}, {"F32x2", "RN", .bytes = 8}, {"F32x4", "RN", .bytes = 16}, {"F64", "RN", .bytes = 8}
SIZER(FLOAT_TYPE,               BY_DATA, 73, 4, HALF_TYPES, [9] = {"F32", "FTZ", "RN", 4}, {"F32x2", "FTZ", "RN", 8}, {"F32x4", "FTZ", "RN", 16}, FULL_TYPES);
SIZER(MULTI_FLOAT,              BY_DATA, 73, 4, HALF_TYPES, FULL_TYPES);
SIZER(MULTI_TYPE,               BY_DATA, 73, 3, {"32", .bytes = 4}, {"S32", .bytes = 4}, {"64", .bytes = 8}, {"S64", .bytes = 8});
SIZER(MATRICES,                 BY_RESULT, 72, 2, {"", .bytes = 4}, {"2", .bytes = 8}, {"4", .bytes = 16});
MODIFIER(LAYOUT,                78, 1, {"M88"}, {"MT88"});
MODIFIER(PREFETCH,              68, 2, {""}, {"LTC64B"}, {"LTC128B"}, {"LTC256B", .only = FROM(SM80)});
MODIFIER(FLOAT_OPERATION,       88, 2, {"ADD"}, {"MIN"}, {"MAX"});
MODIFIER(MULTI_FLOAT_OPERATION, 88, 2, {"ADD"}, {"MIN"}, {"MAX"}, {"F32ADD", .only = SM90});
MODIFIER(MULTI_OPERATION,       87, 3, {"ADD"}, {"MIN"}, {"MAX"}, [5] = {"AND"}, {"OR"}, {"XOR"});
MODIFIER(WIDE_EVICTION,         81, 2, {"EFL2"}, {"ENL2"}, {"ELL2"});
MODIFIER(WIDE_PREFETCH,         73, 2, {""}, {"LTC64B"}, {"LTC128B"}, {"LTC256B"});
MODIFIER(PADDED,                75, 3, [5] = {"U4x16P64TO8"}, {"U6x16P32TO8"});
SIZER(BYTE_MATRICES,            BY_RESULT, 72, 2, {"", .bytes = 8}, {"2", .bytes = 16});
MODIFIER(SWAP,                  87, 2, {"CAS"}, {"CAST"}, [3] = {"CAST", "SPIN"});
MODIFIER(SPACE,                 73, 2, {"G"}, {"L"}, {"S"}, {"D"});
MODIFIER(LINE,                  87, 4, {"PF1"}, {"PF2"}, {"WB"}, {"IV"}, [5] = {"RS"}, [9] = {"PML2"}, {"DML2"}, {"RML2"});
MODIFIER(LINES,                 87, 4, [4] = {"IVALL"}, [6] = {"IVALLP"}, {"WBALL"}, {"WBALLP"});
MODIFIER(CACHE,                 78, 3, {""}, {"U"}, {"C"}, {"I"});
MODIFIER(FENCE_KIND,            79, 2, {"SC"}, {"ALL"}, {""}, {"MMIO"});
MODIFIER(FENCE_SCOPE,           76, 3, {"CTA"}, {"SM"}, {"GPU"}, {"SYS"}, [5] = {"VC"}, {"CTA", "PARTIAL", .only = FROM(SM90)});

/* An address of 64 bits; no compiler makes the other kind any more. */
#define E TAG(72, "E"), SHOWN
/* Each thread gives the address of one row. */
#define ROW_BYTES SIZE(BY_DATA, 16)
#define MATRIX ROW_BYTES, NAMED("16"), LAYOUT, MATRICES
#define WIDE EVICTION, WIDE_EVICTION, SIZE(BY_DATA, 32)
#define COUNTED NAMED("POPC"), NAMED("INC"), NAMED("32"), SIZE(BY_DATA, 4)
#define ATOMIC(id, code, families, address, ...)                                              \
    ROW(id, code, F1, families, E, __VA_ARGS__, ORDER, PD, RD_SIZED, PLAIN, DATA, UNUSED_C), \
    ROW(id, code, U4, families, E, __VA_ARGS__, ORDER, PD, RD_SIZED, LIST address, DATA)

const sass_row sass_memory_rows[] = {
    ROW(LDG,      0x181, F1 | U4, ALL, E, EVICTION, PREFETCH, GLOBAL_TYPE, LOAD_ORDER, PD_IF_ANY, RD_SIZED, LOADED),
    ROW(LD,       0x180, U4, ALL, E, EVICTION, PREFETCH, GLOBAL_TYPE, LOAD_ORDER, RD_SIZED, LOADED),
    ROW(LD,       0x180, F4, ALL, E, EVICTION, PREFETCH, GLOBAL_TYPE, LOAD_ORDER, RD_SIZED, FAR),
    ROW(LDL,      0x183, F4 | U4, ALL, EVICTION, TYPE, RD_SIZED, LOADED_32),
    ROW(LDL,      0x183, U4, FROM(SM90), EVICTION, TYPE, RD_SIZED, LOCAL_LOADED),
    ROW(LDS,      0x184, F4 | U4, ALL, SAME_ADDRESS, TYPE, RD_SIZED, SHARED_LOADED),
    ROW(LDSM,     0x03b, F4 | U4, ALL, MATRIX, ROWS, LOADED_32),
    ROW(LDSM,     0x03b, F4 | U4, FROM(SM100), ROW_BYTES, PADDED, WHEN(78, 2, 2), NAMED("M816"), MATRICES, ROWS, LOADED_32),
    ROW(LDSM,     0x03b, F4 | U4, FROM(SM100), ROW_BYTES, WHEN(75, 3, 7), NAMED("8"), TAG(80, "MT1616"), BYTE_MATRICES, ROWS, LOADED_32),
    ROW(LDC,      0x182, F5, ALL, BANK_TYPE, RD_SIZED, BANK_INDEXED),
    UNIFORM(ULDC, 0x0b9, F5, BEFORE(SM100), BANK_TYPE, RD_SIZED, BANK_FIXED),
    UNIFORM(ULDC, 0x0bb, U5, BEFORE(SM100), BANK_TYPE, RD_SIZED, BANK_INDEXED),
    UNIFORM(LDCU, 0x1ac, U3, FROM(SM100), TYPE, RD_SIZED, UNIFORM_INDEXED),
    ROW(LDG,      0x17e, U4, FROM(SM100), NAMED("E"), WIDE, WIDE_PREFETCH, NAMED("256"), LOAD_ORDER, HALVES, DEF(R, 64, BY_EXTRA), ROWS, WIDE_LOADED, LOADED_WORDS),
    ROW(LDGMC,    0x1a4, U4, FROM(SM90), E, MULTI_OPERATION, MULTI_TYPE, ORDER, RD_SIZED, MULTI),
    ROW(LDGMC,    0x1a5, U4, FROM(SM100), E, WHEN(88, 2, 3), NAMED("HPADD"), MULTI_FLOAT, ORDER, RD_SIZED, MULTI),
    ROW(LDGMC,    0x1a5, U4, FROM(SM90), E, MULTI_FLOAT_OPERATION, MULTI_FLOAT, ORDER, RD_SIZED, MULTI),

    ROW(STG,  0x186, F1 | U4, ALL, E, EVICTION, TYPE, ORDER, STORED, DATA),
    ROW(STG,  0x17f, U4, FROM(SM100), NAMED("E"), WIDE, NAMED("256"), ORDER, WIDE_STORED, USE(R, 32, 4), USE(R, 16, 4), ALL_STORED),
    ROW(ST,   0x185, U4, ALL, E, EVICTION, TYPE, ORDER, STORED, DATA),
    ROW(ST,   0x185, F1, ALL, E, EVICTION, TYPE, ORDER, FAR, DATA2),
    ROW(STL,  0x187, F1 | U4, ALL, EVICTION, TYPE, STORED_32, DATA),
    ROW(STL,  0x187, U4, FROM(SM90), EVICTION, TYPE, LOCAL_STORED, DATA),
    ROW(STS,  0x188, F1 | U4, ALL, TYPE, SHARED_STORED, DATA),
    ROW(STSM, 0x044, F4 | U4, FROM(SM90), MATRIX, STORED_32, USE(R, 32, BY_RESULT)),
    ROW(STSM, 0x044, F4 | U4, FROM(SM100), ROW_BYTES, TAG(75, "8"), TAG(79, "MT168"), MATRICES, STORED_32, USE(R, 32, BY_RESULT)),

    ATOMIC(ATOMG, 0x1a8, BEFORE(SM90), (SWAPPED), OPERATION, EVICTION, OLD_ATOM_TYPE),
    ATOMIC(ATOMG, 0x1a8, FROM(SM90), (SWAPPED), OPERATION, EVICTION, ATOM_TYPE),
    ATOMIC(ATOMG, 0x1a3, FROM(SM90), (SUMMED), FLOAT_OPERATION, EVICTION, FLOAT_TYPE),
    ROW(ATOMG,    0x1a9, F1, ALL, E, NAMED("CAS"), EVICTION, SWAP_TYPE, ORDER, PD, RD_SIZED, PLAIN, DATA, DATA2),
    ATOMIC(ATOM,  0x18a, BEFORE(SM90), (SWAPPED), OPERATION, EVICTION, OLD_ATOM_TYPE),
    ATOMIC(ATOM,  0x18a, FROM(SM90), (SWAPPED), OPERATION, EVICTION, ATOM_TYPE),
    ATOMIC(ATOM,  0x1a2, FROM(SM90), (SUMMED), FLOAT_OPERATION, EVICTION, FLOAT_TYPE),
    ROW(ATOM,     0x18b, F1, ALL, E, SWAP, EVICTION, SWAP_TYPE, ORDER, PD, RD_SIZED, PLAIN, DATA, DATA2),
    ROW(ATOMS,    0x18c, F1 | U4, ALL, OPERATION, SWAP_TYPE, RD_SIZED, SHARED_STORED, DATA, UNUSED_C),
    ROW(ATOMS,    0x18c, U7, FROM(SM90), WHEN(87, 4, 11), COUNTED, RD, SHARED_STORED),
    ROW(ATOMS,    0x18c, U7, AMPERE, WHEN(87, 4, 10), COUNTED, RD, SHARED_STORED),
    ROW(ATOMS,    0x18c, U7, AMPERE, WHEN(87, 4, 9), NAMED("ARRIVE"), TAG(74, "64"), SIZE(BY_DATA, 8), RD_SIZED, SHARED_STORED),
    ROW(ATOMS,    0x18d, F1, ALL, SWAP, SWAP_TYPE, RD_SIZED, SHARED_STORED, DATA, DATA2),
    ROW(ATOMS,    0x18d, F2, FROM(SM100), TAG(87, "CAST"), FLAG(88, "SPIN"), SWAP_TYPE, PD, SHARED_STORED, DATA, DATA2),
    ROW(RED,      0x18e, F4 | U4, BEFORE(SM90), E, REDUCTION, EVICTION, OLD_ATOM_TYPE, ORDER, REDUCED, DATA),
    ROW(REDG,     0x18e, F4 | U4, FROM(SM90), E, REDUCTION, EVICTION, WHEN(75, 1, 0), ATOM_TYPE, ORDER, REDUCED, DATA),
    ROW(REDG,     0x1a6, F4 | U4, FROM(SM90), E, FLOAT_OPERATION, EVICTION, FLOAT_TYPE, ORDER, REDUCED, DATA),

    ROW(QSPC,      0x1aa, F1 | U4, ALL, E, SPACE, PD, RD, QUERIED),
    ROW(CCTL,      0x18f, F4, ALL, WHEN(24, 8, 255), CACHE, LINES),
    ROW(CCTL,      0x18f, F4, ALL, E, CACHE, LINE, FAR),
    ROW(CCTL,      0x140, U2, FROM(SM100), NAMED("E"), WHEN(78, 3, 2), NAMED("C"), NAMED("LDCU"), WHEN(87, 4, 3), NAMED("IV"), FLAG(86, "DEEP"), UNIFORM_LINE),
    ROW(CCTLL,     0x190, F4, ALL, LINE, LOADED_32),
    ROW(CCTLL,     0x190, U6, ALL, LINE, PART(address, .register_at = 24, .uniform_at = 32)),
    ROW(MEMBAR,    0x192, F4, ALL, FENCE_KIND, FENCE_SCOPE),
    ROW(ERRBAR,    0x1ab, F4, ALL, NO_PARTS),
    ROW(CGAERRBAR, 0x1ab, F2, FROM(SM90), NO_PARTS),
    {0},
};
/* clang-format on */
