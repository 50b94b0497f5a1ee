/* The encodings of asynchronous copies, and of the barriers in memory that wait for them. */
#include "sass/memory_parts.h"

/* clang-format off */
#define COPIED {32, 12}, .register_at = 24, .count = 2, .uniform_at = 64, .descriptor_bit = 76
FIELD(COPY_TO,      address, {44, 20}, .register_at = 16);
FIELD(COPY_FROM80,  address, COPIED, .wide_bit = 70, .only = BEFORE(SM100));
FIELD(COPY_FROM100, address, COPIED, .wide_bit = 83, .only = FROM(SM100));
/* One pair holds the base in shared memory, and then the high half of the descriptor. */
FIELD(PAIRED_TO,      address, {44, 20}, .register_at = 16, .uniform_at = 64);
FIELD(PAIRED_FROM80,  address, COPIED, .wide_bit = 70, .traits = FOLLOWS, .only = BEFORE(SM100));
FIELD(PAIRED_FROM100, address, COPIED, .wide_bit = 83, .traits = FOLLOWS, .only = FROM(SM100));
FIELD(REMOTE,         address, OFFSET, .register_at = 24, .count = 2, .uniform_at = 64, .wide_bit = 90);
FIELD(REMOTE_SUM,     address, OFFSET, .register_at = 24, .count = 2, .uniform_at = 64, .wide_bit = 72);
FIELD(UNIFORM_SHARED, address, OFFSET, .uniform_at = 24);
FIELD(BOX,            address, .uniform_at = 32, .count = BY_SOURCE);
FIELD(MAP,            address, .uniform_at = 24, .count = 2);
FIELD(BULK_TO,        address, .uniform_at = 32, .count = 2);
FIELD(BULK_FROM,      address, .uniform_at = 24, .count = BY_SOURCE);
FIELD(PHASE90,        condition, {70, 2}, .value = 1, .only = SM90);
FIELD(PHASE100,       condition, {76, 1}, .value = 1, .only = FROM(SM100));
FIELD(MULTICAST,      flag, {75, 1}, .name = "MULTICAST");
FIELD(TWO_BLOCKS,     flag, {85, 1}, .name = "2CTA", .only = SM100);
FIELD(BYTE_MASK,      flag, {84, 1}, .name = "DST_G_BYTE_MASK", .only = FROM(SM100));

#define PREFETCHES CHOICES({""}, {"LTC64B"}, {"LTC128B"}, {"LTC256B"})
FIELD(PREFETCH80,  modifier, {71, 2}, .only = BEFORE(SM100), PREFETCHES);
FIELD(PREFETCH100, modifier, {72, 2}, .only = FROM(SM100), PREFETCHES);
FIELD(WIDTH80,     modifier, {73, 3}, .only = BEFORE(SM100), .count = BY_DATA, CHOICES(WORD_TYPES));
FIELD(WIDTH100,    modifier, {74, 2}, .only = FROM(SM100), .count = BY_DATA, CHOICES({"", .bytes = 4}, {"64", .bytes = 8}, {"128", .bytes = 16}));
#define COUNTS CHOICES({""}, {"ARVCNT"}, {"TRANSCNT"})
FIELD(COUNT90,      modifier, {70, 2}, .only = SM90, COUNTS);
FIELD(COUNT100,     modifier, {76, 2}, .only = FROM(SM100), COUNTS);
MODIFIER(BYPASS,    81, 1, {"BYPASS"}, {""});
MODIFIER(VIEW,      72, 2, {"S"}, {"G"}, {"T", .only = SM100});
MODIFIER(ARRIVAL,   73, 2, {""}, {"TMASK"}, {"RED"});
MODIFIER(AMOUNTS,   84, 3, {""}, {"A1T0"}, {"A0T1"}, {"A0TR"}, {"A0TX"}, {"ART0"});
MODIFIER(LINE,      72, 1, {"IV"}, {"WB"});
MODIFIER(MAP_LINE,  82, 1, {"IV"}, {"PF"});
MODIFIER(CAST,      72, 1, {"SELFCAST"}, {"BROADCAST"});
MODIFIER(BULK_TYPE, 81, 4, {""}, {"S32"}, {"U64"}, {"S64"}, {"F16", "RN"}, {"F32", "RN"}, {"F32", "FTZ", "RN"}, {"F64", "RN"}, {"BF16", "RN"});
SIZER(SUM_TYPE,     BY_DATA,   73, 3, {"", .bytes = 4}, {"S32", .bytes = 4}, {"64", .bytes = 8});
SIZER(WAY,          BY_SOURCE, 73, 2, [1] = {"S", "G", .bytes = 8}, {"G", "S"}, {"S", "S"});
SIZER(DIMENSIONS,   BY_SOURCE, 79, 3, {"1D", .bytes = 4}, {"2D", .bytes = 8}, {"3D", .bytes = 12}, {"4D", .bytes = 16}, {"5D", .bytes = 20});
/* Four rows take three more coordinates than one. */
SIZER(LOAD_MODE,  BY_SOURCE, 82, 3, {""}, {"IM2COL"}, {"W128", .only = FROM(SM100)}, {"W", .only = FROM(SM100)}, {"GATHER4", .bytes = 12, .only = FROM(SM100)});
SIZER(GATHER,     BY_SOURCE, 84, 1, {""}, {"GATHER4", .bytes = 12, .only = FROM(SM100)});
SIZER(STORE_MODE, BY_SOURCE, 82, 2, {""}, {"IM2COL"}, {"SCATTER4", .bytes = 12, .only = FROM(SM100)});

