/* The encodings of asynchronous copies, and of the barriers in memory that wait for them. */
#include "sass/memory_parts.h"

/* clang-format off */
FIELD(COPY_TO,      address, {44, 20}, .register_at = 16);
FIELD(COPY_FROM,    address, {32, 12}, .register_at = 24, .count = 2, .uniform_at = 64, .descriptor_bit = 76, .wide_bit = 70);
MODIFIER(PREFETCH,  71, 2, {""}, {"LTC64B"}, {"LTC128B"}, {"LTC256B"});
MODIFIER(BYPASS,    81, 1, {"BYPASS"}, {""});
MODIFIER(VIEW,      72, 1, {"S"}, {"G"});

const sass_row sass_async_rows[] = {
    ROW(LDGSTS,    0x1ae, U7, FROM(SM80), NAMED("E"), SHOWN, BYPASS, EVICTION, PREFETCH, WORDS, FLAG(82, "ZFILL"), COPY_TO, COPY_FROM, PS_IF_ANY),
    ROW(LDGDEPBAR, 0x1af, F4, FROM(SM80), NO_PARTS),
    ROW(FENCE,     0x1c6, F1, FROM(SM90), NAMED("VIEW"), NAMED("ASYNC"), VIEW),
    {0},
};
/* clang-format on */
