/* GASan's allocator: a pool with red zones, and its shadow. Both grow in place. */
#include "scheme/gasan.h"

#include "scheme/backing.h"
#include "scheme/pool.h"
#include "scheme/scheme.h"

typedef struct {
    scheme_config config;
    backing memory;
    first_fit_pool pool;
    growing_range metadata;
    uint64_t shadow_bytes;
} gasan_state;

static void *create(const scheme_config *config, const scheme_device *device)
{
    gasan_state *s = heap_alloc(sizeof *s);
    *s = (gasan_state){*config, {device}, .metadata.start = GASAN_METADATA};
    return s;
}

static bool grow_shadow(void *state)
{
    gasan_state *s = state;
    uint64_t size_bytes = gasan_shadow_bytes(s->config.variant, s->pool.reached_bytes);
    uint64_t mask = size_bytes - 1;
    if (size_bytes == s->shadow_bytes)
        return true;
    if (!backing_grow(&s->memory, &s->metadata, GASAN_SHADOW - GASAN_METADATA + size_bytes))
        return false;
    s->memory.device->write(GASAN_METADATA, &mask, sizeof mask);
    s->shadow_bytes = size_bytes;
    return true;
}

static void paint(const gasan_state *s, pool_block taken, bool is_accessible)
{
    unsigned scale = s->config.variant, last_bytes = taken.size_bytes % (1U << scale);
    uint64_t first = GASAN_SHADOW + (taken.offset_bytes >> scale),
             whole = taken.size_bytes >> scale;
    if (whole)
        s->memory.device->fill(first, gasan_encode(scale, is_accessible << scale), 1, whole);
    if (last_bytes)
        s->memory.device->fill(first + whole, gasan_encode(scale, is_accessible * last_bytes), 1,
                               1);
}

static uint64_t zone_start(pool_block taken)
{
    return GASAN_POOL + taken.offset_bytes - taken.zone_bytes;
}

static uint64_t zone_end(pool_block taken)
{
    return GASAN_POOL + taken.offset_bytes + taken.size_bytes + taken.zone_bytes;
}

static bool place(void *state, scheme_buffer *buffer)
{
    gasan_state *s = state;
    pool_block taken = {0, buffer->size_bytes,
                        gasan_red_zone_bytes(buffer->size_bytes, s->config.red_zone_percent,
                                             s->config.least_red_zone_bytes)};
    uint64_t reached_bytes = s->pool.reached_bytes;
    if (!pool_take(&s->pool, &taken, GASAN_POOL_BYTES))
        return false;
    bool is_held = backing_hold(&s->memory, zone_start(taken), zone_end(taken));
    if (!is_held || !grow_shadow(s)) {
        if (is_held)
            backing_drop(&s->memory, zone_start(taken), zone_end(taken));
        pool_give_back(&s->pool, taken.offset_bytes);
        s->pool.reached_bytes = reached_bytes;
        return false;
    }
    paint(s, taken, true);
    buffer->start = buffer->base = GASAN_POOL + taken.offset_bytes;
    buffer->end = buffer->base + ALIGN_UP(taken.size_bytes, SCHEME_BUFFER_ALIGNMENT);
    return true;
}

static void release(void *state, scheme_buffer buffer)
{
    gasan_state *s = state;
    pool_block taken = pool_give_back(&s->pool, buffer.base - GASAN_POOL);
    paint(s, taken, false);
    backing_drop(&s->memory, zone_start(taken), zone_end(taken));
}

SCHEME_RUNTIME(gasan_ptx);

const scheme gasan_scheme = {
    {GASAN_FIRST_ADDRESS, GASAN_METADATA + GASAN_POOL_BYTES, create, place, release, grow_shadow},
    {gasan_ptx},
};
