/* One command of `warpsan cc`, and the steps that its files share. */
#ifndef WARPSAN_FRONT_CC_BUILD_H
#define WARPSAN_FRONT_CC_BUILD_H

#include "front/cc/architectures.h"
#include "front/clang.h"

typedef struct {
    arena *mem;
    toolchain tools;
    const char *nvcc;
    words arguments;
    nvcc_args args;
    architectures architectures;
    int tool_status;      /* of the tool that failed */
    const char *messages; /* of the last step, if they were kept from the user */
} build;

/* steps.c */
words toolkit_command(build *b, const char *tool);
status step_run(build *b, words command, diag *d);
/* These two leave what the step prints in `messages`. */
status step_capture(build *b, words command, diag *d);
/* For work in LLVM, which aborts on code that it cannot handle. Only its files last. */
status step_isolate(build *b, status (*work)(void *context, diag *d), void *context, diag *d);

/* compile.c */
/* If the source cannot be marked, `d` says why in one line, and nothing has been printed. */
status compile_marked(build *b, const char *file, const char *object, diag *d);
const char *path_with_suffix(arena *mem, const char *path, const char *suffix);
const char *dependency_option(const build *b, const char *name); /* its last value, or NULL */

#endif
