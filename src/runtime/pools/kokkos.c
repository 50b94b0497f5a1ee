/* The tool's side of Kokkos's profiling interface. Kokkos loads the library that KOKKOS_TOOLS_LIBS
 * names, and tells it of each allocation.
 *
 * A View's buffer starts with a header, and the size that is told leaves that out. So the View is
 * described as the one block of its buffer, and ends with it. */
#include "base/export.h"
#include "runtime/code/kernel.h"
#include "runtime/objects/pointers.h"
#include "runtime/objects/regions.h"
#include "runtime/pools/pools.h"

enum { HEADER_BYTES = 128 }; /* Kokkos::Impl::SharedAllocationHeader */

typedef struct {
    char name[64];
} memory_space;

/* Returns the size of the buffer that starts there; or 0, as for one on the host. */
static uint64_t name_buffer(uint64_t base, const char *label)
{
    LOCKED;
    object *o = objects_find(base);
    if (!o || o->state != STATE_LIVE || o->base != base)
        return 0;
    o->name = *label ? intern_text(label) : NULL;
    return o->size_bytes;
}

static void name_block(uint64_t base, const char *label)
{
    LOCKED;
    region *r = region_with_base(base);
    if (r && *label)
        r->object.name = intern_text(label);
}

EXPORT void kokkosp_allocate_data(memory_space space, const char *label, const void *pointer,
                                  uint64_t size_bytes)
{
    (void)space;
    uint64_t base = (uintptr_t)pointer;
    label = label ? label : "";
    if (name_buffer(base, label) != HEADER_BYTES + size_bytes || !size_bytes)
        return;
    pools_handle(NULL, WARPSAN_POOL_ALLOCATED, host_pointer(base + HEADER_BYTES), size_bytes);
    name_block(base + HEADER_BYTES, label);
}
