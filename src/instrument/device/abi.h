/* The data that checked kernels share with the host. Compiled as C and as CUDA C++. */
#ifndef WARPSAN_INSTRUMENT_DEVICE_ABI_H
#define WARPSAN_INSTRUMENT_DEVICE_ABI_H

#include <stdint.h>

#ifdef __CUDACC__
#define ABI_FUNCTION static __device__ __forceinline__
#else
#define ABI_FUNCTION static inline
#endif

/* ---- Bounds ---- */

/* Generic addresses, compared as signed numbers. lo == hi == 0 is no object, and the bounds of a
 * dead object are swapped, so that the one test `lo <= address <= hi - width` fails for both. */
typedef struct {
    int64_t lo, hi;
    uint32_t info;
    uint32_t words; /* of a plain argument: how many whole 4-byte words its buffer has */
    /* Of an argument that is one object's base and another's end, as in a pool: the size of that
     * other, if it is live. An access that lies wholly in it goes ahead, and is doubtful. */
    uint64_t below_bytes;
} bounds;

#define MAX_PLAIN_BYTES (INT64_C(1) << 33)

enum {
    BOUNDS_FIRM = 1,    /* the root is the object's base, so no other object excuses an access */
    BOUNDS_NAMED = 2,   /* the code names the object: it was not found from an address */
    BOUNDS_WILD = 4,    /* the root is host memory that the kernel may not use */
    BOUNDS_RECHECK = 8, /* a heap block that the kernel might free; swapped though it may live */
    BOUNDS_HOME_SHIFT = 4,
    BOUNDS_BELOW = 64,    /* set for one access: it lies within `below_bytes` */
    BOUNDS_ADJOINS = 128, /* `below_bytes` is not 0, which a merge of roots would not tell */
    /* The tag is a named object's number in the twin, or else the argument's; from 1. */
    BOUNDS_TAG_SHIFT = 8,
    BOUNDS_REGION_SHIFT = 20, /* above an argument's tag: the serial number of a pool's region */
};

typedef enum { HOME_HOST_RECORDS, HOME_SHARED, HOME_STACK, HOME_HEAP } object_home;

ABI_FUNCTION object_home bounds_home(uint32_t info)
{
    return (object_home)(info >> BOUNDS_HOME_SHIFT & 3);
}

/* A block's shared memory may start with some that the driver keeps. In a cluster, the bits of an
 * address above the offset give the block's rank. */
enum { RESERVED_SHARED_BYTES = 1024, SHARED_OFFSET_MASK = 0xffffff };

/* ---- The table of ranges: a hash table, probed linearly ----
 *
 * An object of level L is less than 8 cells of 2^(9 + 3 L) bytes long, and has an entry for each
 * cell that it touches. In the arena, the bits above ARENA_CLASS_BITS give the level. */

typedef struct __attribute__((aligned(16))) {
    int64_t lo, hi; /* both 0 in a free entry, and both 1 in one that was removed */
} range_entry;

enum {
    RANGE_LEVELS = 16,
    RANGE_FIRST_SHIFT = 9,
    RANGE_LEVEL_SHIFT = 3,
    RANGE_SIZE_MASK = 63, /* a table is named by its address plus the log2 of its length */
    ARENA_CLASS_BITS = 40,
};
#define ARENA_BYTES ((uint64_t)RANGE_LEVELS << ARENA_CLASS_BITS)
#define RANGE_HASH_FACTOR 0x9E3779B1U

ABI_FUNCTION unsigned range_cell_shift(unsigned level)
{
    return RANGE_FIRST_SHIFT + RANGE_LEVEL_SHIFT * level;
}

/* Always even: checks read two entries at once. */
ABI_FUNCTION uint32_t range_first_entry(uint64_t address, unsigned level, unsigned length_bits)
{
    return (uint32_t)(address >> range_cell_shift(level)) * RANGE_HASH_FACTOR >>
               (32 - length_bits) &
           ~1U;
}

/* ---- Blocks from the device's malloc, recorded by the device ---- */

typedef enum { BLOCK_LIVE = 1, BLOCK_FREED } heap_state;

/* A place in the code: the twin's number in the high half, and the place's in the low. */
typedef uint64_t code_place;

enum { ALIGNMENT_BITS = 8 }; /* where a place's number and an alignment share a word */

typedef struct {
    uint64_t base; /* 0 in a free entry */
    uint64_t size_bytes : 56, state : 8;
    code_place allocated, freed;
} heap_entry;

