/* The attributes in a cubin's .nv.info sections, which tell the driver about its functions. */
#ifndef WARPSAN_IMAGE_ATTRIBUTES_H
#define WARPSAN_IMAGE_ATTRIBUTES_H

#include "base/vec.h"
#include "image/reader.h"

typedef enum {
#define ATTRIBUTE(id, number, ...) ATTRIBUTE_##id = number,
#include "image/attributes.def"
#undef ATTRIBUTE
} attribute_id;

/* All but the last keep their value in the two bytes that would otherwise give its length. */
typedef enum { FORMAT_NONE = 1, FORMAT_BYTE, FORMAT_SHORT, FORMAT_SIZED } attribute_format;

typedef struct {
    uint8_t format, id;
    uint16_t number; /* the value, unless FORMAT_SIZED */
    str value;       /* if FORMAT_SIZED */
} attribute;

typedef enum {
    HOLDS_UNKNOWN,
    HOLDS_NUMBERS,
    HOLDS_SYMBOL_FIRST, /* the index of a symbol, then a number */
    HOLDS_SYMBOLS,
    HOLDS_OFFSETS,
    HOLDS_JUMPS, /* for each: its offset, a word of flags, a count, and that many targets */
} attribute_contents;

typedef struct {
    attribute_contents holds;
    uint8_t record_bytes, offset_place;
} attribute_layout;

attribute_layout attribute_layout_of(const attribute *a);

/* False at the end, and at a damaged attribute, after which `r->overran` is set. */
bool attribute_next(reader *r, attribute *out);

/* Word `index` of its value; 0 past the end. */
static inline uint32_t attribute_word(const attribute *a, size_t index)
{
    uint32_t word = 0;
    bytes_copy(a->value, index * sizeof word, &word, sizeof word);
    return word;
}

static inline size_t attribute_word_count(const attribute *a)
{
    return a->value.length / sizeof(uint32_t);
}

/* The value of ATTRIBUTE_PARAMETER and of ATTRIBUTE_LARGE_PARAMETER. */
typedef struct {
    uint32_t unused;
    uint16_t ordinal, offset_bytes;
    uint32_t details;
} parameter_record;

/* From the lowest bit, `details` has hints on what a pointer points at, a mark, and the size. In
 * the large form it has the size and then the hints. */
enum { PARAMETER_HINTS_MASK = 0xfff, PARAMETER_IN_BANK = 0x1f000, PARAMETER_SIZE_SHIFT = 18 };
enum { LARGE_PARAMETER_HINTS_SHIFT = 16 };

/* A kernel with more has all of its parameters in the large form. */
enum { MAX_SMALL_ARGUMENT_BYTES = 4352 };

static inline uint32_t parameter_size(const attribute *a, parameter_record record)
{
    bool is_large = a->id == ATTRIBUTE_LARGE_PARAMETER;
    return is_large ? record.details & UINT16_MAX : record.details >> PARAMETER_SIZE_SHIFT;
}

/* The first word of a record in ATTRIBUTE_ANNOTATIONS. Other kinds have other lengths. */
enum { ANNOTATION_SPILL = 1 };

#endif
