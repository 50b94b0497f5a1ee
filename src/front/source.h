/* A source file with the way to compile it, named directly or by a compile_commands.json. */
#ifndef WARPSAN_FRONT_SOURCE_H
#define WARPSAN_FRONT_SOURCE_H

#include "front/nvcc_args.h"

typedef enum { LANGUAGE_NONE, LANGUAGE_C, LANGUAGE_CXX, LANGUAGE_CUDA } source_language;

typedef struct {
    const char *path;
    const char *folder; /* where to compile it; NULL for the current one */
    source_language language;
    nvcc_args args;
    const char *architecture_list; /* "800,900" if it is built for several; or NULL */
    unsigned mendings;             /* attempts of dialect_mend */
    const char *remark;            /* a line to print if it then compiles; or NULL */
} source_file;

typedef VEC(source_file) sources;

source_language source_language_of(const char *path, const nvcc_args *args);
const char *source_architecture(const source_file *s); /* "sm_90" */

/* Appends each C, C++ and CUDA file of a compilation database once, with `extra` after its flags.
 */
status sources_from_database(arena *mem, const char *path, words extra, sources *out, diag *d);

#endif
