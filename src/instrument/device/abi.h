/* The data that checked kernels share with the host. Compiled as C and as CUDA C++. */
#ifndef WARPSAN_INSTRUMENT_DEVICE_ABI_H
#define WARPSAN_INSTRUMENT_DEVICE_ABI_H

#include <stdbool.h>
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
    uint32_t words; /* of a tensor map: how many 4-byte words a copy through it owes its barrier */
    /* Of an argument that is one object's base and another's end, as in a pool: the size of that
     * other, if it is live. An access that lies wholly in it goes ahead, and is doubtful. */
    uint64_t below_bytes;
} bounds;

#define MAX_PLAIN_BYTES (INT64_C(1) << 33)

enum {
    BOUNDS_FIRM = 1,    /* the root is the object's base */
    BOUNDS_NAMED = 2,   /* the code names the object: it was not found from an address */
    BOUNDS_WILD = 4,    /* the root is host memory that the kernel may not use */
    BOUNDS_RECHECK = 8, /* a heap block that the kernel might free; swapped though it may live */
    BOUNDS_HOME_SHIFT = 4,
    BOUNDS_BELOW = 64,    /* set for one access: it lies within `below_bytes` */
    BOUNDS_ADJOINS = 128, /* `below_bytes` is not 0, which a merge of roots would not tell */
    BOUNDS_ALONE = 256,   /* of an argument: no other buffer was in its lane at the launch */
    /* The tag is a named object's number in the twin, or else the argument's; from 1. */
    BOUNDS_TAG_SHIFT = 9,
    BOUNDS_REGION_SHIFT = 20, /* above an argument's tag: the serial number of a pool's region */
};

typedef enum { HOME_HOST_RECORDS, HOME_SHARED, HOME_STACK, HOME_HEAP } object_home;

enum { HOME_MASK = 3 };

ABI_FUNCTION object_home bounds_home(uint32_t info)
{
    return (object_home)(info >> BOUNDS_HOME_SHIFT & HOME_MASK);
}

/* A block's shared memory may start with some that the driver keeps. In a cluster, the bits of an
 * address above the offset give the block's rank. */
enum { RESERVED_SHARED_BYTES = 1024, SHARED_OFFSET_MASK = 0xffffff };

/* ---- The table of ranges: a hash table, probed linearly ----
 *
 * An object of level L is less than 8 cells of 2^(9 + 3 L) bytes long, and has an entry for each
 * cell that it touches. In the arena, the bits above ARENA_CLASS_BITS give the level. An object
 * outside it also has an entry of level 0 for its base, so that the usual pointer to it is found at
 * once too. */

typedef struct __attribute__((aligned(16))) {
    int64_t lo, hi; /* both 0 in a free entry, and both 1 in one that was removed */
} range_entry;

enum {
    RANGE_LEVELS = 16,
    RANGE_FIRST_SHIFT = 9,
    RANGE_LEVEL_SHIFT = 3,
    RANGE_SIZE_MASK = 63, /* a table is named by its address plus the log2 of its length */
    ARENA_CLASS_BITS = 40,
    ARENA_LANE_BITS = 37,
    LANES_PER_LEVEL = 1 << (ARENA_CLASS_BITS - ARENA_LANE_BITS),
    LANE_OUTSIDE = RANGE_LEVELS * LANES_PER_LEVEL,
    GRANULE_BITS = 21, /* the arena is mapped in units of this size */
};
#define ARENA_BYTES ((uint64_t)RANGE_LEVELS << ARENA_CLASS_BITS)
#define RANGE_HASH_FACTOR 0x9E3779B1U

ABI_FUNCTION unsigned range_cell_shift(unsigned level)
{
    return RANGE_FIRST_SHIFT + RANGE_LEVEL_SHIFT * level;
}

ABI_FUNCTION bool arena_holds(uint64_t arena_base, uint64_t address)
{
    return arena_base && address - arena_base < ARENA_BYTES;
}

