/* What an address is, as far as we and the driver know. These need the lock. */
#ifndef WARPSAN_RUNTIME_POINTERS_H
#define WARPSAN_RUNTIME_POINTERS_H

#include "runtime/objects/objects.h"

static inline void *host_pointer(uint64_t address)
{
    return (void *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
}

/* As objects_find, but forgets a released object whose address has found another use. */
object *known_object_at(uint64_t address);

/* Memory that the driver knows though we did not see it made, such as another process's. */
bool driver_range_at(uint64_t address, uint64_t *base, uint64_t *size_bytes);

/* Whether the process can read the address. */
bool is_host_memory(uint64_t address);

static inline bool allows_host_memory(const context *c)
{
    return c->reaches_host_memory && !settings()->host_pointers_are_errors;
}

#endif
