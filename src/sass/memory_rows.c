/* The encodings of loads, stores, atomics and fences. */
#include "sass/memory_parts.h"

/* clang-format off */
FIELD(LOADED,        address, OFFSET, .register_at = 24, .count = 2, .uniform_at = 32, .descriptor_bit = 76, .wide_bit = 90, .only = FROM(SM80));
FIELD(STORED,        address, OFFSET, .register_at = 24, .count = 2, .uniform_at = 64, .descriptor_bit = 76, .wide_bit = 90, .only = FROM(SM80));
FIELD(REDUCED,       address, OFFSET, .register_at = 24, .count = 2, .uniform_at = 64, .descriptor_bit = 71, .wide_bit = 90, .only = FROM(SM80));
FIELD(SWAPPED,       address, OFFSET, .register_at = 24, .count = 2, .uniform_at = 64, .descriptor_bit = 71, .wide_bit = 70, .only = FROM(SM80));
FIELD(LOADED75,      address, OFFSET, .register_at = 24, .count = 2, .uniform_at = 32, .wide_bit = 90, .only = SM75);
FIELD(STORED75,      address, OFFSET, .register_at = 24, .count = 2, .uniform_at = 64, .wide_bit = 90, .only = SM75);
FIELD(SWAPPED75,     address, OFFSET, .register_at = 24, .count = 2, .uniform_at = 64, .wide_bit = 70, .only = SM75);
FIELD(FAR,           address, {32, 32}, .register_at = 24, .count = 2);
FIELD(QUERIED,       address, OFFSET, .register_at = 24, .count = 2, .uniform_at = 32, .wide_bit = 90);
FIELD(SHARED_LOADED, address, OFFSET, .register_at = 24, .uniform_at = 32, .traits = HAS_SCALE);
FIELD(SHARED_STORED, address, OFFSET, .register_at = 24, .uniform_at = 64, .traits = HAS_SCALE);
FIELD(LOCAL_LOADED,  address, OFFSET, .register_at = 24, .uniform_at = 32, .descriptor_bit = 76);
FIELD(LOCAL_STORED,  address, OFFSET, .register_at = 24, .uniform_at = 64, .descriptor_bit = 76);
FIELD(BANK_FIXED,    constant, {38, 16});
FIELD(BANK_INDEXED,  constant, {38, 16}, .file = FILE_R);
/* A load gives zeros and touches nothing unless this holds. */
FIELD(ENABLED,       register, {64}, .file = FILE_P, .minus_bit = 67, .traits = IS_OPTIONAL | IS_REVERSED);
FIELD(UNUSED_C,      ignored, {64, 8});
FIELD(ROWS,          register, {16}, .file = FILE_R, .traits = IS_DEF, .count = BY_RESULT);

SIZER(TYPE,         BY_DATA, 73, 3, NARROW_TYPES, WORD_TYPES);
SIZER(BANK_TYPE,    BY_DATA, 73, 3, NARROW_TYPES, {"", .bytes = 4}, {"64", .bytes = 8});
SIZER(ATOM_TYPE,    BY_DATA, 73, 3, {"", .bytes = 4}, {"S32", .bytes = 4}, {"64", .bytes = 8}, {"S64", .bytes = 8}, {"128", .bytes = 16});
SIZER(SWAP_TYPE,    BY_DATA, 73, 3, {"", .bytes = 4}, {"S32", .bytes = 4}, {"64", .bytes = 8}, [4] = {"128", .bytes = 16});
SIZER(OLD_ATOM_TYPE, BY_DATA, 73, 3, {"", .bytes = 4}, {"S32", .bytes = 4}, {"64", .bytes = 8}, {"F32", "FTZ", "RN", 4},
                    {"F16x2", "RN", .bytes = 4}, {"S64", .bytes = 8}, {"F64", "RN", .bytes = 8});
SIZER(FLOAT_TYPE,   BY_DATA, 73, 4, {"F16x2", "RN", .bytes = 4}, {"F16x4", "RN", .bytes = 8}, {"F16x8", "RN", .bytes = 16},
                    {"BF16x2", "RN", .bytes = 4}, {"BF16x4", "RN", .bytes = 8}, {"BF16x8", "RN", .bytes = 16},
                    [9] = {"F32", "FTZ", "RN", 4}, {"F32x2", "FTZ", "RN", 8}, {"F32x4", "FTZ", "RN", 16},
                    {"F32", "RN", .bytes = 4}, {"F32x2", "RN", .bytes = 8}, {"F32x4", "RN", .bytes = 16}, {"F64", "RN", .bytes = 8});
