/* Aliases: further mappings of the memory that a pool cuts its blocks from. They cost addresses but
 * no memory, and let one place in the pool go by many addresses. All of it needs the lock. */
#ifndef WARPSAN_RUNTIME_ALIASES_H
#define WARPSAN_RUNTIME_ALIASES_H

#include "runtime/objects/objects.h"

/* The aliases of one mapping, which take turns. */
typedef struct alias_ring alias_ring;

/* NULL unless the range lies in one mapping of device memory. */
alias_ring *alias_ring_of(uint64_t address, uint64_t size_bytes);
CUdevice alias_ring_device(const alias_ring *ring);

/* What the address is called in the alias whose turn is `ahead` of the next one's. That alias is
 * mapped if need be. 0 if it cannot be, and once `ahead` has gone round the ring. */
uint64_t alias_ring_peek(alias_ring *ring, unsigned ahead, uint64_t address);
void alias_ring_advance(alias_ring *ring, unsigned turns);

/* The address that this one is an alias of; or itself. */
uint64_t alias_origin(uint64_t address);

/* The mappings in the range are going. No work may still use them. */
void aliases_end_within(uint64_t start, uint64_t end);

size_t aliases_count(void);

#endif