#define COPY NAMED("E"), SHOWN, BYPASS, EVICTION, PREFETCH80, PREFETCH100, WIDTH80, WIDTH100, FLAG(82, "ZFILL")
#define BARRIER SIZE(BY_DATA, 8)
#define ADDRESSES(count) SIZE(BY_SOURCE, 4 * (count))
/* With or without a policy for the cache. */
#define BULK(id, code, forms, ...)                  \
    UNIFORM(id, code, forms, FROM(SM90), __VA_ARGS__), \
    UNIFORM(id, code, forms, FROM(SM90), WHEN(76, 1, 1), __VA_ARGS__, BRACKETED("desc", UR, 40, 2))

const sass_row sass_async_rows[] = {
    ROW(LDGSTS,    0x1ae, U7, FROM(SM80), COPY, COPY_TO, COPY_FROM80, COPY_FROM100, PS_IF_ANY),
    ROW(LDGSTS,    0x1ae, U6, FROM(SM80), COPY, PAIRED_TO, PAIRED_FROM80, PAIRED_FROM100, PS_IF_ANY),
    ROW(LDGDEPBAR, 0x1af, F4, FROM(SM80), NO_PARTS),
    ROW(ARRIVES,   0x1b0, U4, FROM(SM80), NAMED("LDGSTSBAR"), WHEN(73, 3, 5), NAMED("64"), BARRIER, COUNT90, COUNT100, STORED_32),
    ROW(STAS,      0x1bd, U6, FROM(SM90), WORDS, REMOTE, DATA),
    ROW(REDAS,     0x1be, U6, FROM(SM90), REDUCTION, SUM_TYPE, REMOTE_SUM, DATA),
    ROW(FENCE,     0x1c6, F1, FROM(SM90), NAMED("VIEW"), NAMED("ASYNC"), VIEW),

    ROW(SYNCS,     0x1a7, U4, FROM(SM90), NAMED("ARRIVE"), NAMED("TRANS64"), ARRIVAL, FLAG(75, "OPTOUT"), AMOUNTS, BARRIER, RD_SIZED, STORED_32, RB),
    ROW(SYNCS,     0x1a7, U2, FROM(SM90), PHASE90, PHASE100, NAMED("PHASECHK"), NAMED("TRANS64"), FLAG(72, "TRYWAIT"), BARRIER, PD, STORED_32, RB),
    ROW(SYNCS,     0x1b1, U4, FROM(SM90), NAMED("CCTL"), LINE, BARRIER, STORED_32),
    ROW(SYNCS,     0x1b1, F4, FROM(SM90), NAMED("CCTL"), NAMED("IVALL")),
    UNIFORM(SYNCS, 0x1b2, U2, FROM(SM90), TAG(72, "EXCH"), NAMED("64"), BARRIER, RD_SIZED, UNIFORM_SHARED, DATA),
    UNIFORM(SYNCS, 0x1b2, U4, FROM(SM90), NAMED("LD"), NAMED("64"), BARRIER, RD_SIZED, UNIFORM_SHARED),

    BULK(UBLKCP,            0x1ba, U1, WAY, MULTICAST, BYTE_MASK, BULK_TO, BULK_FROM, RC),
    BULK(UBLKRED,           0x1bb, U1, WHEN(74, 1, 1), WAY, REDUCTION, BULK_TYPE, BULK_TO, BULK_FROM, RC),
    BULK(UBLKPF,            0x1bc, U1, NAMED("L2"), MAP, RC),
    BULK(UTMALDG,           0x1b4, U2, DIMENSIONS, GATHER, TWO_BLOCKS, ADDRESSES(2), BOX, MAP),
    BULK(UTMALDG,           0x1b4, U1, DIMENSIONS, LOAD_MODE, MULTICAST, TWO_BLOCKS, ADDRESSES(2), BOX, MAP, RC),
    BULK(UTMASTG,           0x1b5, U1, DIMENSIONS, STORE_MODE, ADDRESSES(1), BOX, MAP),
    BULK(UTMAREDG,          0x1b6, U1, DIMENSIONS, FLAG(82, "IM2COL"), REDUCTION, ADDRESSES(1), BOX, MAP),
    BULK(UTMAPF,            0x1b8, U2, NAMED("L2"), DIMENSIONS, GATHER, BOX, MAP),
    BULK(UTMAPF,            0x1b8, U1, NAMED("L2"), DIMENSIONS, LOAD_MODE, BOX, MAP, RC),
    UNIFORM(UTMACCTL,       0x1b9, U4, FROM(SM90), MAP_LINE, MAP),
    UNIFORM(UTMACMDFLUSH,   0x1b7, F4, FROM(SM90), NO_PARTS),
    UNIFORM(UMEMSETS,       0x1cb, U1, FROM(SM100), NAMED("64"), UNIFORM_SHARED, WHEN(32, 8, 255), RB, RC),
    UNIFORM(UGETNEXTWORKID, 0x1ca, U1, FROM(SM100), CAST, PART(address, .uniform_at = 24), PART(other, {24}, .name = "", .file = FILE_UR, .traits = FOLLOWS)),
    {0},
};
/* clang-format on */
