/* The files that one command writes. Every subcommand opens its reports here, so that none of them
 * replaces an input, another report of the same command, or a file that is no report. */
#ifndef WARPSAN_REPORT_WRITE_DESTINATIONS_H
#define WARPSAN_REPORT_WRITE_DESTINATIONS_H

#include "base/output_file.h"
#include "base/vec.h"

#include <stdio.h>

typedef enum { WRITES_LOG, WRITES_REPORT, ADDS_RULES } destination_use;

typedef struct {
    /* The caller's. */
    arena *mem;
    const char *prefix; /* of --prefix; or NULL */
    bool is_merge;      /* any log may then be meant as an input */

    VEC(struct stat) inputs;
    VEC(output_file *) files;
    VEC(const char *) notes; /* on names that were taken */
} destinations;

/* Names an input, before the files are opened. It need not exist. */
void destinations_spare(destinations *set, const char *path);

/* The same for a program, its standard input, and whichever of its arguments name files. */
void destinations_spare_command(destinations *set, char *const *command);

/* Call it before the work, so that a bad name costs no run. If another warpsan is writing the file,
 * takes another name and adds a note. */
status destinations_open(destinations *set, const char *name, destination_use use,
                         output_file **out, diag *d);

void destinations_close(destinations *set);

/* Gathers in memory what is printed to `out`, to write it all at once. */
typedef struct {
    FILE *out;
    char *bytes;
    size_t length;
} printout;

void printout_start(printout *p);
/* Both end the printout. */
status printout_write(printout *p, output_file *file, diag *d);
void printout_grow(printout *p, output_file *file);

#endif