enum { HEAP_QUARANTINE_BLOCKS = 4096 };

typedef struct {
    heap_entry *entries;
    uint32_t length_bits, levels;
    uint64_t lowest, highest; /* of all blocks so far */
    uint64_t quarantined_bytes, quarantine_limit_bytes;
    uint32_t quarantine_in, quarantine_out;
    uint64_t quarantine[HEAP_QUARANTINE_BLOCKS];
} device_heap;

/* ---- Reports, written to host memory so that they outlive a fault ---- */

typedef enum {
    FAULT_OUT_OF_BOUNDS = 1,
    FAULT_DEAD_OBJECT,
    FAULT_MISALIGNED,
    FAULT_NO_OBJECT,
    FAULT_INVALID_FREE,
    FAULT_DOUBLE_FREE,
    FAULT_UNSORTED, /* out of bounds, dead or misaligned: the bounds tell which */
    /* The access went ahead. */
    FAULT_DOUBTFUL,
    FAULT_FALSE_ALARM, /* a paper's scheme would have stopped it, though it is valid */
    /* It went ahead unchecked. The count of such a report is of launches, and a launch adds to the
     * count of just one. */
    FAULT_UNKNOWN_MEMORY, /* outside all that we know of: the host may know more */
    FAULT_UNCHECKED,      /* on the chip, or in the arena while the table of ranges is stale */
} fault_kind;

/* The launch's number in the high half. In the low half, the last call that the user's code made.
 */
typedef uint64_t call_origin;

typedef struct {
    uint32_t kind; /* written last; 0 until the report is complete */
    uint32_t thread[3], block[3];
    uint32_t can_end_threads; /* of a direct report: it does once its count passes REPEAT_LIMIT */
    code_place place;
    call_origin origin;
    uint64_t address, size_bytes;
    bounds object;
    code_place allocated, freed; /* of a heap block */
} device_report;

/* A keyed report is claimed by its place, kind and caller. A direct one belongs to a place; places
 * share them only once there are more than this many. Dead objects and doubts have slots of
 * their own, so that one kind of report does not hide another at the same place. */
enum {
    KEYED_REPORTS = 1024,
    DIRECT_REPORTS = 4096,
    DIRECT_DEAD_REPORTS = 1024,
    DIRECT_DOUBTS = 256,
    MAX_REPORTS = KEYED_REPORTS + DIRECT_REPORTS + DIRECT_DEAD_REPORTS + DIRECT_DOUBTS,
};

enum { PARTIAL_LAUNCH_SLOTS = 64 };

/* When threads are ended: after so many faults of one warp, or for a direct report, in one loop. */
enum { REPEAT_LIMIT = 1 << 22, STREAK_SLOTS = 16384, STREAK_BITS = 18, STREAK_LIMIT = 1 << 17 };

typedef struct {
    uint32_t has_news, lost_reports, ended_threads; /* set by the device */
    uint32_t ranges_are_stale;                      /* set by the host */
    device_report reports[MAX_REPORTS];
} mailbox;

/* One for each context, in device memory. */
typedef struct {
    uint64_t ranges;
    uint32_t range_levels; /* a bit for each level that holds objects outside the arena */
    mailbox *mail;
    device_heap *heap; /* or NULL */
    uint64_t report_keys[KEYED_REPORTS], report_counts[MAX_REPORTS];
    uint32_t streaks[STREAK_SLOTS];                  /* an owner, above STREAK_BITS of its faults */
    uint32_t partial_launches[PARTIAL_LAUNCH_SLOTS]; /* 1 + the %gridid of those last counted */
    uint64_t stray_pointers;                         /* of a scheme; see scheme/device/scheme.cuh */
} device_state;

/* Each twin's constant __warpsan_link, which the host fills in after loading it. */
typedef struct {
    device_state *state;
    uint64_t arena;
    uint32_t twin, may_free;
    uint32_t first_slot; /* of its direct reports */
} twin_link;

/* ---- Stack frames, for pointers that escape from the function that made them ---- */

enum { ESCAPE_SLOTS = 8 };

typedef struct {
    uint64_t frames_entered;
    struct {
        uint64_t location, pointer, epoch;
    } escapes[ESCAPE_SLOTS];
} thread_history;

/* Followed by `count` bounds. */
typedef struct stack_frame {
    struct stack_frame *caller;
    thread_history *history;
    uint64_t epoch;
    uint32_t count, is_incomplete; /* alloca in a loop makes more objects than are listed */
} stack_frame;

#endif
