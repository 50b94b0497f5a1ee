/* Regular expressions that users write. */
#ifndef WARPSAN_BASE_PATTERN_H
#define WARPSAN_BASE_PATTERN_H

#include "base/diag.h"

#include <regex.h>

/* Compiles an extended expression that only tells whether a text matches. On success the caller
 * calls regfree. */
status pattern_compile(const char *pattern, regex_t *out, diag *d);

#endif
