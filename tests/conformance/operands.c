/* Generates edge and seeded random operands, with integer arithmetic alone. */
#include "conformance/operands.h"

#include "base/memory.h"

#include <math.h>

static const operand_kind kinds[] = {
    {"pred", "pred", DRAW_INTEGER, 1, 1},        {"b16", "b16", DRAW_INTEGER, 16, 1},
    {"b32", "b32", DRAW_INTEGER, 32, 1},         {"b64", "b64", DRAW_INTEGER, 64, 1},
    {"count", "b32", DRAW_COUNT, 32, 1},         {"byte", "b32", DRAW_COUNT, 8, 1},
    {"f16", "b16", DRAW_FLOAT, 16, 1, 10},       {"f16x2", "b32", DRAW_FLOAT, 16, 2, 10},
    {"bf16", "b16", DRAW_FLOAT, 16, 1, 7},       {"bf16x2", "b32", DRAW_FLOAT, 16, 2, 7},
    {"f32", "b32", DRAW_FLOAT, 32, 1, 23},       {"f64", "f64", DRAW_FLOAT, 64, 1, 52},
    {"mild_f8x4", "b32", DRAW_MILD, 8, 4, 3},    {"mild_f16x2", "b32", DRAW_MILD, 16, 2, 10},
    {"mild_bf16x2", "b32", DRAW_MILD, 16, 2, 7}, {"mild_f32", "b32", DRAW_MILD, 32, 1, 23},
    {"mild_f64", "f64", DRAW_MILD, 64, 1, 52},   {"angle", "b32", DRAW_ANGLE, 32, 1, 23},
};

const operand_kind *operand_kind_named(str name)
{
    /* Signed and unsigned integers are bits, and bytes travel in 16 of them. */
    bool is_integer = name.length > 1 && (name.at[0] == 's' || name.at[0] == 'u');
    str width = {name.at + 1, name.length - 1};
    if (is_integer && str_is(width, "8"))
        width = str_of("16");
    for (const operand_kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++)
        if (is_integer ? kind->name[0] == 'b' && str_is(width, kind->name + 1)
                       : str_is(name, kind->name))
            return kind;
    return NULL;
}

/* SplitMix64. */
static uint64_t next_random(uint64_t *state)
{
    uint64_t z = *state += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}

