/* Control dependence: which branches decide whether a block runs, or how often. */
#ifndef WARPSAN_ANALYSIS_CONTROL_H
#define WARPSAN_ANALYSIS_CONTROL_H

#include "analysis/cfg.h"

/* By block: those whose last instruction it directly depends on. Paths that end in a trap do not
 * count, nor do endless ones; a block that has no other depends on all that lead to it. NULL if the
 * budget runs out. */
block_list *control_dependences(arena *mem, const cfg *g, analysis_budget *budget);

#endif
