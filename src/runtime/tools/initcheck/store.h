/* Each context's memory for shadows, and the kernels that work on them. All of it needs the lock.
 */
#ifndef WARPSAN_RUNTIME_INITCHECK_STORE_H
#define WARPSAN_RUNTIME_INITCHECK_STORE_H

#include "instrument/initcheck/abi.h"
#include "runtime/core/context.h"

typedef struct {
    CUdeviceptr address; /* 0 if there was no room */
    size_t size_bytes;
} shadow_memory;

typedef VEC(shadow_memory) shadow_list;

typedef struct {
    context *context;
    bool is_open;
    CUmemoryPool pool;
    CUfunction copy_bits, find_bits;

    /* Shadows are made in a stream of ours, which waits for none of the program's. */
    CUstream stream;
    CUevent prepared; /* follows what has been queued there */
    bool has_new_work, is_preparing;

    shadow_list retired, leaving; /* the latter are freed once `left` has happened */
    CUevent left;

    /* Of tables.c. */
    shadow_memory table, heap;
    uint64_t table_generation;
} store;

/* NULL if it cannot be opened. The first call gives the lock up. */
store *store_open(context *c);
store *store_if_open(const context *c);
void stores_visit(void (*visit)(store *s, CUstream stream), CUstream stream);

/* All of its bytes are `fill`. */
shadow_memory store_allocate(store *s, size_t size_bytes, uint8_t fill);
/* It is freed when all work that has been decided on so far has ended. */
void store_retire(store *s, shadow_memory *memory);
/* Returns to the driver all that is retired. The context has just been idle. */
void store_give_back(store *s);

/* The stream in which to work on shadows, in the order of the program's: `wanted` if that is one of
 * the store's context, and else our own. Call it before the context is visited. */
CUstream store_stream_for(store *s, CUstream wanted);

/* See warpsan_copy_bits and warpsan_find_bits. */
bool store_copy_bits(store *s, CUstream stream, bit_box to, bit_box from, box_extent extent);
bool store_find_bits(store *s, CUstream stream, shadow_memory words, CUdeviceptr found);
void store_clear(store *s, CUstream stream, shadow_memory words);

#endif
