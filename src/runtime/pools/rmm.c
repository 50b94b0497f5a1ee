/* Gives a stand-in to each rmm::device_buffer that is cut from a pool, whichever resource that is.
 * Vectors, scalars, cuDF's columns and Python's DeviceBuffer are all made of those.
 *
 * A buffer gets and returns its memory in two functions, which the library calls through its table
 * of imports. Their names hold the version, and the buffer's first member is its address. */
#include "base/export.h"
#include "runtime/core/events.h"
#include "runtime/objects/objects.h"
#include "runtime/objects/pointers.h"
#include "runtime/pools/library_symbols.h"
#include "runtime/pools/stand_ins.h"

typedef struct {
    uint64_t data;
} device_buffer;

static void (*real_allocate)(device_buffer *self, size_t size_bytes);
static void (*real_deallocate)(device_buffer *self);

/* The default resource makes a buffer for each request. */
static bool is_part_of_buffer(uint64_t block, uint64_t size_bytes)
{
    LOCKED;
    const object *o = objects_find(block);
    return o && o->size_bytes > size_bytes && object_holds(o, block, size_bytes);
}

static void allocate(device_buffer *self, size_t size_bytes)
{
    real_allocate(self, size_bytes);
    if (is_part_of_buffer(self->data, size_bytes))
        self->data = stand_in_begin(self->data, size_bytes);
}

static void deallocate(device_buffer *self)
{
    self->data = stand_in_end(self->data, false);
    real_deallocate(self);
}

static bool attach(char *base, const char *path)
{
    library_symbol symbols[] = {{"_ZN3rmm", "13device_buffer14allocate_asyncEm"},
                                {"_ZN3rmm", "13device_buffer16deallocate_asyncEv"}};
    const library_symbol *takes = &symbols[0], *returns = &symbols[1];
    library_find_symbols(path, ".dynsym", symbols, COUNT_OF(symbols));
    if (!takes->slot_offset || !returns->slot_offset)
        return false;
    real_allocate = (void *)(base + takes->offset);
    real_deallocate = (void *)(base + returns->offset);
    return library_replace_slot((void **)(base + returns->slot_offset), deallocate) &&
           library_replace_slot((void **)(base + takes->slot_offset), allocate);
}

/* Also called from Python, once rmm has been imported. */
EXPORT void warpsan_attach_rmm(void)
{
    static atomic_flag has_tried = ATOMIC_FLAG_INIT;
    const char *path;
    char *base = settings()->frameworks_off ? NULL : library_base("librmm.so", &path);
    if (!base || atomic_flag_test_and_set(&has_tried))
        return;
    if (!stand_ins_are_possible() || !attach(base, path))
        channel_send_note("RMM's buffers could not be followed, so those in a pool are not told "
                          "apart; use its cuda_memory_resource");
}

ON(driver_started, void)
{
    warpsan_attach_rmm();
}
