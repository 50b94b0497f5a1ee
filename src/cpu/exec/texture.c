/* Samples textures. */
#include "cpu/exec/texture.h"

#include "cpu/exec/real.h"

#include <assert.h>
#include <math.h>

enum { WEIGHT_BITS = 8, WEIGHT_STEPS = 1 << WEIGHT_BITS, CUBE_FACES = 6, OUTSIDE = -1 };

void sampler_open(sampler *s, uint64_t handle)
{
    access_form form = {SPACE_GLOBAL, sizeof s->texture, _Alignof(exec_texture), ACCESS_READ};
    const exec_texture *t = &s->texture;
    memcpy(&s->texture, access_lane(s->warp, s->uop, s->lane, handle, form), sizeof *t);
    bool is_valid = t->handle == handle && t->channels - 1 < TEXEL_CHANNELS &&
                    (unsigned)t->type < TYPE_COUNT && int_formats[t->type].bits - 8 <= 24 &&
                    t->size[0] && t->size[1] && t->size[2];
    if (!is_valid)
        warp_fault(s->warp, s->uop, s->lane, EXEC_ILLEGAL_ADDRESS,
                   "0x%llx is no texture or surface", (unsigned long long)handle);
}

uint32_t sampler_texel_bytes(const sampler *s)
{
    return int_formats[s->texture.type].bits / 8 * s->texture.channels;
}

uint64_t sampler_address(const sampler *s, uint64_t x_bytes, uint32_t y, uint32_t z)
{
    const exec_texture *t = &s->texture;
    return t->address + ((uint64_t)z * t->size[1] + y) * t->row_bytes + x_bytes;
}

/* ---- Texels ---- */

static uint32_t channel_value(const exec_texture *t, uint32_t bits)
{
    const int_format f = int_formats[t->type];
    if (t->type == TY_F16)
        return f32_bits(minifloat_value(TY_F16, bits));
    int64_t number = (int64_t)int_extend(f, bits);
    if (t->type == TY_F32 || !(t->flags & EXEC_TEXTURE_SCALES_VALUES))
        return (uint32_t)number;
    return f32_bits(fmaxf((float)number / (float)(f.mask ^ f.sign), -1));
}

static bool is_inside(const exec_texture *t, const int64_t index[3])
{
    return (uint64_t)index[0] < t->size[0] && (uint64_t)index[1] < t->size[1] &&
           (uint64_t)index[2] < t->size[2];
}

texel sampler_fetch(const sampler *s, const int64_t index[3])
{
    const exec_texture *t = &s->texture;
    texel out = {0};
    if (!is_inside(t, index))
        return out;
    uint32_t size_bytes = sampler_texel_bytes(s), channel_bytes = int_formats[t->type].bits / 8;
    uint64_t address =
        sampler_address(s, (uint64_t)index[0] * size_bytes, (uint32_t)index[1], (uint32_t)index[2]);
    access_form form = {SPACE_GLOBAL, size_bytes, channel_bytes, ACCESS_READ};
    const uint8_t *bytes = access_lane(s->warp, s->uop, s->lane, address, form);
    for (size_t i = 0; i < t->channels; i++)
        out.channels[i] =
            channel_value(t, (uint32_t)load_word(channel_bytes, bytes + i * channel_bytes));
    return out;
}

/* ---- Addressing ---- */

/* Wrapping and mirroring need scaled coordinates; without them, they clamp. */
static int64_t index_within(const exec_texture *t, unsigned axis, int64_t index)
{
    int64_t size = t->size[axis];
    exec_texture_edge edge = t->edges[axis];
    assert(size > 0);
    if (index >= 0 && index < size)
        return index;
    if (edge == EXEC_EDGE_BORDER)
        return OUTSIDE;
    if (edge == EXEC_EDGE_CLAMP || !(t->flags & EXEC_TEXTURE_SCALES_COORDINATES))
        return int_clamp(index, 0, size - 1);
    int64_t period = edge == EXEC_EDGE_WRAP ? size : 2 * size;
    index = (index % period + period) % period;
    return index < size ? index : period - 1 - index;
}

