/* Whole files and folders. */
#ifndef WARPSAN_BASE_FILE_H
#define WARPSAN_BASE_FILE_H

#include "base/diag.h"
#include "base/memory.h"
#include "base/str.h"
#include "base/text.h"

#include <limits.h>

/* The contents are followed by a NUL that `length` does not count. */
status file_read(arena *mem, const char *path, str *contents, diag *d);

/* The same for a file that a person may have saved; see text_normalise. */
status file_read_text(arena *mem, const char *path, str *contents, diag *d);

/* For a large file of which a few pages are needed. Empty if it cannot be mapped. */
str file_map(const char *path);
void file_unmap(str contents);

/* Keeps a closed standard stream's number from the files that are opened later, or messages would
 * be written into them. A program that is started still finds it closed. */
void file_reserve_standard_streams(void);

/* If not, errno says why. */
bool file_write_all(int fd, str bytes);

/* Readers see the old file or the new one, never a part. The new file is private to its owner. */
status file_replace(const char *path, str contents, diag *d);

/* Creates the folder and its parents, private to their owner. */
status folder_create(const char *path, diag *d);

/* Whether both paths lead to one file. */
bool file_is_same(const char *a, const char *b);

/* The second searches as execvp does. Neither allocates. */
bool file_is_command(const char *path);
bool command_find(const char *name, char path[PATH_MAX]);

/* Whether a source path belongs to a CUDA toolkit's or a compiler's headers, not to the user. */
bool path_is_toolchain(const char *path);

/* The same, or to a library of templates or a test framework, such as Kokkos or GoogleTest. */
bool path_is_library(const char *path);

#endif
