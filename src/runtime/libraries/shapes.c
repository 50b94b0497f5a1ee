/* The shapes of operands that follow from a call's arguments alone, and the sizes of CUDA's types.
 */
#include "runtime/libraries/table.h"

#include "base/memory.h"

extent shape_run(const shape_input *in)
{
    return extent_of_run(in->values[0]);
}

extent shape_product(const shape_input *in)
{
    extent whole = extent_of_run(1);
    for (size_t i = 0; i < in->value_count; i++)
        whole = extent_times(whole, in->values[i]);
    return whole;
}

extent shape_shorter(const shape_input *in)
{
    extent one = extent_of_run(MIN(in->values[0], in->values[1]));
    return in->value_count > 2 ? extent_times(one, in->values[2]) : one;
}

extent shape_vector(const shape_input *in)
{
    return extent_of_vector(in->values[0], in->values[1]);
}

extent shape_forward_vector(const shape_input *in)
{
    return in->values[1] > 0 ? shape_vector(in) : (extent){0};
}

static int64_t chosen_size(const shape_input *in)
{
    return in->values[0] ? in->values[2] : in->values[1];
}

extent shape_either_vector(const shape_input *in)
{
    return extent_of_vector(chosen_size(in), in->values[3]);
}

extent shape_matrix(const shape_input *in)
{
    int64_t rows = in->values[0], columns = in->values[1], leading = in->values[2];
    bool is_transposed = in->value_count > 3 && in->values[3];
    if (is_transposed)
        return extent_of_matrix(columns, rows, leading); /* NOLINT(*-suspicious-call-argument) */
    return extent_of_matrix(rows, columns, leading);
}

extent shape_either_square(const shape_input *in)
{
    return extent_of_matrix(chosen_size(in), chosen_size(in), in->values[3]);
}

extent shape_band(const shape_input *in)
{
    const int64_t *v = in->values;
    return extent_of_band(v[0], v[1], v[2], v[3], v[4]);
}

extent shape_triangular_band(const shape_input *in)
{
    bool is_upper = in->values[0];
    int64_t order = in->values[1], diagonals = in->values[2];
    return extent_of_band(order, order, is_upper ? 0 : diagonals, is_upper ? diagonals : 0,
                          in->values[3]);
}

extent shape_packed(const shape_input *in)
{
    return extent_of_packed_triangle(in->values[0]);
}

/* By the value of a cudaDataType. */
static const struct {
    uint8_t part_bits;
    bool is_complex;
} data_types[] = {
    {32},       {64},       {16},       {8},        /* 32F, 64F, 16F, 8I */
    {32, true}, {64, true}, {16, true}, {8, true},  /* the same */
    {8},        {8, true},  {32},       {32, true}, /* 8U, 32I */
    {32},       {32, true}, {16},       {16, true}, /* 32U, 16BF */
    {4},        {4, true},  {4},        {4, true},  /* 4I, 4U */
    {16},       {16, true}, {16},       {16, true}, /* 16I, 16U */
    {64},       {64, true}, {64},       {64, true}, /* 64I, 64U */
    {8},        {8},        {8},                    /* 8F: E4M3, E5M2, UE8M0 */
    {6},        {6},        {4},                    /* 6F: E2M3, E3M2; 4F */
};

bool data_type_is_complex(int64_t type)
{
    return (uint64_t)type < COUNT_OF(data_types) && data_types[type].is_complex;
}

unsigned data_type_bits(int64_t type)
{
    if ((uint64_t)type >= COUNT_OF(data_types))
        return 0;
    return data_types[type].part_bits * (data_types[type].is_complex ? 2U : 1U);
}
