/* Regular expressions that users write. */
#ifndef WARPSAN_BASE_PATTERN_H
#define WARPSAN_BASE_PATTERN_H

#include "base/diag.h"

#include <stdbool.h>

/* Whether some part of the text matches. Leaves `matches` alone if the pattern is refused. */
status pattern_match(const char *pattern, const char *text, bool *matches, diag *d);

#endif
