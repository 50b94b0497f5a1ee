/* The last step of building a twin. It needs the lock. */
#ifndef WARPSAN_RUNTIME_TWIN_LINK_H
#define WARPSAN_RUNTIME_TWIN_LINK_H

#include "runtime/code/tool.h"

/* Fills in the twin's variables and entries. If that fails, it unloads the twin's module. */
status twin_link_loaded(twin_draft *b, diag *d);

#endif
