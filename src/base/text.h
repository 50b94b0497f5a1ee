/* Text as editors and shells save it. */
#ifndef WARPSAN_BASE_TEXT_H
#define WARPSAN_BASE_TEXT_H

#include "base/memory.h"
#include "base/str.h"

/* Whether the bytes start with the byte-order mark of UTF-16. */
bool text_is_wide(str bytes);

/* A terminated copy in UTF-8, with no byte-order mark, whose lines end in LF. */
str text_normalise(arena *mem, str bytes);

#endif