static uint64_t low_bits(unsigned count)
{
    return count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

/* ---- Integers ---- */

static uint64_t integer_edge(unsigned bits, unsigned which)
{
    uint64_t max = low_bits(bits - 1), half = low_bits(bits / 2);
    const uint64_t edges[EDGE_VALUES / 2] = {
        0,        1,         2,          6,    0x7f,     0x80,    0xff, 0x7fff,
        0x7fffff, 0x1000001, 0x7f80ff01, half, half + 1, max - 1, max,  max / 3};
    return which % 2 ? ~edges[which / 2] : edges[which / 2];
}

static uint64_t count_edge(unsigned which)
{
    static const uint64_t edges[EDGE_VALUES] = {
        0,  1,  2,  3,  4,  5,  7,  8,  9,   12,  15,  16,  17,  23,      24,         30,
        31, 32, 33, 40, 48, 63, 64, 65, 127, 128, 255, 256, 257, 0x10001, 0x80000000, 0xffffffff};
    return edges[which];
}

static uint64_t integer_random(unsigned bits, uint64_t *state)
{
    uint64_t value = next_random(state), choice = next_random(state);
    if (choice % 2 || bits == 1)
        return value;
    value &= low_bits((unsigned)(choice / 4 % bits) + 1);
    return choice % 4 ? -value : value;
}

/* ---- Floats ---- */

static int64_t bias(const operand_kind *kind)
{
    return (int64_t)low_bits(kind->bits - kind->fraction_bits - 2);
}

static uint64_t make_float(const operand_kind *kind, bool negative, int64_t exponent,
                           uint64_t fraction)
{
    uint64_t field = (uint64_t)MAX(MIN(exponent + bias(kind), 2 * bias(kind) + 1), 0);
    return (uint64_t)negative << (kind->bits - 1) | field << kind->fraction_bits |
           (fraction & low_bits(kind->fraction_bits));
}

static uint64_t float_edge(const operand_kind *kind, unsigned which)
{
    const int64_t top = bias(kind), point = kind->fraction_bits;
    const uint64_t half = UINT64_C(1) << (point - 1), all = UINT64_MAX;
    const struct {
        int64_t exponent;
        uint64_t fraction;
    } edges[EDGE_VALUES / 2] = {
        {-top, 0},       {-top, 1},    {-top, all},         {1 - top, 0},
        {-point - 1, 0}, {-1, 0},      {-1, all},           {0, 0},
        {0, 1},          {0, half},    {1, half / 2},       {MIN(31, top), 0},
        {top, all},      {top + 1, 0}, {top + 1, half + 2}, {top + 1, 5},
    };
    return make_float(kind, which % 2, edges[which / 2].exponent, edges[which / 2].fraction);
}

/* Favours short fractions, which tie, and the exponents where other formats and integers end. */
static uint64_t float_random(const operand_kind *kind, uint64_t *state)
{
    static const int64_t centres[] = {0,  0,  0,   0,  0,   0,   8,    15,
                                      31, 63, 127, -9, -20, -63, -130, -146};
    uint64_t choice = next_random(state), fraction = next_random(state);
    if (choice % 8 == 0)
        return fraction;
    if (choice % 8 < 4)
        fraction &= ~low_bits((unsigned)(next_random(state) % kind->fraction_bits));
    int64_t centre = centres[choice / 8 % COUNT_OF(centres)];
    centre = MAX(MIN(centre, bias(kind) - 3), -bias(kind));
    return make_float(kind, choice >> 63, centre + (int64_t)(choice / 128 % 7) - 3, fraction);
}

static uint64_t element_value(const operand_kind *kind, unsigned edge, uint64_t *state)
{
    uint64_t choice = next_random(state);
    bool is_edge = edge < EDGE_VALUES;
    switch (kind->rule) {
    case DRAW_INTEGER:
        return is_edge ? integer_edge(kind->bits, edge) : integer_random(kind->bits, state);
    case DRAW_COUNT:
        return is_edge ? count_edge(edge) : choice % 70;
    case DRAW_FLOAT:
        return is_edge ? float_edge(kind, edge) : float_random(kind, state);
    case DRAW_MILD:
        return make_float(kind, choice >> 63, (int64_t)(choice % 7) - 4, next_random(state));
    case DRAW_ANGLE: /* up to 3 */
        return choice >> 63 << 31 |
               (choice % 4 ? 0x3e000000 + choice % 0x2400000 : choice % 0x40400000);
    }
    return 0;
}

uint64_t operand_value(const operand_kind *kind, unsigned position, unsigned index)
{
    uint64_t state = (uint64_t)position << 32 | index, value = 0;
    state = next_random(&state);
    for (unsigned element = 0; element < kind->elements; element++) {
        unsigned edge = position == 0 ? index : index / EDGE_VALUES;
        if (position > 1 || element)
            edge = (unsigned)next_random(&state);
        edge = index < CASES / 2 ? edge % EDGE_VALUES : EDGE_VALUES;
        value |= (element_value(kind, edge, &state) & low_bits(kind->bits)) << element * kind->bits;
    }
    return value;
}

double operand_real(const operand_kind *kind, uint64_t value, unsigned element)
{
    value = value >> element * kind->bits & low_bits(kind->bits);
    uint64_t fraction = value & low_bits(kind->fraction_bits);
    int64_t field = (int64_t)((value & low_bits(kind->bits - 1)) >> kind->fraction_bits);
    double magnitude = ldexp((double)(fraction + ((uint64_t)(field != 0) << kind->fraction_bits)),
                             (int)(MAX(field, 1) - bias(kind) - kind->fraction_bits));
    if (field > 2 * bias(kind))
        magnitude = fraction ? NAN : INFINITY;
    return value > low_bits(kind->bits - 1) ? -magnitude : magnitude;
}
