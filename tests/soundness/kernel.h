/* Random kernels. Each comes with a reference: the same code, but for accesses that keep their own
 * account of where they land and are dropped when at fault. The generator knows the object of every
 * pointer, so that account owes nothing to the analyses under test. */
#ifndef WARPSAN_TESTS_SOUNDNESS_KERNEL_H
#define WARPSAN_TESTS_SOUNDNESS_KERNEL_H

#include "base/memory.h"
#include "base/str.h"

#include <stdint.h>

typedef struct {
    uint64_t state;
} dice;

uint64_t roll(dice *d, uint64_t sides);
bool one_in(dice *d, unsigned n);
#define ROLL_AMONG(d, array) ((array)[roll(d, COUNT_OF(array))])

/* Threads race, so inputs are never written, and only what is loaded from them is used. */
typedef enum {
    OBJECT_IN_0,
    OBJECT_IN_1,
    OBJECT_OUT_0,
    OBJECT_OUT_1,
    OBJECT_DYNAMIC,
    OBJECT_SHARED,
    OBJECT_LOCAL,
    OBJECT_VARIABLE,
    OBJECT_COUNT,
    BUFFER_COUNT = OBJECT_DYNAMIC,
    FIRST_DECLARED = OBJECT_SHARED,
} object_id;

enum {
    MAX_ACCESSES = 48,
    NUMBER_COUNT = 4,
    WINDOW_BITS = 15, /* the reference folds offsets into this many, so a buffer can be any size */
    FUEL = 200,       /* the iterations after which a thread of the reference gives up */
};

typedef struct {
    uint64_t buffers[BUFFER_COUNT];
    uint64_t end; /* points into the first buffer */
    int64_t wide_number;
    int32_t numbers[NUMBER_COUNT];
} kernel_arguments;

/* What one access did to one object. Offsets count from the object's pointer. */
typedef struct {
    int64_t lowest, highest; /* the first byte, and the one after the last */
    uint32_t runs, outside, misaligned, faulty;
} tally;

/* The reference's variable `account`. */
typedef struct {
    struct {
        int64_t lowest, highest;
    } limits[OBJECT_COUNT];
    uint32_t grid_width; /* only the first and last blocks of a wide grid need to run */
    uint32_t ran_out_of_fuel;
    tally tallies[MAX_ACCESSES][OBJECT_COUNT];
} account;

/* The access numbered n stands at the source line n + 1. Each thread adds a hash of what it loaded
 * to the variable `checksum`, at the line CHECKSUM_LINE. */
enum { CHECKSUM_LINE = MAX_ACCESSES + 1 };

typedef struct {
    const char *functions, *body, *reference_body;
    unsigned access_count;
    bool loads_pointers;
} random_kernel;

random_kernel kernel_generate(arena *mem, dice *d, bool may_call);

/* A variable with room for the other side of any copy. */
#define SPARE_PREFIX "spare_"

/* A module with one kernel, named `k`. `sizes` is by object. */
str kernel_module(arena *mem, const char *functions, const char *body, const int64_t *sizes);

#endif
