/* The table in options.def, and how one argument is read against it. */
#ifndef WARPSAN_CLI_OPTION_TABLE_H
#define WARPSAN_CLI_OPTION_TABLE_H

#include "base/diag.h"

#include <stdint.h>

typedef enum {
#define OPTION(id, ...) OPTION_##id,
#define SHARED_OPTION OPTION
#define IDLE_OPTION(...)
#include "cli/options.def"
#undef OPTION
#undef SHARED_OPTION
#undef IDLE_OPTION
    OPTION_IDLE
} option_id;

typedef struct {
    option_id id;
    const char *name, *text; /* the text is NULL for a switch */
    uint64_t number;         /* or the text's place among the choices */
} given_option;

/* Moves past the option and its value. */
status option_read(char ***argv, given_option *out, diag *d);

#endif
