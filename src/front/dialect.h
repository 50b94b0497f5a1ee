/* Source that nvcc takes and clang does not, mended in a copy that clang reads instead. */
#ifndef WARPSAN_FRONT_DIALECT_H
#define WARPSAN_FRONT_DIALECT_H

#include "front/clang.h"

/* Reads the messages of a failed compilation. If another try may do better, as with a mended copy
 * of a file that they name, it adds the flags for that to the source's own, and yields true. */
bool dialect_mend(toolchain *t, source_file *s, const char *messages);

#endif
