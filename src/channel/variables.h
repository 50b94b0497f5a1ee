/* The environment variables that lead a process to the run. The launcher sets them and lists them
 * in the run folder; the shim puts them back where a program starts another without them. */
#ifndef WARPSAN_CHANNEL_VARIABLES_H
#define WARPSAN_CHANNEL_VARIABLES_H

#include <stdbool.h>
#include <stddef.h>

/* Each record is a placement, NAME=VALUE and a NUL. */
#define RUN_VARIABLES_FILE "variables"

/* Where our value goes, in a list with colons between. */
typedef enum {
    PLACED_FIRST = '<',
    PLACED_LAST = '>',  /* or anywhere, if it is there already */
    PLACED_ALONE = '=', /* no list; a value that is there stands */
} variable_placement;

typedef struct {
    variable_placement placement;
    const char *entry; /* NAME=VALUE */
} run_variable;

/* These neither allocate nor lock, so they may be called after vfork. `theirs` is the entry that an
 * environment has for the variable, or NULL. */

bool variable_is_named_in(run_variable v, const char *entry);

/* Whether `theirs` leads to the run as it is. */
bool variable_is_kept(run_variable v, const char *theirs);

/* The entry with both values, in `out`, which has `variable_joined_bytes`. */
size_t variable_joined_bytes(run_variable v, const char *theirs);
char *variable_join(run_variable v, const char *theirs, char *out);

#endif