SIZER(MATRICES,     BY_RESULT, 72, 2, {"", .bytes = 4}, {"2", .bytes = 8}, {"4", .bytes = 16});
MODIFIER(LAYOUT,    78, 1, {"M88"}, {"MT88"});
MODIFIER(PREFETCH,  68, 2, {""}, {"LTC64B"}, {"LTC128B"}, {"LTC256B"});
MODIFIER(FLOAT_OPERATION, 88, 2, {"ADD"}, {"MIN"}, {"MAX"});
MODIFIER(MULTICAST_OPERATION, 88, 2, {"ADD"}, {"MIN"}, {"MAX"}, {"F32ADD"});
MODIFIER(SWAP, 87, 2, {"CAS"}, {"CAST"}, [3] = {"CAST", "SPIN"});
MODIFIER(SPACE,     73, 2, {"G"}, {"L"}, {"S"}, {"D"});
MODIFIER(LINE,      87, 4, {"PF1"}, {"PF2"}, {"WB"}, {"IV"}, [5] = {"RS"}, [9] = {"PML2"}, {"DML2"}, {"RML2"});
MODIFIER(LINES,     87, 4, [4] = {"IVALL"}, [6] = {"IVALLP"}, {"WBALL"}, {"WBALLP"});
MODIFIER(CACHE,     78, 3, {""}, {"U"}, {"C"}, {"I"});
MODIFIER(FENCE_KIND,  79, 2, {"SC"}, {"ALL"}, {""}, {"MMIO"});
MODIFIER(FENCE_SCOPE, 76, 3, {"CTA"}, {"SM"}, {"GPU"}, {"SYS"}, [5] = {"VC"});

/* An address of 64 bits; no compiler makes the other kind any more. */
#define E TAG(72, "E"), SHOWN
/* Each thread gives the address of one row. */
#define MATRIX SIZE(BY_DATA, 16), NAMED("16"), LAYOUT, MATRICES
#define OLD BEFORE(SM90)
#define NEW FROM(SM90)

