/* Runs a paper's layout of buffers on the device. All of it needs the lock. */
#ifndef WARPSAN_RUNTIME_SCHEME_MEMORY_H
#define WARPSAN_RUNTIME_SCHEME_MEMORY_H

#include "runtime/objects/objects.h"
#include "scheme/scheme.h"

/* NULL under the default engine. */
const scheme_config *active_scheme(void);

/* A layout has fixed addresses, so it serves one device: the first that asks. */
bool scheme_memory_serves(const context *c);

/* Given the model's size, fills in its place. */
CUresult scheme_memory_place(context *c, object *model);
void scheme_memory_release(const object *o);

/* Brings the device's metadata up to date, before a launch. */
CUresult scheme_memory_publish(context *c);

/* The buffer that a report of an address should name; or NULL. */
const object *scheme_memory_nearest(uint64_t address);

#endif
