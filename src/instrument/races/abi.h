/* What racecheck's device code shares with its pass and with the host. Compiled as C and as CUDA.
 */
#ifndef WARPSAN_INSTRUMENT_RACES_ABI_H
#define WARPSAN_INSTRUMENT_RACES_ABI_H

#include "instrument/device/abi.h"

/* ---- Shadow memory ----
 *
 * Each granule of the program's memory has a cell, with stamps of two writes and of two reads.
 * Cells come in pages, which a launch takes from a pool as it first touches them. */

typedef struct __attribute__((aligned(16))) {
    uint64_t stamps[2];
} stamp_pair;

typedef struct {
    stamp_pair reads, writes;
} race_cell;

enum { PAGE_CELL_BITS = 7, PAGE_CELLS = 1 << PAGE_CELL_BITS, MAX_GRANULE_BYTES = 16 };

/* Launches are numbered from 1, so that what earlier ones left need not be cleared. */
enum { GENERATION_BITS = 22 };

/* ---- Clocks ---- */

enum { CLOCK_WARPS = 64, SYNC_OBJECT_BITS = 13 };

/* What has been released through one barrier or address. Each word has a generation in its high
 * half. */
typedef struct {
    uint64_t flags;
    uint64_t times[CLOCK_WARPS];
} sync_object;

typedef struct {
    uint64_t *page_keys;
    race_cell *pages;
    sync_object *objects;
    uint64_t watched_start, watched_bytes; /* no global memory outside this is written */
    uint32_t page_count, generation;
    uint32_t shared_slots; /* how many blocks have a shadow of shared memory; a cluster at least */
    uint32_t reports_same_value;
} race_launch;

/* ---- A thread's state, on its stack ---- */

typedef enum { SCOPE_BLOCK, SCOPE_CLUSTER, SCOPE_DEVICE } race_scope;

/* Asynchronous copies that a thread waits for in groups. */
typedef enum { QUEUE_COPIES, QUEUE_BULK, QUEUE_COUNT } copy_queue;
enum { QUEUE_GROUPS = 8 };

/* What a kernel does that makes a time pass. */
typedef struct {
    uint8_t place_bits;
    uint8_t barrier_bits;      /* enough to count its block barriers; 0 if there is no telling */
    uint8_t has_steps;         /* it synchronises in some other way too */
    uint8_t reach;             /* 0 if it releases nothing; else 1 + the widest race_scope */
    uint8_t granule_shifts[2]; /* in global and in shared memory */
} race_traits;

/* A time counts block barriers, and in its low bits the steps since the last: other barriers,
 * fences and releases. What a thread did before a time that is given here happens before now. */
typedef struct {
    race_launch launch;
    race_traits traits;
    uint8_t thread_bits, time_bits, step_bits;
    uint8_t cluster_shape[3];
    uint8_t has_news; /* a bit each for the warp and the block, which have yet to hear of it */
    bool has_given_up;
    uint8_t commits[QUEUE_COUNT];

    uint32_t id; /* in the grid: cluster by cluster, block by block, and with whole warps */
    uint32_t block_first, block_threads, cluster_first, cluster_threads, shared_slot;

    uint32_t time;
    uint32_t warp_time;        /* for the whole warp */
    uint32_t lanes, lane_time; /* for those lanes */
    uint32_t fenced[2];        /* when it last fenced, for its block and for wider scopes */
    uint32_t flags;
    uint32_t first_warp, warp_count; /* the part of `clock` that is in use */

    /* Only where something is released. */
    uint32_t commit_times[QUEUE_COUNT][QUEUE_GROUPS];
    uint32_t clock[CLOCK_WARPS]; /* by the warp's number in the grid, folded */
} race_thread;

/* ---- Accesses ---- */

/* A shared address is this, the block's rank in its cluster, and an offset. */
#define RACE_SHARED (UINT64_C(1) << 63)
enum { RACE_RANK_SHIFT = 24 };

/* How an access is made. The first are strong ones, by their race_scope. */
enum {
    MANNER_ASYNC = SCOPE_DEVICE + 1,
    MANNER_PLAIN,      /* a read, or a write whose value is not at hand */
    MANNER_FIRST_HASH, /* from here on, a write with a hash of its value */
    MANNER_BITS = 8,
    MANNER_WRITES = 1 << MANNER_BITS,
};

/* The shared variable that an access names: its offset, its size, and its number in the twin. */
enum { VARIABLE_SIZE_SHIFT = 24, VARIABLE_NUMBER_SHIFT = 44 };

/* ---- Synchronisation ---- */

/* The objects that have no address. Shared ones are named as if at these offsets. */
enum {
    OBJECT_OF_BARRIER = 1 << 20, /* plus 8 times its number */
    OBJECT_OF_BLOCK = OBJECT_OF_BARRIER + 8 * 16,
    OBJECT_OF_CLUSTER = OBJECT_OF_BLOCK + 8, /* two, used in turn */
    OBJECT_OF_WARP = OBJECT_OF_CLUSTER + 16, /* plus 8 times its number */
    OBJECT_OF_HEAP = 8,
};

/* ---- Reports ---- */

typedef enum { APART_NOT, APART_LANES, APART_WARPS, APART_BLOCKS, APART_CLUSTERS } race_distance;

/* The `details` of a report. */
typedef struct {
    uint32_t other_place;
    uint16_t manner, other_manner;
    uint32_t other_block[3];
    uint16_t other_thread[3];
    uint8_t distance;
    uint8_t is_shared;
} race_details;

/* Why accesses went unchecked. */
enum { LACKS_SHADOW, LACKS_TIME };

#endif
