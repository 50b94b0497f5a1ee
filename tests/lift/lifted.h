/* A kernel of a cubin, taken through all steps up to its prover. */
#ifndef WARPSAN_TESTS_LIFT_LIFTED_H
#define WARPSAN_TESTS_LIFT_LIFTED_H

#include "prove/prove.h"
#include "sass/lift/lift.h"

typedef struct {
    cubin_kernel kernel;
    sass_code code;
    ptx_module module;
    program *program;
    const site_list *sites;
} lifted;

status lifted_decode(arena *mem, const cubin *file, const char *name, lifted *out, diag *d);
status lifted_lift(arena *mem, lifted *k, diag *d);
/* Analyses a copy of the module, as the run time does. `hints` may be NULL. */
status lifted_analyse(arena *mem, lifted *k, const argument_hints *hints, diag *d);

typedef enum {
    FROM_ARGUMENT,
    FROM_INDEXED_ARGUMENT,
    FROM_VARIABLE,
    FROM_MERGE,
    FROM_LOAD,
    FROM_NOTHING,
    SOURCE_COUNT
} site_source;

site_source source_of(const site *s);

enum { MAX_ARGUMENT_BYTES = 32768, MAX_ARGUMENT_WORDS = MAX_ARGUMENT_BYTES / sizeof(uint64_t) };

typedef struct {
    uint32_t grid[GRID_INPUTS], block[3], shared_bytes;
    uint8_t bytes[MAX_ARGUMENT_BYTES];
    bool is_pointer[MAX_ARGUMENT_WORDS];
    reach rooms[MAX_ARGUMENT_WORDS];
} described_launch;

/* A launch in words, such as "grid 8 1 1 block 128 1 1 shared 64 0:[4000] 8:1000 16:i7". An
 * argument is its offset, and then in brackets the size of its buffer, or a number of 8 bytes, or
 * after an i one of 4. All other bytes are 0. */
described_launch *launch_read(arena *mem, const char *text);
argument_hints launch_hints(const described_launch *launch);
void launch_prove(arena *mem, const described_launch *launch, const program *p,
                  uint32_t static_shared_bytes, proof *out);

/* The number in a variable of the environment, if that is set. */
uint64_t chosen_number(const char *variable, uint64_t usual);

#endif
