/* Seals: freed pinned and managed buffers in the quarantine, whose pages the host cannot touch. All
 * of it needs the lock. */
#ifndef WARPSAN_RUNTIME_SEALS_H
#define WARPSAN_RUNTIME_SEALS_H

#include "runtime/objects/objects.h"

static inline bool is_for_host(object_kind kind)
{
    return kind == OBJECT_PINNED || kind == OBJECT_MANAGED;
}

/* What to ask of the driver, so that the buffer shares no page with another. */
size_t sealable_bytes(object_kind kind, size_t footprint_bytes);

/* Of the pages that lie wholly in its footprint. Both ignore a buffer that they do not concern. */
void seal_block(const object *o);
void unseal_block(const object *o);

/* Before a context may end, since the driver then takes its pages back. */
void unseal_all_blocks(void);

#endif