/* Programs shift pointers by an array's lower bound, and such a pointer may come to equal the base
 * of another object in its lane. The arena's lanes are too far apart for that to happen between
 * them. All else, which we do not place, counts as one lane. */
ABI_FUNCTION unsigned lane_of(uint64_t arena_base, uint64_t address)
{
    return arena_holds(arena_base, address) ? (address - arena_base) >> ARENA_LANE_BITS
                                            : LANE_OUTSIDE;
}

/* Always even: checks read two entries at once. */
ABI_FUNCTION uint32_t range_first_entry(uint64_t address, unsigned level, unsigned length_bits)
{
    return (uint32_t)(address >> range_cell_shift(level)) * RANGE_HASH_FACTOR >>
               (32 - length_bits) &
           ~1U;
}

/* Texture and surface objects are listed as objects of one byte, at addresses that no memory has.
 * Each context has a range of these, and each object a cell of the first level. */
enum { TEXTURE_SHIFT = RANGE_FIRST_SHIFT + 1, SURFACE_OFFSET = 1 << RANGE_FIRST_SHIFT };
enum { TEXTURE_HANDLE_BITS = 47, TEXTURE_RANGE_BITS = TEXTURE_HANDLE_BITS + TEXTURE_SHIFT };
#define TEXTURE_HANDLE_MASK ((UINT64_C(1) << TEXTURE_HANDLE_BITS) - 1)

ABI_FUNCTION uint64_t texture_address(uint64_t textures, uint64_t handle, bool is_surface)
{
    return textures + ((handle & TEXTURE_HANDLE_MASK) << TEXTURE_SHIFT) +
           (is_surface ? SURFACE_OFFSET : 0);
}

/* ---- The blocks of pools: a table for each stream, in rising order ---- */

enum { REGION_TABLE_BITS = 6, REGION_TABLES = 1 << REGION_TABLE_BITS, MAX_LISTED_REGIONS = 16383 };

typedef struct {
    uint32_t count;
    range_entry entries[MAX_LISTED_REGIONS];
} region_table;

/* ---- Blocks from the device's malloc, recorded by the device ---- */

typedef enum { BLOCK_LIVE = 1, BLOCK_FREED } heap_state;

/* A place in the code: the twin's number in the high half, and the place's in the low. */
typedef uint64_t code_place;

/* A place's number and an alignment share a word, with a flag for a word access that may stand for
 * one to a smaller value in it. */
enum { ALIGNMENT_BITS = 9, MAY_BE_ROUNDED = 256 };

typedef struct __attribute__((aligned(16))) {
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
    FAULT_STACK_OVERFLOW,
    /* The access went ahead. */
    FAULT_DOUBTFUL,
    FAULT_FALSE_ALARM, /* a paper's scheme would have stopped it, though it is valid */
    FAULT_OF_TOOL,     /* only the tool whose place it is knows what it means */
    /* It went ahead unchecked. The count of such a report is of launches, and a launch adds to the
     * count of just one. */
    FAULT_UNKNOWN_MEMORY, /* outside all that we know of: the host may know more */
    FAULT_UNCHECKED,      /* on the chip, or in the arena while the table of ranges is stale */
} fault_kind;

/* The launch's number in the high half, under that of its table of regions, or 0. In the low half,
 * the place of the last call that the user's code made, and above that a bit for each kind of fault
 * that the user may have suppressed here. */
typedef uint64_t call_origin;

enum { ORIGIN_PLACE_BITS = 24, ORIGIN_TABLE_SHIFT = 64 - REGION_TABLE_BITS };
#define ORIGIN_FIRST_TABLE (UINT64_C(1) << ORIGIN_TABLE_SHIFT)
#define ORIGIN_MAY_FREE (ORIGIN_FIRST_TABLE / 2) /* set by a kernel that may call `free` */

ABI_FUNCTION uint32_t origin_place(call_origin origin)
{
    return origin % (1 << ORIGIN_PLACE_BITS);
}

