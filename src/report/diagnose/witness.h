/* What `warpsan check` adds to a finding: how a run would come to it. Such a finding has no
 * address, count or process, since nothing ran. */
#ifndef WARPSAN_REPORT_DIAGNOSE_WITNESS_H
#define WARPSAN_REPORT_DIAGNOSE_WITNESS_H

#include "base/vec.h"
#include "base/wide.h"

#include <stdbool.h>

typedef struct {
    const char *name;   /* the user's variable, or NULL */
    const char *source; /* "argv[1]", "-n", "fscanf" */
    wide value;
} witness_input;

typedef struct {
    wide offset, size, limit; /* bytes: where in the object or window, how many, and its size */
    wide thread[3], block[3], grid_size[3], block_size[3];
    VEC(witness_input) inputs;
    VEC(const char *) arguments; /* a command line, without the program's name */
    bool is_command_line;        /* the arguments are the whole witness */
    bool overflows;              /* an integer wraps on the way */
    enum { CONFIRM_NOT_TRIED, CONFIRM_YES, CONFIRM_NO } confirmed;
    const char *missing_check; /* "that x is contiguous"; or NULL */
    const char *object;        /* "the 1156-byte buffer 'matrix', passed as argument 1"; or NULL */
    const char *object_kind;   /* as in JSON; may also be "host" */
} witness;

#endif
