/* What a launch writes unseen counts as written. All of it needs the lock. */
#ifndef WARPSAN_RUNTIME_INITCHECK_UNSEEN_H
#define WARPSAN_RUNTIME_INITCHECK_UNSEEN_H

#include "runtime/code/tool.h"

/* All that it could reach; or if a twin watches it, all that the twin does not follow. */
void forgive_writes(const tool_run *run, bool is_watched);

#endif
