/* The texture unit: addressing, reading and filtering of texels (CUDA Programming Guide, "Texture
 * Fetching"). */
#ifndef WARPSAN_CPU_EXEC_TEXTURE_H
#define WARPSAN_CPU_EXEC_TEXTURE_H

#include "cpu/exec/access.h"

enum { TEXEL_CHANNELS = 4 };

/* One thread's use of a texture or surface. */
typedef struct {
    warp *warp;
    const uop *uop;
    unsigned lane;
    exec_texture texture;
} sampler;

/* The bits of an integer or of an f32 in each channel. */
typedef struct {
    uint32_t channels[TEXEL_CHANNELS];
} texel;

typedef struct {
    unsigned dimensions;
    float at[3];
    uint32_t layer;
} texture_place;

/* Fails the launch if the handle is not that of a texture. */
void sampler_open(sampler *s, uint64_t handle);

uint32_t sampler_texel_bytes(const sampler *s);

uint64_t sampler_address(const sampler *s, uint64_t x_bytes, uint32_t y, uint32_t z);

/* By index; zeros outside the texture. */
texel sampler_fetch(const sampler *s, const int64_t index[3]);

texel sampler_sample(const sampler *s, texture_place place);

/* One channel of each of the four texels that filtering would blend. */
texel sampler_gather(const sampler *s, texture_place place, unsigned channel);

/* The place on a face of cube number `cube` that a direction points to. */
texture_place cube_place(const exec_texture *t, const float direction[3], uint32_t cube);

#endif
