/* Declarations and pragmas that nvcc takes and clang does not, mended where clang points at them.
 * Lines keep their numbers. */
#ifndef WARPSAN_FRONT_REPAIR_H
#define WARPSAN_FRONT_REPAIR_H

#include "base/str.h"
#include "base/vec.h"

/* The name of a __shared__ variable's storage, if its constructor must not run, ends so. */
#define REPAIR_STORAGE_SUFFIX "__warpsan_storage"

typedef struct {
    unsigned line, column;
    const char *message; /* of a note, that of its error */
} complaint;

typedef VEC(complaint) complaints;

/* The text is terminated. */
void repair_text(arena *mem, str text, complaints all, strbuf *out);

#endif
