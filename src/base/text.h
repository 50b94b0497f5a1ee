/* Text as editors and shells save it. */
#ifndef WARPSAN_BASE_TEXT_H
#define WARPSAN_BASE_TEXT_H

#include "base/memory.h"
#include "base/str.h"

/* Whether the bytes start with the byte-order mark of UTF-16. */
bool text_is_wide(str bytes);

/* A terminated copy in UTF-8, with no byte-order mark, whose lines end in LF. */
str text_normalise(arena *mem, str bytes);

/* The reverse, for text that is to follow `saved`: in its encoding, and with its line ends. */
str text_saved_like(arena *mem, str text, str saved);

#endif