ABI_FUNCTION bool origin_excuses(call_origin origin, fault_kind kind)
{
    return kind < FAULT_DOUBTFUL && (origin >> ORIGIN_PLACE_BITS >> kind & 1);
}

typedef struct {
    uint32_t kind; /* written last; 0 until the report is complete */
    uint32_t thread[3], block[3];
    code_place place;
    call_origin origin;
    uint64_t address, size_bytes;
    bounds object;
    union {
        struct {
            code_place allocated, freed; /* of a heap block */
        };
        uint64_t details[4]; /* with FAULT_OF_TOOL */
    };
} device_report;

/* A report is claimed by its place, kind and origin, and no two of those share one. */
enum { REPORT_SLOT_BITS = 13, MAX_REPORTS = 1 << REPORT_SLOT_BITS, REPORT_PROBES = 256 };

enum { PARTIAL_LAUNCH_SLOTS = 64 };

/* When threads are ended: after so many faults of one warp. */
enum { STREAK_SLOTS = 16384, STREAK_BITS = 18, STREAK_LIMIT = 1 << 17 };

/* A tiled tensor map that is larger than its buffer. That is no fault until a copy goes there. */
enum { TENSOR_AXES = 5, MISFIT_MAPS = 256 };

typedef struct {
    int64_t length, stride_bytes;
    int32_t box, step; /* the box covers every step-th element */
} tensor_axis;

typedef struct {
    tensor_axis axes[TENSOR_AXES];
    int64_t last_start_bytes; /* of an element that is wholly in the buffer */
    uint32_t is_reached;      /* set by the device */
} misfit_map;

typedef struct {
    uint32_t has_news, lost_reports, ended_threads; /* set by the device */
    uint32_t ranges_are_stale;                      /* set by the host */
    device_report reports[MAX_REPORTS];
    misfit_map misfits[MISFIT_MAPS];
} mailbox;

/* One for each context, in device memory. */
typedef struct {
    uint64_t ranges;
    uint32_t range_levels; /* a bit for each level that holds objects outside the arena */
    mailbox *mail;
    device_heap *heap;              /* or NULL */
    const uint8_t *mapped_granules; /* a bit for each of the arena's, if there are suppressions */
    uint32_t stack_limit_bytes;     /* that the program would have without us */
    uint64_t report_keys[MAX_REPORTS];
    uint64_t report_counts[MAX_REPORTS + 1];         /* the last is of those that found no slot */
    uint32_t streaks[STREAK_SLOTS];                  /* an owner, above STREAK_BITS of its faults */
    uint32_t partial_launches[PARTIAL_LAUNCH_SLOTS]; /* 1 + the %gridid of those last counted */
    uint64_t stray_pointers;                         /* see objects.cuh */
    const region_table *region_tables[REGION_TABLES];
} device_state;

/* Each twin's constant __warpsan_link, which the host fills in after loading it. */
typedef struct {
    device_state *state;
    uint64_t arena;
    uint32_t twin;
    uint32_t reaches_host_memory;
    call_origin telling_origin; /* the bits of an origin that tell its reports apart */
    uint64_t textures;          /* see texture_address */
} twin_link;

/* ---- Stack frames, for pointers that escape from the function that made them ---- */

/* A slot remembers the call whose stack a stored pointer belongs to. The word that it is stored in
 * picks the slot. */
enum { ESCAPE_SLOTS = 8, ESCAPE_WORD_BYTES = 8 };

typedef struct {
    uint64_t location, pointer, epoch;
} stack_escape;

typedef struct {
    stack_escape escapes[ESCAPE_SLOTS];
    uint64_t frames_entered;
} thread_history;

/* Followed by `count` bounds. */
typedef struct stack_frame {
    struct stack_frame *caller;
    thread_history *history;
    uint64_t epoch;
    uint32_t count, is_incomplete; /* alloca in a loop makes more objects than are listed */
} stack_frame;

#endif
