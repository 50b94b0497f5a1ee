/* Takes the host's access to a freed buffer away, and leaves the device's. A protection key does
 * that for the CPU device too, where mprotect would stop its kernels. */
#include "runtime/memory/seals.h"

#include "runtime/core/tool_choice.h"
#include "runtime/objects/events.h"
#include "runtime/objects/pointers.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    NO_KEY = -1,
    DEFAULT_KEY = 0,
    /* Bounds the memory that rounding wastes, in a program with a buffer for each node of a tree.
     */
    MOST_ROUNDED_BUFFERS = 4096,
    /* The driver never joins the mappings that a seal has split, and a process may have 65,530. */
    MOST_MANAGED_SEALS = 4096,
};

static size_t live_buffers, managed_seals;
static VEC(const object *) sealed;

ON(object_made, const object *o)
{
    live_buffers += is_for_host(o->kind);
}

ON(object_freed, const object *o)
{
    live_buffers -= is_for_host(o->kind);
}

size_t sealable_bytes(object_kind kind, size_t footprint_bytes)
{
    bool is_rounded = is_for_host(kind) && active_tools()->checks_on_host &&
                      live_buffers < MOST_ROUNDED_BUFFERS && footprint_bytes < SIZE_MAX / 2;
    return is_rounded ? ALIGN_UP(footprint_bytes, (size_t)getpagesize()) : footprint_bytes;
}

static int seal_key(void)
{
    static bool is_asked;
    static int key;
    if (!is_asked)
        key = pkey_alloc(0, PKEY_DISABLE_ACCESS);
    is_asked = true;
    return key;
}

static bool protect(const object *o, bool is_sealed)
{
    uint64_t page_bytes = getpagesize();
    uint64_t start = ALIGN_UP(o->start, page_bytes), end = o->end - o->end % page_bytes;
    if (start >= end)
        return false;
    void *pages = host_pointer(start);
    int usable = PROT_READ | PROT_WRITE;
    if (seal_key() != NO_KEY)
        return pkey_mprotect(pages, end - start, usable, is_sealed ? seal_key() : DEFAULT_KEY) == 0;
    return mprotect(pages, end - start, is_sealed ? PROT_NONE : usable) == 0;
}

/* A buffer that ended with its context has no stack of its free, and its footprint may not be that
 * of the block which now keeps its address. */
static bool can_seal(const object *o)
{
    return is_for_host(o->kind) && active_tools()->checks_on_host && o->freed && o->context &&
           (!o->context->is_cpu_device || seal_key() != NO_KEY) &&
           (o->kind != OBJECT_MANAGED || managed_seals < MOST_MANAGED_SEALS);
}

void seal_block(const object *o)
{
    int program_errno = errno;
    if (can_seal(o) && protect(o, true)) {
        managed_seals += o->kind == OBJECT_MANAGED;
        VEC_PUSH(NULL, sealed, o);
    }
    errno = program_errno;
}

void unseal_block(const object *o)
{
    for (size_t i = 0; i < sealed.count; i++) {
        if (sealed.at[i] == o) {
            protect(o, false);
            sealed.at[i] = VEC_LAST(sealed);
            sealed.count--;
            return;
        }
    }
}

void unseal_all_blocks(void)
{
    while (sealed.count)
        protect(VEC_POP(sealed), false);
}
