/* Runs a random kernel, its reference and its twins on the executor. */
#ifndef WARPSAN_TESTS_SOUNDNESS_BENCH_H
#define WARPSAN_TESTS_SOUNDNESS_BENCH_H

#include "cpu/exec/exec.h"
#include "instrument/bounds/pass.h"
#include "instrument/device/abi.h"
#include "prove/prove.h"
#include "soundness/kernel.h"

enum { WINDOW_REACH = (1 << (WINDOW_BITS - 1)) - 64, MAX_BLOCKS_RUN = 4 };

typedef struct {
    uint32_t grid[2], block[2];
    int32_t numbers[NUMBER_COUNT];
    int64_t wide_number, end_bytes;
    unsigned skew[BUFFER_COUNT]; /* how far a pointer is from a multiple of 16 */
    reach rooms[OBJECT_COUNT];

    /* What a twin is told. */
    bool lists_ranges; /* the buffers are in the table of ranges */
    bool has_arena;    /* and in the arena */
    bool is_pool;      /* the room before a pointer is an object of its own */
    bool lists_pools;  /* and the table has the two as one */
} scenario;

/* What a run leaves behind. */
typedef struct {
    uint32_t checksum;
    uint64_t output_hash;
} outcome;

typedef struct bench bench;

bench *bench_create(void);
void bench_destroy(bench *b);

/* Unloads every module. */
void bench_clear(bench *b);
exec_program *bench_load(bench *b, arena *mem, str ptx);

kernel_arguments bench_arguments(const bench *b, const scenario *s);

/* The room around the argument at an offset; false if that points into no buffer. */
bool scenario_room(const scenario *s, uint32_t offset_bytes, reach *room);

/* Whether the argument at an offset is the base of an object. */
bool scenario_has_base(const scenario *s, uint32_t offset_bytes);

/* Whether all of its blocks and buffers exist, so that more than the reference can run it. */
bool scenario_is_real(const scenario *s);

/* The result lasts until the reference runs again. */
const account *run_reference(bench *b, exec_program *reference, const scenario *s, outcome *out);

/* These return false, and set `d`, if the kernel does not come to its end. */
bool run_original(bench *b, exec_program *original, const scenario *s, outcome *out, diag *d);

/* Sets `faults`, by access, to how often the twin reported it. */
bool run_twin(bench *b, exec_program *twin, const twin_layout *layout, const scenario *s,
              outcome *out, uint64_t faults[CHECKSUM_LINE], diag *d);

#endif
