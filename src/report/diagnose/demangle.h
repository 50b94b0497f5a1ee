/* C++ names as their author wrote them. A name that is not mangled comes back as it is. */
#ifndef WARPSAN_REPORT_DIAGNOSE_DEMANGLE_H
#define WARPSAN_REPORT_DIAGNOSE_DEMANGLE_H

#include "base/memory.h"

/* In full: "void ops::fill<float>(float*, int)". */
const char *demangle(arena *mem, const char *symbol);

/* In full, unless that would fill lines, as Thrust's names do; then "ops::fill<...>". */
const char *demangle_briefly(arena *mem, const char *symbol);

/* Without result, parameters and template arguments: "ops::fill". */
const char *demangle_qualified(arena *mem, const char *symbol);

/* Without scopes either: "fill". */
const char *demangle_bare(arena *mem, const char *symbol);

#endif
