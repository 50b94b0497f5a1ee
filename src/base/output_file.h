/* A file that is written without putting what it held at risk.
 *
 * Opening changes nothing. The new contents go into a draft beside the file, which takes the file's
 * name once it is whole. A file that holds nothing is written in place, so whoever made it for us
 * can read it through their own descriptor; so is one that cannot be renamed. */
#ifndef WARPSAN_BASE_OUTPUT_FILE_H
#define WARPSAN_BASE_OUTPUT_FILE_H

#include "base/diag.h"
#include "base/memory.h"
#include "base/str.h"

#include <sys/stat.h>

typedef struct {
    const char *name; /* as the user gave it */
    int fd;
    struct stat old; /* as it was when it was opened */
    bool is_stream;  /* a pipe, a device, or where our standard output or error goes */
    bool is_new;     /* opening made it; closing removes it unless it was written */

    const char *path;           /* without links; or NULL */
    const char *draft, *backup; /* NULL if it is written in place */
    int draft_fd;
    bool is_started, is_published, is_finished;
    int error; /* of the first write that failed */
} output_file;

/* "-" is standard output. From here on a closed pipe or a limit on the size of files fails a write,
 * and does not end the process. */
status output_file_open(arena *mem, const char *name, output_file *out, diag *d);

bool output_file_is(const output_file *f, const struct stat *other);

/* Whether no other process has claimed the file. The claim lasts until it is closed. */
bool output_file_claim(output_file *f);

/* Makes `contents` all that the file holds. */
status output_file_write(output_file *f, str contents, diag *d);

/* For a file that others read as it grows: the first call takes the old contents away. They come
 * back at the close, unless the file was finished or written whole. */
void output_file_grow(output_file *f, str text);
status output_file_finish(output_file *f, diag *d);

/* Adds all of the text to what the file held, or none of it. */
status output_file_append(output_file *f, str text, diag *d);

void output_file_close(output_file *f);

#endif
