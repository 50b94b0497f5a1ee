/* C++ names as their author wrote them. A name that is not mangled comes back as it is. */
#ifndef WARPSAN_REPORT_DIAGNOSE_DEMANGLE_H
#define WARPSAN_REPORT_DIAGNOSE_DEMANGLE_H

#include "base/memory.h"

/* In full: "void ops::fill<float>(float*, int)". */
const char *demangle(arena *mem, const char *symbol);

/* In full, unless that would fill lines, as Thrust's names do; then "ops::fill<...>". */
const char *demangle_briefly(arena *mem, const char *symbol);

/* Without result, parameters, template arguments and unnamed scopes: "ops::fill". */
const char *demangle_qualified(arena *mem, const char *symbol);

/* An unnamed scope leaves a gap, "ops::::fill", as in suppression files that 0.1.0 wrote. */
const char *demangle_with_gaps(arena *mem, const char *symbol);

/* Without scopes either: "fill". */
const char *demangle_bare(arena *mem, const char *symbol);

#endif
