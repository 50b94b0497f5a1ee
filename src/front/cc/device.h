/* From clang's unoptimised device IR to PTX with exact marks. */
#ifndef WARPSAN_FRONT_CC_DEVICE_H
#define WARPSAN_FRONT_CC_DEVICE_H

#include "base/diag.h"
#include "base/memory.h"

status device_compile(arena *mem, const char *bitcode, const char *arch, const char *ptx, diag *d);

#endif