const sass_row sass_memory_rows[] = {
    ROW(LDG,   0x181, F1 | U4, ALL, E, EVICTION, PREFETCH, TYPE, LOAD_ORDER, PD_IF_ANY, RD_SIZED, LOADED, LOADED75, ENABLED),
    ROW(LD,    0x180, U4, ALL, E, EVICTION, PREFETCH, TYPE, LOAD_ORDER, RD_SIZED, LOADED, LOADED75, ENABLED),
    ROW(LD,    0x180, F4, ALL, E, EVICTION, PREFETCH, TYPE, LOAD_ORDER, RD_SIZED, FAR, ENABLED),
    ROW(LDL,   0x183, F4 | U4, ALL, EVICTION, TYPE, RD_SIZED, LOCAL_LOADED),
    ROW(LDS,   0x184, F4 | U4, ALL, TYPE, RD_SIZED, SHARED_LOADED),
    ROW(LDSM,  0x03b, F4 | U4, ALL, MATRIX, ROWS, LOADED_32),
    ROW(LDC,   0x182, F5, ALL, BANK_TYPE, RD_SIZED, BANK_INDEXED),
    UNIFORM(ULDC, 0x0b9, F5, BEFORE(SM100), BANK_TYPE, RD_SIZED, BANK_FIXED),
    UNIFORM(ULDC, 0x0bb, U5, BEFORE(SM100), BANK_TYPE, RD_SIZED, BANK_INDEXED),
    ROW(LDGMC, 0x1a5, U4, NEW, E, MULTICAST_OPERATION, FLOAT_TYPE, ORDER, RD_SIZED, SWAPPED),

    ROW(STG,   0x186, F1 | U4, ALL, E, EVICTION, TYPE, ORDER, STORED, STORED75, DATA),
    ROW(ST,    0x185, U4, ALL, E, EVICTION, TYPE, ORDER, STORED, STORED75, DATA),
    ROW(ST,    0x185, F1, ALL, E, EVICTION, TYPE, ORDER, FAR, DATA2),
    ROW(STL,   0x187, F1 | U4, ALL, EVICTION, TYPE, LOCAL_STORED, DATA),
    ROW(STS,   0x188, F1 | U4, ALL, TYPE, SHARED_STORED, DATA),
    ROW(STSM,  0x044, F4 | U4, NEW, MATRIX, STORED_32, USE(R, 32, BY_RESULT)),

    ROW(ATOMG, 0x1a8, F1 | U4, OLD, E, OPERATION, EVICTION, OLD_ATOM_TYPE, ORDER, PD, RD_SIZED, SWAPPED, SWAPPED75, DATA, UNUSED_C),
    ROW(ATOMG, 0x1a8, F1 | U4, NEW, E, OPERATION, EVICTION, ATOM_TYPE, ORDER, PD, RD_SIZED, SWAPPED, DATA),
    ROW(ATOMG, 0x1a3, F1 | U4, NEW, E, FLOAT_OPERATION, EVICTION, FLOAT_TYPE, ORDER, PD, RD_SIZED, SWAPPED, DATA),
    ROW(ATOMG, 0x1a9, F1, ALL, E, NAMED("CAS"), EVICTION, SWAP_TYPE, ORDER, PD, RD_SIZED, SWAPPED, SWAPPED75, DATA, DATA2),
    ROW(ATOM,  0x18a, F1 | U4, OLD, E, OPERATION, EVICTION, OLD_ATOM_TYPE, ORDER, PD, RD_SIZED, SWAPPED, SWAPPED75, DATA, UNUSED_C),
    ROW(ATOM,  0x18a, F1 | U4, NEW, E, OPERATION, EVICTION, ATOM_TYPE, ORDER, PD, RD_SIZED, SWAPPED, DATA),
    ROW(ATOM,  0x1a2, F1 | U4, NEW, E, FLOAT_OPERATION, EVICTION, FLOAT_TYPE, ORDER, PD, RD_SIZED, SWAPPED, DATA),
    ROW(ATOM,  0x18b, F1, ALL, E, SWAP, EVICTION, SWAP_TYPE, ORDER, PD, RD_SIZED, SWAPPED, SWAPPED75, DATA, DATA2),
    ROW(ATOMS, 0x18c, F1 | U4, ALL, OPERATION, SWAP_TYPE, RD_SIZED, SHARED_STORED, DATA),
    ROW(ATOMS, 0x18c, U7, FROM(SM80), WHEN(87, 4, 11), NAMED("POPC"), NAMED("INC"), NAMED("32"), SIZE(BY_DATA, 4), RD, SHARED_STORED),
    ROW(ATOMS, 0x18d, F1, ALL, SWAP, SWAP_TYPE, RD_SIZED, SHARED_STORED, DATA, DATA2),
    ROW(RED,   0x18e, F4 | U4, OLD, E, REDUCTION, EVICTION, OLD_ATOM_TYPE, ORDER, REDUCED, STORED75, DATA),
    ROW(REDG,  0x18e, F4 | U4, NEW, E, REDUCTION, EVICTION, WHEN(75, 1, 0), ATOM_TYPE, ORDER, REDUCED, DATA),
    ROW(REDG,  0x1a6, F4 | U4, NEW, E, FLOAT_OPERATION, EVICTION, FLOAT_TYPE, ORDER, REDUCED, DATA),

    ROW(QSPC,  0x1aa, F1 | U4, ALL, E, SPACE, PD, RD, QUERIED),
    ROW(CCTL,  0x18f, F4, ALL, WHEN(24, 8, 255), CACHE, LINES),
    ROW(CCTL,  0x18f, F4, ALL, E, CACHE, LINE, FAR),
    ROW(CCTLL, 0x190, F4, ALL, LINE, LOADED_32),
    ROW(MEMBAR, 0x192, F4, ALL, FENCE_KIND, FENCE_SCOPE),
    ROW(ERRBAR, 0x1ab, F4, ALL, NO_PARTS),
    ROW(CGAERRBAR, 0x1ab, F2, NEW, NO_PARTS),
    {0},
};
/* clang-format on */
