/* Names host code: from return addresses to functions and lines. */
#ifndef WARPSAN_REPORT_DIAGNOSE_SYMBOLS_H
#define WARPSAN_REPORT_DIAGNOSE_SYMBOLS_H

#include "base/map.h"
#include "base/vec.h"
#include "channel/finding.h"

/* Remembers modules and answers. Zeroed, with an arena, it is ready. */
typedef struct {
    arena *mem;
    strmap by_path;
    VEC(struct host_module *) modules;
} symbols;

/* Gives each inlined call a frame of its own. `function` may be mangled. What a module does not
 * tell stays NULL. Python frames stay as they are. */
frames symbols_resolve(symbols *s, frames stack);

void symbols_close(symbols *s);

#endif
