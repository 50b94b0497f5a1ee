/* Operations on whole rows, and the table of integer formats. */
#include "cpu/exec/lanes.h"

#define LOW_BITS(n) ((n) >= 64 ? UINT64_MAX : (UINT64_C(1) << (n) % 64) - 1)
#define SIGN_BIT(n) (LOW_BITS(n) - (LOW_BITS(n) >> 1))

const int_format int_formats[TYPE_COUNT] = {
#define X(id, text, bits, class) \
    [TY_##id] = {LOW_BITS(bits), CLASS_##class == CLASS_SIGNED ? SIGN_BIT(bits) : 0, bits},
    PTX_TYPES(X)
#undef X
};

VECTORISED void row_merge(uint64_t *to, const uint64_t *from, lane_mask lanes)
{
    FOR_ALL_LANES (lane)
        to[lane] ^= (to[lane] ^ from[lane]) & lane_fill(lanes, lane);
}

VECTORISED lane_mask row_find(const uint64_t *row, uint64_t value)
{
    uint64_t found = 0;
    FOR_ALL_LANES (lane)
        found |= (uint64_t)(row[lane] == value) << lane;
    return (lane_mask)found;
}
