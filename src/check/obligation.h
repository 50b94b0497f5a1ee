/* What running the program symbolically leaves to be decided: each access, as it was reached. */
#ifndef WARPSAN_CHECK_OBLIGATION_H
#define WARPSAN_CHECK_OBLIGATION_H

#include "check/memory.h"
#include "check/program.h"

typedef struct launch {
    LLVMValueRef kernel;
    const site *site;
    term *grid[3], *block[3], *block_index[3], *thread_index[3];
    uint32_t thread_first_id; /* symbols from this one on differ within a block */
    unsigned host_depth;      /* of the path that led to it */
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

enum { OPTION_INDEX_BASE = 1 << 20 };

/* The command line, as sequences indexed by position; or by OPTION_INDEX_BASE plus the letter for
 * the value of an option that getopt read. */
typedef struct {
    term *count;
    symbol *numbers;
    symbol *spellings; /* an index into `known_words`, where the program compares with one */
    words known_words;
    bool uses_getopt;
} command_line;

typedef struct {
    VEC(obligation) obligations;
    VEC(const site *) frees; /* by the number in a slot, less one */
    command_line arguments;
} trace;

/* Runs the entry functions, and every kernel that they launch, for all inputs at once. */
trace *explore(const program *p, const LLVMValueRef *entries, size_t entry_count);

/* The innermost frame in the user's code, or the innermost of all if there is none. */
const site *site_in_user_code(const site *s);

#endif
