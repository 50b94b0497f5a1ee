/* What running the program symbolically leaves to be decided: each access, as it was reached. */
#ifndef WARPSAN_CHECK_STATE_OBLIGATION_H
#define WARPSAN_CHECK_STATE_OBLIGATION_H

#include "check/state/memory.h"
#include "check/state/program.h"
#include "check/state/tensor.h"

typedef struct launch {
    LLVMValueRef kernel;
    const site *site;
    term *grid[3], *block[3], *block_index[3], *thread_index[3];
    uint32_t thread_first_id; /* symbols from this one on differ within a block */
    object *dynamic_shared;
    terms arguments;
    VEC(window *) partitions;
} launch;

typedef struct {
    const site *site;
    const launch *launch; /* NULL on the host */
    const char *call;     /* the function that makes the access, on the host */
    access_kind access;
    const path *path;
    uint64_t time;
    target target;
    term *size, *freed;
    bool wrong_family;   /* a free by the wrong function */
    const char *unknown; /* why it cannot be judged at all; or NULL */
} obligation;

/* Text i starts at position i * TEXT_SPACING. It is an argument; or from OPTION_INDEX_BASE on, by
 * letter, the value of an option that getopt read; or from VARIABLE_INDEX_BASE on that of one of
 * the `variables` of the environment. */
enum { TEXT_SPACING = 1 << 16, OPTION_INDEX_BASE = 1 << 20, VARIABLE_INDEX_BASE = 1 << 21 };
enum { SHORT_TEXT_LETTERS = 16 };

/* What a program can make of the text at a position, each as a sequence. Proofs take them to be
 * independent; a witness spells the text out, and so ties them together. */
typedef struct {
    term *count; /* argc, or NULL */
    symbol *letters, *numbers, *reals;
    symbol *lengths; /* unless the text is short; then its letters tell */
    symbol *is_set;  /* of a variable */
    words variables;
} command_line;

typedef struct {
    VEC(obligation) obligations;
    VEC(const site *) frees; /* by the number in a slot, less one */
    command_line arguments;
    LLVMValueRef entry;
    tensors tensors; /* that it is passed */
    const unsigned
        *expected_ranks; /* if theirs are others, which it merely lets through; or NULL */
} trace;

/* partition.c. Sizes are in bytes. */
typedef struct {
    term *size;
    term *spill_max; /* to go further into it is to sweep both, as through a tile and its inside */
} neighbour;

term *window_start(const window *w, const object *o);
term *partition_size(const window *w, const object *o); /* up to the next one in use */
neighbour partition_neighbour(const window *w, const object *o);

/* The innermost frame in the user's code, or the innermost of all if there is none. */
static inline const site *site_in_user_code(const site *s)
{
    for (const site *at = s; at; at = at->caller)
        if (at->in_user_code)
            return at;
    return s;
}

#endif
