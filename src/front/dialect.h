/* Source that nvcc takes and clang does not, mended in a copy that clang reads instead. */
#ifndef WARPSAN_FRONT_DIALECT_H
#define WARPSAN_FRONT_DIALECT_H

#include "front/clang.h"

/* Reads the messages of a failed compilation. If it can mend a file that they name, it adds the
 * flags that substitute the copy to the source's own, and yields true. */
bool dialect_mend(toolchain *t, source_file *s, const char *messages);

#endif
