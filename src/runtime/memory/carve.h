/* Places buffers in the arena. All of it needs the lock. */
#ifndef WARPSAN_RUNTIME_CARVE_H
#define WARPSAN_RUNTIME_CARVE_H

#include "runtime/objects/objects.h"

/* Sets the model's base, footprint and storage from its size. */
CUresult carve_block(CUdevice device, object *model);

uint64_t carve_mapped_end(const object *o);

/* The object whose memory lies at an address beside the block at `base`. It may see that memory
 * through another view, whose addresses differ by whole granules. */
object *carve_neighbour_at(uint64_t base, uint64_t address);

/* No work that uses the block may be pending. Its addresses are not used again. */
void carve_release(object *o);

/* Gives back the device's pages that hold no block. */
void carve_trim(CUdevice device);

/* Takes all the blocks that lie in shared pages, and adds the mappings of those pages to the count.
 * Returns what is wrong with the pages' records; or NULL. */
const char *carve_find_flaw(object_list blocks, size_t *mapping_count);

#endif
