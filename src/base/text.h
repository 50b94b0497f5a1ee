/* Text as editors and shells save it. */
#ifndef WARPSAN_BASE_TEXT_H
#define WARPSAN_BASE_TEXT_H

#include "base/memory.h"
#include "base/str.h"

/* In UTF-8, if the bytes start with the mark of UTF-16; else as they are. Not for the checked
 * program, since iconv loads libraries. */
str text_decode(arena *mem, str bytes);

/* A terminated copy of UTF-8, with no byte-order mark, whose lines end in LF. */
str text_with_plain_lines(arena *mem, str bytes);

/* Both in turn. */
str text_normalise(arena *mem, str bytes);

/* The reverse, for text that is to follow `saved`: in its encoding, and with its line ends. */
str text_saved_like(arena *mem, str text, str saved);

#endif
