/* The Python calls that the current thread is in. It need not hold the interpreter's lock. */
#ifndef WARPSAN_RUNTIME_PYTHON_FRAMES_H
#define WARPSAN_RUNTIME_PYTHON_FRAMES_H

#include "base/memory.h"
#include "channel/finding.h"

/* Declares a part of the interpreter, which other programs lack. */
#define FROM_PYTHON __attribute__((weak, visibility("default")))

enum { MAX_PYTHON_CALLS = 64 };

typedef struct {
    const void *code;
    int offset_bytes; /* of the instruction */
    uint64_t hash;
} python_call;

typedef struct {
    size_t count;
    python_call calls[MAX_PYTHON_CALLS]; /* innermost first */
} python_path;

/* Whether the program is a Python interpreter, of any version. */
bool python_is_present(void);

/* The path is empty in a thread that runs no Python, and for a version that we do not know. */
void python_read_path(python_path *out);
/* Tells paths apart, at less cost; 0 for an empty one. */
uint64_t python_path_hash(void);

/* Only while the call has not returned. */
frame python_describe(arena *mem, python_call call);

#endif
