/* The options of `warpsan [options] PROGRAM [ARGS]`. They borrow from the arguments. */
#ifndef WARPSAN_CLI_OPTIONS_H
#define WARPSAN_CLI_OPTIONS_H

#include "base/diag.h"
#include "report/write/outputs.h"

#include <stdio.h>

typedef enum { DEVICE_AUTO, DEVICE_GPU, DEVICE_CPU } device_choice;

enum { SUPPRESSION_FILE_LIMIT = 64 };

/* Zeroed holds warpsan's defaults. */
typedef struct {
    run_settings settings; /* all but the cache folder */
    device_choice device;
    output_setup outputs; /* with names not yet expanded */
    const char *suppression_files[SUPPRESSION_FILE_LIMIT];
    size_t suppression_file_count;
    const char *cache_folder;             /* NULL for the default */
    const char *saved_report, *preloaded; /* or NULL */
    bool is_sanitizer;                    /* called as compute-sanitizer */
    bool has_error_status, requires_cuda, checks_exit_status, is_strict;
    int error_status;
    bool no_cache, help, version;
    char **command; /* ends in NULL; may be empty */
} options;

/* The defaults of the command that is called by this name or path. */
options options_defaults(const char *program);

/* Changes what the arguments name, and checks the whole. */
status options_parse(char **argv, options *out, diag *d);

/* For a subcommand with options of its own: takes the option at `*argv`, and moves past it. */
status options_parse_one(char ***argv, options *out, diag *d);

/* Whether the options agree with each other. */
status options_check(const options *opts, diag *d);

void options_print_help(FILE *out);

#endif
