/* The options of a run and of the subcommands, and the exit statuses. Options borrow from the
 * arguments. */
#ifndef WARPSAN_OPTIONS_OPTIONS_H
#define WARPSAN_OPTIONS_OPTIONS_H

#include "options/table.h"
#include "report/write/outputs.h"

enum { EXIT_TROUBLE = 2, EXIT_FOUND = 66 };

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
    char **operands; /* a command line, or files; ends in NULL */

    struct {
        const char *text, *json, *html;
        bool no_trace;
    } profile;
    bool prints_original; /* ptx */
    struct {
        VEC(const char *) entries; /* on the heap */
        char **compiler_flags;     /* ends in NULL */
        const char *confirm;
        unsigned effort;
        bool overflow_is_error, no_progress;
    } check;
} options;

/* The defaults of the command that is called by this name or path. */
options options_defaults(const char *program);

/* Changes what the arguments name, and checks the whole. Moves the operands within `argv`. */
status options_parse(command_id command, char **argv, options *out, diag *d);

#endif
