/* What the tracer counts for each kernel, and the files in the run folder that hold those counts.
 */
#ifndef WARPSAN_PROFILE_TRACE_H
#define WARPSAN_PROFILE_TRACE_H

#include "base/vec.h"

#include <stdbool.h>
#include <stdint.h>

/* Each list has an id and a name in JSON; some add words for a table. */
#define TRACE_SPACES(X) \
    X(GLOBAL, "global") \
    X(SHARED, "shared") \
    X(LOCAL, "local")   \
    X(CONSTANT, "constant")

/* The first three are the classes of GPUArmor's Figure 8. */
#define TRACE_ROOTS(X)                                   \
    X(BASE, "base", "the allocation's true base")        \
    X(INTERIOR, "interior", "another address inside it") \
    X(ADDRESS, "address", "only the address itself")     \
    X(UNALLOCATED, "unallocated", "in no allocation")

#define TRACE_MODES(X)   \
    X(ROOTS, "gpuarmor") \
    X(ADDRESSES, "gpuarmor-hwonly")

#define TRACE_STRUCTURES(X) \
    X(LIST, "list")         \
    X(TREE, "tree")         \
    X(TABLE, "table")

#define X(id, ...) TRACE_SPACE_##id,
typedef enum { TRACE_SPACES(X) TRACE_SPACE_COUNT } trace_space;
#undef X
#define X(id, ...) TRACE_ROOT_##id,
typedef enum { TRACE_ROOTS(X) TRACE_ROOT_COUNT } trace_root;
#undef X
#define X(id, ...) TRACE_MODE_##id,
typedef enum { TRACE_MODES(X) TRACE_MODE_COUNT } trace_mode;
#undef X
#define X(id, ...) TRACE_STRUCTURE_##id,
typedef enum { TRACE_STRUCTURES(X) TRACE_STRUCTURE_COUNT } trace_structure;
#undef X

extern const char *const trace_space_names[TRACE_SPACE_COUNT];
extern const char *const trace_root_names[TRACE_ROOT_COUNT];
extern const char *const trace_root_phrases[TRACE_ROOT_COUNT];
extern const char *const trace_mode_names[TRACE_MODE_COUNT];
extern const char *const trace_structure_names[TRACE_STRUCTURE_COUNT];

enum {
    TRACE_MULTIPROCESSORS = 108, /* as in the GA100 that GPUArmor's authors simulate */
    TRACE_MAX_ENTRIES = 32,
    TRACE_MAX_WORKING_SET = 256, /* a larger one counts as this */
};

/* One for each thread and instruction. */
typedef struct {
    uint64_t reads, writes, atomics;
    uint64_t bytes;
} access_counts;

/* With a lookaside buffer of one size. */
typedef struct {
    uint64_t misses;
    uint64_t loads[TRACE_STRUCTURE_COUNT];
} miss_counts;

typedef struct {
    uint64_t launches;
    uint64_t instructions, hinted_instructions; /* of PTX, for each thread */
    access_counts spaces[TRACE_SPACE_COUNT];
    uint64_t roots[TRACE_ROOT_COUNT]; /* global accesses */
    /* By the number of entries. With none, every look-up misses. */
    miss_counts lookaside[TRACE_MODE_COUNT][TRACE_MAX_ENTRIES + 1];

    /* In allocations; the largest of any launch. */
    uint64_t live, touched, working_set;
} trace_counts;

void miss_counts_add(miss_counts *total, const miss_counts *more);
void trace_counts_add(trace_counts *total, const trace_counts *more);

static inline uint64_t access_total(const access_counts *a)
{
    return a->reads + a->writes + a->atomics;
}

typedef struct {
    const char *name; /* mangled */
    trace_counts counts;
} kernel_trace;

typedef VEC(kernel_trace) kernel_traces;

/* Adds to what any process has stored under that name. False if the counts were lost. */
bool trace_store(const char *folder, const char *kernel, const trace_counts *counts);

/* The busiest kernel comes first. */
kernel_traces trace_load(arena *mem, const char *folder);

#endif
