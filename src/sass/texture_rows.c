/* The encodings of the instructions that use textures and surfaces. They have no address: what
 * stands in brackets are coordinates. */
#include "sass/memory_parts.h"

#define RESULT_MASK ((sass_field){72, 4})
#define SECOND_RESULT ((sass_field){64, 8})
#define GEOMETRY ((sass_field){61, 3})

static void set_registers(sass_reader *r, sass_size size, unsigned count)
{
    *sass_size_of(r, size) = count * sizeof(uint32_t);
}

/* The channels that the mask selects go to two runs of up to two registers. */
static bool sass_read_results(sass_reader *r, const sass_part *part)
{
    (void)part;
    unsigned count = __builtin_popcount(sass_get(r->out->word, RESULT_MASK));
    set_registers(r, BY_DATA, MIN(count, 2));
    set_registers(r, BY_RESULT, count - MIN(count, 2));
    return count > 2 || (count && sass_get(r->out->word, SECOND_RESULT) == SASS_NO_REGISTER);
}

static unsigned count_options(const sass_instr *instr)
{
    static const char *const options[] = {"LL", "LB", "AOFFI", "DC", "MS"};
    unsigned count = 0;
    for (size_t i = 0; i < COUNT_OF(options); i++)
        count += sass_has(instr, options[i]);
    return count;
}

/* The first run of arguments has the coordinates, and the second the handle and the options. Under
 * .SCR the runs share them evenly. TXD has the derivatives in the second, and the rest in the
 * first, where the offsets share a register with the layer. */
static bool sass_read_arguments(sass_reader *r, const sass_part *part)
{
    (void)part;
    enum { IS_LAYERED = 4 };
    unsigned geometry = sass_get(r->out->word, GEOMETRY);
    unsigned dimensions = MIN(geometry % IS_LAYERED + 1, 3), layers = geometry / IS_LAYERED;
    unsigned handles = r->form == F1, options = count_options(r->out);
    unsigned first = dimensions + layers, second = handles + options;
    if (r->row->op == SASS_TXD) {
        first = handles + dimensions + MAX(layers, options);
        second = 2 * dimensions;
    } else if (sass_has(r->out, "SCR")) {
        unsigned all = first + second;
        first = all > 2 ? 2 : 1;
        second = all - first;
    }
    set_registers(r, BY_SOURCE, first);
    set_registers(r, BY_EXTRA, second);
    return second <= (sass_has(r->out, "SCR") ? 2 : 4);
}

sass_register sass_handle_register(const sass_instr *instr)
{
    for (const sass_operand *x = instr->operands; x < instr->operands + instr->operand_count; x++)
        if (x->kind == OPERAND_REGISTER && x->reg.file == FILE_UR)
            return (sass_register){FILE_UR, x->reg.number, 1};
    return (sass_register){0};
}

/* clang-format off */
FIELD(RESULTS,     results, {0});
FIELD(ARGUMENTS,   arguments, {0});
FIELD(MASK,        immediate, {72, 4}, .traits = IS_OPTIONAL, .value = 15);
FIELD(SCATTERED,   flag, {60, 1}, .name = "SCR");
FIELD(NODEP,       flag, {90, 1}, .name = "NODEP");
FIELD(COMPARED,    flag, {78, 1}, .name = "DC");
FIELD(OFFSETS,     flag, {76, 1}, .name = "AOFFI");
FIELD(OFFSETS75,   flag, {76, 1}, .name = "AOFFI", .only = BEFORE(SM100));
FIELD(OFFSETS100,  flag, {56, 1}, .name = "AOFFI", .only = FROM(SM100));
FIELD(NDV75,       flag, {77, 1}, .name = "NDV", .only = BEFORE(SM100));
FIELD(CLAMPED75,   flag, {77, 1}, .name = "CL", .only = BEFORE(SM100));
FIELD(CLAMPED100,  flag, {76, 1}, .name = "CL", .only = FROM(SM100));
FIELD(SAMPLE75,    flag, {78, 1}, .name = "MS", .only = BEFORE(SM100));
FIELD(SAMPLE100,   flag, {77, 1}, .name = "MS", .only = FROM(SM100));
FIELD(LEVEL75,     modifier, {87, 3}, .only = BEFORE(SM100), CHOICES({""}, {"LZ"}, {"LB"}, {"LL"}));
FIELD(LEVEL100,    modifier, {59, 1}, {87, 3}, .only = FROM(SM100), CHOICES({""}, {"LZ"}, {"LB"}, {"LL"}));
FIELD(LOADED75,    modifier, {87, 3}, .only = BEFORE(SM100), CHOICES([1] = {"LZ"}, [3] = {"LL"}));
FIELD(LOADED100,   modifier, {87, 2}, .only = FROM(SM100), CHOICES({"LZ"}, {"LL"}));
FIELD(INDEX75,     immediate, {46, 8}, .only = BEFORE(SM100));
FIELD(NO_INDEX100, condition, {48, 8}, .value = 255, .only = FROM(SM100));
FIELD(SAMPLED,     other, {61, 3}, CHOICES({"1D"}, {"2D"}, {"3D"}, {"CUBE"}, {"ARRAY_1D"}, {"ARRAY_2D"}, [7] = {"ARRAY_CUBE"}));
FIELD(LOADED,      other, {61, 3}, CHOICES({"1D"}, {"2D"}, {"3D"}, [4] = {"ARRAY_1D"}, {"ARRAY_2D"}));
FIELD(GATHERED,    other, {61, 3}, CHOICES([1] = {"2D"}, [3] = {"CUBE"}, [5] = {"ARRAY_2D"}, [7] = {"ARRAY_CUBE"}));
FIELD(DERIVED,     other, {61, 3}, CHOICES({"1D"}, {"2D"}, [4] = {"ARRAY_1D"}, {"ARRAY_2D"}));
FIELD(QUERY,       other, {62, 2}, CHOICES({"TEX_HEADER_DIMENSION"}, {"TEX_HEADER_TEXTURE_TYPE"}));
FIELD(COORDINATES, other, {24}, .name = "", .file = FILE_R, .count = BY_SOURCE);
MODIFIER(CHANNEL,  87, 2, {"R"}, {"G"}, {"B"}, {"A"});
MODIFIER(OUTSIDE,  59, 2, {"IGN"}, {""}, {"TRAP"});
SIZER(SURFACE,     BY_SOURCE, 61, 3, {"1D", .bytes = 4}, {"1D_BUFFER", .bytes = 4}, {"1D_ARRAY", .bytes = 8}, {"2D", .bytes = 8},
    {"2D_ARRAY", .bytes = 12}, {"3D", .bytes = 12});
