/* A green context is a share of its device's primary context, which owns its memory and modules. */
#ifndef WARPSAN_RUNTIME_GREEN_H
#define WARPSAN_RUNTIME_GREEN_H

#include "runtime/driver.h"

/* The primary context behind a green one; else the handle itself. It needs the lock. */
CUcontext green_primary_of(CUcontext handle);

#endif
