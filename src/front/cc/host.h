/* The host side of a source, between clang's front end and its optimiser. */
#ifndef WARPSAN_FRONT_CC_HOST_H
#define WARPSAN_FRONT_CC_HOST_H

#include "base/diag.h"
#include "base/memory.h"

/* Rewrites the file. */
status host_adjust(arena *mem, const char *bitcode, diag *d);

#endif
