/* A finding that the user has suppressed must leave the program's result as it is without us. The
 * device cannot wait for a verdict, so a twin is told beforehand where one might be suppressed. */
#ifndef WARPSAN_RUNTIME_EXCUSES_H
#define WARPSAN_RUNTIME_EXCUSES_H

#include "analysis/program.h"

/* `kernel_name` is NULL for a joint twin. It needs the lock. The caller frees the result. */
intmap excuses_ask(const program *p, const char *kernel_name);

/* A bit for each fault_kind. */
uint32_t excuses_at(const intmap *excuses, const ptx_function *f, const ptx_loc *loc);

#endif
