/* The parts that instructions with an address share. */
#ifndef WARPSAN_SASS_MEMORY_PARTS_H
#define WARPSAN_SASS_MEMORY_PARTS_H

#include "sass/encoding.h"

/* clang-format off */
#define OFFSET {40, 24}
#define NARROW_TYPES {"U8", .bytes = 1}, {"S8", .bytes = 1}, {"U16", .bytes = 2}, {"S16", .bytes = 2}
#define WORD_TYPES [4] = {"", .bytes = 4}, {"64", .bytes = 8}, {"128", .bytes = 16}
#define OPERATIONS {"ADD"}, {"MIN"}, {"MAX"}, {"INC"}, {"DEC"}, {"AND"}, {"OR"}, {"XOR"}

/* In shared or local memory. The uniform register lies where the instruction has no data. */
FIELD(LOADED_32, address, OFFSET, .register_at = 24, .uniform_at = 32);
FIELD(STORED_32, address, OFFSET, .register_at = 24, .uniform_at = 64);
FIELD(DATA,      register, {32}, .file = FILE_R, .count = BY_DATA);
FIELD(DATA2,     register, {64}, .file = FILE_R, .count = BY_DATA);

/* Before sm_90, this bit only makes nvdisasm print the descriptor, which is read either way. */
FIELD(SHOWN, ignored, {101, 1}, .only = AMPERE);

SIZER(TYPE,         BY_DATA, 73, 3, NARROW_TYPES, WORD_TYPES);
SIZER(WORDS,        BY_DATA, 73, 3, WORD_TYPES);
MODIFIER(EVICTION,  84, 3, {"EF"}, {""}, {"EL"}, {"LU"}, {"EU"}, {"NA"});
MODIFIER(REDUCTION, 87, 3, OPERATIONS);
MODIFIER(OPERATION, 87, 4, OPERATIONS, {"EXCH"});

FIELD(STRENGTH75, modifier, {79, 2}, .only = SM75, CHOICES({"CONSTANT"}, {""}, {"STRONG"}, {"MMIO"}));
FIELD(SCOPE75,    modifier, {77, 2}, .only = SM75, CHOICES({"CTA"}, {"SM"}, {"GPU"}, {"SYS"}));
FIELD(PRIVATE75,  flag,     {76, 1}, .only = SM75, .name = "PRIVATE");
#define ORDERS [5] = {"STRONG", "SM"}, {"STRONG", "GPU", "PRIVATE"}, {"STRONG", "GPU"}, {"MMIO", "GPU"}, \
               [10] = {"STRONG", "SYS"}, [12] = {"MMIO", "SYS"}
FIELD(LOAD_ORDER80, modifier, {77, 4}, .only = FROM(SM80), CHOICES({""}, [4] = {"CONSTANT"}, ORDERS));
FIELD(ORDER80,      modifier, {77, 4}, .only = FROM(SM80), CHOICES({""}, [4] = {"STRONG", "SM", "PRIVATE"}, ORDERS));
#define LOAD_ORDER STRENGTH75, SCOPE75, PRIVATE75, LOAD_ORDER80
#define ORDER      STRENGTH75, SCOPE75, PRIVATE75, ORDER80
/* clang-format on */

#endif