SIZER(CHANNELS,    BY_DATA, 72, 4, [1] = {"R", .bytes = 4}, [3] = {"RG", .bytes = 8}, [15] = {"", .bytes = 16});
SIZER(SUM_TYPE,    BY_DATA, 73, 3, {""}, {"S32"}, {"U64", .bytes = 8}, [5] = {"S64", .bytes = 8});

/* The handle lies in a constant bank, in a register, or in uniform registers. */
#define IN_BANK NUMBER(54, 5), NUMBER(40, 14)
#define IN_UNIFORM(count) USE(UR, 40, count), INDEX75, NO_INDEX100
#define RUNS RESULTS, ARGUMENTS, PD_IF_ANY, DEF(R, 64, BY_RESULT), RD_SIZED, USE(R, 24, BY_SOURCE), \
             REGISTER(R, 32, BY_EXTRA, .traits = IS_OPTIONAL)
#define TEXTURE(id, code, geometry, first, ...)                                                          \
    ROW(id, code, F5, BEFORE(SM90), LIST first, __VA_ARGS__, NODEP, RUNS, IN_BANK, geometry, MASK),       \
    ROW(id, (code) + 1, F1, BEFORE(SM90), LIST first, TAG(59, "B"), __VA_ARGS__, NODEP, RUNS, geometry, MASK), \
    ROW(id, code, U7, ALL, LIST first, __VA_ARGS__, NODEP, RUNS, IN_UNIFORM(2), geometry, MASK)
#define QUERIED(count) NODEP, RESULTS, DEF(R, 64, BY_RESULT), RD_SIZED, USE(R, 24, count), QUERY
#define ON_SURFACE(id, code, bank_form, register_form, ...)                \
    ROW(id, code, bank_form, BEFORE(SM90), __VA_ARGS__, IN_BANK),         \
    ROW(id, (code) + 1, register_form, BEFORE(SM90), __VA_ARGS__, RC),    \
    ROW(id, code, U7, ALL, __VA_ARGS__, IN_UNIFORM(1))
#define RAW NAMED("D"), FLAG(72, "BA"), SURFACE

const sass_row sass_texture_rows[] = {
    TEXTURE(TEX,  0x160, SAMPLED,  (SCATTERED), LEVEL75, LEVEL100, OFFSETS75, OFFSETS100, COMPARED, EVICTION, NDV75),
    TEXTURE(TLD,  0x166, LOADED,   (SCATTERED), LOADED75, LOADED100, OFFSETS75, OFFSETS100, EVICTION, SAMPLE75, SAMPLE100, CLAMPED75, CLAMPED100),
    TEXTURE(TLD4, 0x163, GATHERED, (SCATTERED, CHANNEL), OFFSETS, COMPARED, EVICTION),
    TEXTURE(TXD,  0x16c, DERIVED,  (NAMED("")), OFFSETS75, OFFSETS100, EVICTION),
    ROW(TXQ, 0x16f, F5, BEFORE(SM90), QUERIED(1), IN_BANK, NUMBER(72, 4)),
    ROW(TXQ, 0x170, F1, BEFORE(SM90), TAG(59, "B"), QUERIED(2), NUMBER(72, 4)),
    ROW(TXQ, 0x16f, U7, BEFORE(SM100), QUERIED(1), USE(UR, 40, 2), NUMBER(46, 8), NUMBER(72, 4)),
    ROW(TXQ, 0x16f, U7, FROM(SM100), QUERIED(1), USE(UR, 40, 2), WHEN(48, 6, 0), NUMBER(48, 6), NUMBER(72, 4)),

    ON_SURFACE(SULD,  0x199, F5, F4, RAW, EVICTION, TYPE, LOAD_ORDER, OUTSIDE, PD_IF_ANY, RD_SIZED, COORDINATES),
    ON_SURFACE(SUST,  0x19d, F5, F4, RAW, EVICTION, TYPE, ORDER, OUTSIDE, COORDINATES, DATA),
    ON_SURFACE(SUST,  0x19b, F5, F4, NAMED("P"), SURFACE, EVICTION, ORDER, CHANNELS, OUTSIDE, COORDINATES, DATA),
    ON_SURFACE(SURED, 0x19f, F2, F1, RAW, REDUCTION, EVICTION, SUM_TYPE, ORDER, OUTSIDE, COORDINATES, DATA),
    {0},
};
/* clang-format on */
