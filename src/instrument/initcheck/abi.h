/* What initcheck's kernels share with the host. Compiled as C and as CUDA C++.
 *
 * A shadow has a bit for each byte, which is set while that byte is unwritten. Memory that has no
 * shadow counts as written. */
#ifndef WARPSAN_INSTRUMENT_INITCHECK_ABI_H
#define WARPSAN_INSTRUMENT_INITCHECK_ABI_H

#include "instrument/device/abi.h"

/* No access is wider than this, and each is aligned, so its bits lie in one word. */
enum { SHADOW_WORD_BITS = 32 };

/* The shadow of a buffer or of a pool's block. */
typedef struct {
    uint64_t base, size_bytes;
    uint64_t words;  /* the address of its bits, which start at `base` rounded down to a word's */
    uint64_t source; /* that of its first byte; see below */
} shadow_span;

/* All shadows of a context, at the time of a launch. `count` spans follow, in rising order. */
typedef struct {
    uint64_t heap_words; /* 0 if there is no heap */
    uint64_t heap_bytes; /* a power of two: a block's bits lie at its address modulo this */
    uint64_t count;
} shadow_table;

/* The launch's data. The spans of the arguments that the twin watches follow. */
typedef struct {
    uint64_t table; /* or 0 */
    uint64_t alarm; /* of a word to set if unwritten shared memory is loaded; or 0 */
    /* The shadow of shared memory lies in the dynamic part. It has a byte for every four, so that
     * most stores need no atomic. Its size is 0 if there is none. */
    uint32_t shared_offset_bytes, shared_size_bytes;
} shadow_launch;

enum { SHARED_BYTES_PER_SHADOW_BYTE = 4, SHARED_SHADOW_ALIGNMENT = 16, TABLE_ALIGNMENT = 256 };

/* A source says where an unwritten value was loaded from. From the top it has an object_home, the
 * log2 of the load's size, a number and an offset. The number is the serial one of a shadow, or
 * that of a named shared variable, whose size lies above the offset. A heap's source holds an
 * address. */
enum {
    SOURCE_HOME_SHIFT = 62,
    SOURCE_SIZE_SHIFT = 59,
    SOURCE_NUMBER_SHIFT = 39,
    SOURCE_NUMBER_BITS = SOURCE_SIZE_SHIFT - SOURCE_NUMBER_SHIFT,
    SOURCE_SHARED_SIZE_SHIFT = 20,
};

ABI_FUNCTION uint64_t source_field(uint64_t source, unsigned first_bit, unsigned end_bit)
{
    return source % (UINT64_C(1) << end_bit) >> first_bit;
}

/* An unwritten value also has two places: of its load, and above that of its first use, or 0. */
enum { PLACE_BITS = 16, PLACE_MASK = (1 << PLACE_BITS) - 1 };

/* The details of a report. The first is the heap block's `allocated`. */
enum { DETAIL_SOURCE = 2, DETAIL_LOAD_PLACE };

/* How a shadow is read: as it may lie in the cache, past that, or after all earlier accesses. */
typedef enum { READ_CACHED, READ_FRESH, READ_ORDERED } shadow_reading;

/* What a comparison of integers asks. */
typedef enum { ASKS_EQUALITY, ASKS_BELOW, ASKS_ABOVE } comparison_question;

/* Rows of bits, for the kernels that work on shadows themselves. */
typedef struct {
    uint64_t words; /* or 0, if every word is `first` */
    uint64_t first, pitch, plane_pitch;
} bit_box;

#define ALL_BITS_CLEAR ((bit_box){0})
#define ALL_BITS_SET ((bit_box){.first = UINT32_MAX})

typedef struct {
    uint64_t width, height, depth;
} box_extent;

#endif
