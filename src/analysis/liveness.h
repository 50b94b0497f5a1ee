/* Which registers hold values that are yet to be read. */
#ifndef WARPSAN_ANALYSIS_LIVENESS_H
#define WARPSAN_ANALYSIS_LIVENESS_H

#include "analysis/cfg.h"

/* By block: the registers that are live at its start, in the order of f->registers. NULL if the
 * budget runs out. */
ptx_symbols *liveness_at_starts(arena *mem, const ptx_function *f, const cfg *g,
                                analysis_budget *budget);

#endif
