/* The arena: one large reservation of device addresses, with a region for each size class. A
 * region has lanes, which keep buffers far apart; see lane_of. Within a lane addresses only rise,
 * until it wraps. All of it needs the lock. */
#ifndef WARPSAN_RUNTIME_ADDRESS_SPACE_H
#define WARPSAN_RUNTIME_ADDRESS_SPACE_H

#include "runtime/core/context.h"
#include "runtime/objects/physical.h"

enum { GRANULE_BYTES = 1 << GRANULE_BITS, GRANULE_MAP_BYTES = ARENA_BYTES / GRANULE_BYTES / 8 };

static inline unsigned range_level_of_size(uint64_t size_bytes)
{
    unsigned level = 0;
    while (level + 1 < RANGE_LEVELS && size_bytes >> range_cell_shift(level + 1))
        level++;
    return level;
}

/* Reserves the arena on the first call. 0 if the driver cannot, or if the settings forbid it. */
uint64_t address_space_base(void);
bool address_space_holds(uint64_t address);
unsigned address_space_lane_of(uint64_t address);

/* A bit for each granule that is mapped, in pages of their own, kept from now on; or NULL. */
uint8_t *address_space_granules(void);

/* Whether the address was mapped once, so that a pointer to it has been freed. */
bool address_space_was_used(uint64_t address);

bool address_space_supports(CUdevice device);

/* Maps the memory at fresh addresses of a level, between unmapped gaps, and in that lane unless it
 * is full. */
CUresult address_space_map(unsigned level, unsigned lane, physical memory, uint64_t *address);
/* The same at an address that the caller has reserved. */
CUresult address_space_map_at(uint64_t address, physical memory);
/* What is mapped there, and how far into it the address lies. */
physical address_space_memory_at(uint64_t address, uint64_t *offset_bytes);
/* Returns what was mapped there. */
physical address_space_unmap(uint64_t address);

/* For the self-check: whether one mapping, in the region for that size, holds the range. */
bool address_space_maps(uint64_t address, uint64_t size_bytes);
size_t address_space_mapping_count(void);

/* Lets `reader` reach all of the present and future mappings on `owner`. */
void address_space_share(CUdevice owner, CUdevice reader);

/* The same sequence in every run, so that a finding can be reproduced. */
uint32_t uneven_number(uint32_t below);

#endif
