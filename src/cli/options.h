/* The options of `warpsan [options] PROGRAM [ARGS]`. */
#ifndef WARPSAN_CLI_OPTIONS_H
#define WARPSAN_CLI_OPTIONS_H

#include "base/diag.h"
#include "report/channel.h"

#include <stdio.h>

typedef enum { DEVICE_AUTO, DEVICE_GPU, DEVICE_CPU } device_choice;

/* Zeroed holds the defaults. */
typedef struct {
    run_settings settings; /* all but the cache folder */
    device_choice device;
    const char *json_path;
    const char *cache_folder; /* NULL for the default */
    bool no_cache, help, version;
    char **command; /* ends in NULL; may be empty */
} options;

status options_parse(char **argv, options *out, diag *d);

/* For a subcommand with options of its own: takes the option at `*argv`, and moves past it. */
status options_parse_one(char ***argv, options *out, diag *d);

void options_print_help(FILE *out);

#endif
