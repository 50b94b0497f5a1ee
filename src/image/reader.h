/* Reads little-endian fields from untrusted bytes. Past the end, reads give zero and set a flag. */
#ifndef WARPSAN_IMAGE_READER_H
#define WARPSAN_IMAGE_READER_H

#include "base/str.h"

#include <stdint.h>

/* No container, and nothing unpacked from one, may be larger. */
#define IMAGE_LIMIT_BYTES ((uint64_t)4 << 30)

static inline bool bytes_slice(str whole, uint64_t offset, uint64_t size_bytes, str *part)
{
    if (offset > whole.length || size_bytes > whole.length - offset)
        return false;
    *part = (str){whole.at + offset, size_bytes};
    return true;
}

/* Copies a record out, since nothing in a file need be aligned. */
static inline bool bytes_copy(str whole, uint64_t offset, void *record, size_t size_bytes)
{
    str part;
    if (!bytes_slice(whole, offset, size_bytes, &part))
        return false;
    memcpy(record, part.at, size_bytes);
    return true;
}

/* Stops at the first difference, so it is safe on a short string whose length is not yet known. */
static inline bool bytes_start_with(str bytes, const char *magic)
{
    return bytes.length >= strlen(magic) && text_starts_with(bytes.at, magic);
}

typedef struct {
    str rest;
    bool overran;
} reader;

static inline str reader_take(reader *r, uint64_t size_bytes)
{
    if (size_bytes > r->rest.length) {
        *r = (reader){{"", 0}, true};
        return r->rest;
    }
    str part = {r->rest.at, size_bytes};
    r->rest = (str){part.at + size_bytes, r->rest.length - size_bytes};
    return part;
}

static inline uint64_t reader_fixed(reader *r, unsigned size_bytes)
{
    str part = reader_take(r, size_bytes);
    uint64_t value = 0;
    for (size_t i = 0; i < part.length && i < sizeof value; i++)
        value |= (uint64_t)(unsigned char)part.at[i] << (8 * i);
    return value;
}

static inline uint64_t reader_leb128(reader *r, bool is_signed)
{
    uint64_t value = 0, byte, shift = 0;
    do {
        byte = reader_fixed(r, 1);
        value |= shift < 64 ? (byte & 0x7f) << shift : 0;
        shift += 7;
    } while (byte & 0x80);
    return is_signed && (byte & 0x40) && shift < 64 ? value | UINT64_MAX << shift : value;
}

static inline const char *reader_text(reader *r)
{
    return reader_take(r, strnlen(r->rest.at, r->rest.length) + 1).at;
}

#endif
