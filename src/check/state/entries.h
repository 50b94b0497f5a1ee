/* The host functions at which the analysis starts. */
#ifndef WARPSAN_CHECK_STATE_ENTRIES_H
#define WARPSAN_CHECK_STATE_ENTRIES_H

#include "check/state/program.h"

typedef VEC(LLVMValueRef) entry_points;

/* Those that the patterns match. With none: the tests, the registered operators and main. */
status entries_find(const program *p, words patterns, entry_points *out, diag *d);

#endif
