/* The table in options.def, and how one argument is read against it. */
#ifndef WARPSAN_OPTIONS_TABLE_H
#define WARPSAN_OPTIONS_TABLE_H

#include "base/diag.h"

#include <stdint.h>
#include <stdio.h>

/* Bits, so that an option can belong to several. */
typedef enum {
    COMMAND_RUN = 1,
    COMMAND_MERGE = 2,
    COMMAND_PROFILE = 4,
    COMMAND_PTX = 8,
    COMMAND_CHECK = 16
} command_id;

typedef enum {
#define OPTION(id, ...) OPTION_##id,
#define SHARED_OPTION OPTION
#define IDLE_OPTION(...)
#include "options/options.def"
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
status option_read(command_id command, char ***argv, given_option *out, diag *d);

void options_print_help(command_id command, FILE *out);

#endif
