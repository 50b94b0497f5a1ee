/* nvcc's command line, sorted by what each argument means to clang. */
#ifndef WARPSAN_FRONT_NVCC_ARGS_H
#define WARPSAN_FRONT_NVCC_ARGS_H

#include "base/diag.h"
#include "base/vec.h"

#include <stdbool.h>

typedef VEC(const char *) words;

typedef enum { CHOICE_UNMADE, CHOICE_NO, CHOICE_YES } option_choice;

typedef struct {
    bool is_fast; /* it changes what an unmade choice means */
    option_choice contracts, flushes_denormals, precise_division, precise_square_root;
} math_options;

static inline bool choice_or(option_choice c, bool otherwise)
{
    return c == CHOICE_UNMADE ? otherwise : c == CHOICE_YES;
}

typedef struct {
    words all; /* with each options file replaced by what it holds */
    words inputs, options_files;
    words language;     /* macros, include folders and the standard, in clang's spelling */
    words host;         /* for the host compiler */
    words link;         /* for the linker */
    words features;     /* the macros by which nvcc shows that an option is on */
    words ptxas;        /* for the assembler */
    words dependencies; /* the -M family */
    words targets;      /* -arch, -code and -gencode, as nvcc spells them */
    words unknown;      /* options that are not in the table */
    const char *arch;   /* the first architecture named: "sm_90"; or NULL */
    const char *output, *output_folder;
    const char *nvcc_only; /* an option whose result only nvcc can make, such as -ptx; or NULL */
    bool makes_no_code;    /* as under -E */
    bool forwards_unknown; /* to the host compiler */
    bool all_cuda;         /* -x cu */
    bool compile_only, relocatable, verbose, device_debug;
    math_options math;
} nvcc_args;

/* Adds to `out`. Options files are read relative to `folder`, which may be NULL. */
status nvcc_args_parse(arena *mem, words arguments, const char *folder, nvcc_args *out, diag *d);

/* Splits a command as a shell would, without expanding anything. */
words words_split(arena *mem, const char *command);
void words_add(arena *mem, words *to, const char *text); /* split so */
void words_append(arena *mem, words *to, words more);

#endif