/* The texels around a place: the lowest of them, and how far the place lies toward the next. */
typedef struct {
    texture_place place;
    int64_t first[3];
    float weights[3];
} footprint;

static int64_t floor_of(double x)
{
    x = MAX(MIN(x, 0x1p48), -0x1p48);
    return (int64_t)x - ((double)(int64_t)x > x);
}

static footprint footprint_of(const exec_texture *t, texture_place place, bool blends)
{
    footprint f = {place};
    for (unsigned axis = 0; axis < place.dimensions; axis++) {
        double at = isnan(place.at[axis]) ? 0 : place.at[axis];
        if (t->flags & EXEC_TEXTURE_SCALES_COORDINATES)
            at *= t->size[axis];
        int64_t steps = floor_of(blends ? (at - 0.5) * WEIGHT_STEPS + 0.5 : at * WEIGHT_STEPS);
        f.first[axis] = steps >> WEIGHT_BITS;
        f.weights[axis] = (float)(steps & (WEIGHT_STEPS - 1)) / WEIGHT_STEPS;
    }
    return f;
}

/* `corner` has a bit for each axis. */
static texel corner_texel(const sampler *s, const footprint *f, unsigned corner)
{
    const exec_texture *t = &s->texture;
    int64_t index[3] = {0, 0, MIN(f->place.layer, t->size[2] - 1)};
    for (unsigned axis = 0; axis < f->place.dimensions; axis++)
        index[axis] = index_within(t, axis, f->first[axis] + (corner >> axis & 1));
    if (is_inside(t, index))
        return sampler_fetch(s, index);
    texel border = {0};
    memcpy(border.channels, t->border, t->channels * sizeof *t->border);
    return border;
}

/* ---- Filtering ---- */

static double corner_weight(const footprint *f, unsigned corner)
{
    double weight = 1;
    for (unsigned axis = 0; axis < f->place.dimensions; axis++)
        weight *= corner >> axis & 1 ? f->weights[axis] : 1 - f->weights[axis];
    return weight;
}

__attribute__((flatten)) texel sampler_sample(const sampler *s, texture_place place)
{
    bool blends = s->texture.flags & EXEC_TEXTURE_BLENDS;
    footprint f = footprint_of(&s->texture, place, blends);
    if (!blends)
        return corner_texel(s, &f, 0);
    double sums[TEXEL_CHANNELS] = {0};
    for (unsigned corner = 0; corner < 1U << place.dimensions; corner++) {
        double weight = corner_weight(&f, corner);
        texel part = weight > 0 ? corner_texel(s, &f, corner) : (texel){0};
        for (unsigned i = 0; i < TEXEL_CHANNELS; i++)
            sums[i] += weight * f32_of(part.channels[i]);
    }
    texel out;
    for (unsigned i = 0; i < TEXEL_CHANNELS; i++)
        out.channels[i] = f32_result((float)sums[i]);
    return out;
}

texel sampler_gather(const sampler *s, texture_place place, unsigned channel)
{
    static const unsigned corners[TEXEL_CHANNELS] = {2, 3, 1, 0};
    footprint f = footprint_of(&s->texture, place, true);
    texel out;
    for (unsigned i = 0; i < TEXEL_CHANNELS; i++)
        out.channels[i] = corner_texel(s, &f, corners[i]).channels[channel];
    return out;
}

texture_place cube_place(const exec_texture *t, const float direction[3], uint32_t cube)
{
    const float x = direction[0], y = direction[1], z = direction[2];
    const float on_face[CUBE_FACES][2] = {{-z, -y}, {z, -y}, {x, z}, {x, -z}, {x, -y}, {-x, -y}};
    unsigned axis = fabsf(z) >= fmaxf(fabsf(x), fabsf(y)) ? 2 : fabsf(y) >= fabsf(x);
    unsigned face = 2 * axis + (direction[axis] < 0);
    texture_place place = {.dimensions = 2,
                           .layer = MIN(cube, (t->size[2] - 1) / CUBE_FACES) * CUBE_FACES + face};
    for (unsigned i = 0; i < 2; i++)
        place.at[i] = (on_face[face][i] / fabsf(direction[axis]) + 1) / 2;
    return place;
}
