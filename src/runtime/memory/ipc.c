/* The driver has no IPC handles for memory in the arena, so we make our own. One holds a ticket,
 * for which the owner gives a descriptor of the buffer's memory, and its exact bounds. */
#include "runtime/memory/allocate.h"

#include "base/map.h"
#include "runtime/core/tool_choice.h"
#include "runtime/memory/aliases.h"
#include "runtime/memory/fd_passing.h"
#include "runtime/objects/address_space.h"
#include "runtime/objects/events.h"
#include "runtime/objects/pointers.h"
#include "runtime/objects/range_table.h"
#include "runtime/objects/writes.h"

#include <errno.h>
#include <unistd.h>

#define HANDLE_MAGIC "warpsan1"

typedef union {
    CUipcMemHandle opaque;
    struct {
        char magic[sizeof HANDLE_MAGIC];
        ticket ticket;
    };
} own_handle;

_Static_assert(sizeof(own_handle) == sizeof(CUipcMemHandle), "it fits in the driver's");

typedef struct {
    ticket ticket;
    const object *object;
} exported;

typedef struct imported {
    ticket ticket;
    object *object;
    unsigned open_count;
    struct imported *next; /* with the same first word of the key, as in another context */
} imported;

static intmap exports_by_base, exports_by_key, imports_by_key;
static bool has_exported, has_delivered;

static bool is_same_ticket(const ticket *a, const ticket *b)
{
    return !((a->door ^ b->door) | (a->key[0] ^ b->key[0]) | (a->key[1] ^ b->key[1]));
}

static bool pack_parcel(const ticket *t, parcel *out)
{
    LOCKED;
    const exported *e = intmap_get(&exports_by_key, t->key[0]);
    bool is_packed = e && is_same_ticket(&e->ticket, t) && e->object->state == STATE_LIVE;
    if (is_packed) {
        physical memory = address_space_memory_at(e->object->base, &out->offset_bytes);
        out->memory_bytes = memory.size_bytes;
        out->size_bytes = e->object->size_bytes;
        is_packed = physical_export(memory, &out->fd) == CUDA_SUCCESS;
    }
    has_delivered |= is_packed;
    return is_packed;
}

static CUresult refuse_export(const char *reason)
{
    channel_send_note(
        "a buffer could not be shared with another process (%s); use --allocator driver", reason);
    return CUDA_ERROR_NOT_SUPPORTED;
}

/* A buffer has one handle for life: programs compare them. */
static CUresult export_buffer(const object *o, CUipcMemHandle *out)
{
    exported *e = intmap_get(&exports_by_base, o->base);
    if (!e) {
        exported fresh = {.object = o};
        uint64_t offset_bytes;
        if (active_tools()->layout)
            return refuse_export("only the default scheme can");
        if (!address_space_memory_at(o->base, &offset_bytes).is_exportable)
            return refuse_export("this device's memory has no file descriptors");
        if (!fd_passing_issue(pack_parcel, &fresh.ticket))
            return refuse_export(strerror(errno));
        e = memcpy(heap_alloc(sizeof fresh), &fresh, sizeof fresh);
        intmap_put(&exports_by_base, o->base, e);
        intmap_put(&exports_by_key, e->ticket.key[0], e);
        has_exported = true;
    }
    own_handle handle = {0};
    memcpy(handle.magic, HANDLE_MAGIC, sizeof handle.magic);
    handle.ticket = e->ticket;
    *out = handle.opaque;
    return CUDA_SUCCESS;
}

/* Like the driver's, the handle of any address in a buffer is that of the whole. */
HOOK(cuIpcGetMemHandle, (CUipcMemHandle * out, CUdeviceptr address))
{
    LOCKED;
    RAISE(buffer_exposed, address);
    address = alias_origin(address);
    const object *o = out && !is_forked_child() ? objects_find(address) : NULL;
    bool is_ours =
        o && o->source == FROM_ARENA && o->state == STATE_LIVE && object_holds(o, address, 1);
    return is_ours ? export_buffer(o, out) : DRIVER(cuIpcGetMemHandle)(out, address);
}

void ipc_withdraw(const object *o)
{
    exported *e = intmap_remove(&exports_by_base, o->base);
    if (e)
        free(intmap_remove(&exports_by_key, e->ticket.key[0]));
}

void ipc_finish(void)
{
    fd_passing_remove_file();
    if (has_exported && !has_delivered)
        channel_send_note("no process opened this one's IPC handles. Only one that runs under "
                          "warpsan can; for any other, use --allocator driver");
}

/* Opening a handle again in the same context gives the same address. */
static bool reopen(const context *c, const ticket *t, CUdeviceptr *out)
{
    for (imported *i = intmap_get(&imports_by_key, t->key[0]); i; i = i->next) {
        if (i->object->context == c && i->open_count && is_same_ticket(&i->ticket, t)) {
            i->open_count++;
            *out = i->object->base;
            return true;
        }
    }
    return false;
}

static CUresult map_parcel(context *c, const parcel *p, object *model)
{
    if (!p->size_bytes || p->offset_bytes > p->memory_bytes ||
        p->size_bytes > p->memory_bytes - p->offset_bytes)
        return CUDA_ERROR_INVALID_VALUE;
    physical memory;
    CUresult result = physical_import(c->device, p->fd, p->memory_bytes, &memory);
    if (result != CUDA_SUCCESS)
        return result;
    unsigned level = range_level_of_size(p->size_bytes);
    result = address_space_map(level, range_tables_emptiest_lane(level), memory, &model->start);
    if (result != CUDA_SUCCESS)
        physical_give_back(memory);
    model->base = model->start + p->offset_bytes;
    model->end = model->start + p->memory_bytes + GRANULE_BYTES / 2;
    model->start -= GRANULE_BYTES / 2;
    return result;
}

static CUresult import_buffer(context *c, const ticket *t, const parcel *p, const host_stack *stack,
                              CUdeviceptr *out)
{
    object model = {.size_bytes = p->size_bytes,
                    .kind = OBJECT_DEVICE,
                    .source = FROM_PEER,
                    .context = c,
                    .allocated = stack};
    CUresult result = map_parcel(c, p, &model);
    if (result != CUDA_SUCCESS)
        return result;
    imported *i = model.storage = heap_alloc(sizeof *i);
    *i = (imported){*t, objects_add(&model), 1, intmap_get(&imports_by_key, t->key[0])};
    intmap_put(&imports_by_key, t->key[0], i);
    RAISE(buffer_allocated, i->object, NULL);
    *out = model.base;
    return CUDA_SUCCESS;
}

void ipc_release(object *o)
{
    imported *gone = o->storage, *first = intmap_remove(&imports_by_key, gone->ticket.key[0]);
    imported **link = &first;
    while (*link != gone)
        link = &(*link)->next;
    *link = gone->next;
    if (first)
        intmap_put(&imports_by_key, first->ticket.key[0], first);
    free(gone);
    o->storage = NULL;
    physical_give_back(address_space_unmap(o->base));
}

static CUresult refuse_import(const char *reason)
{
    channel_send_note("an IPC handle could not be opened: %s", reason);
    return CUDA_ERROR_INVALID_HANDLE;
}

/* The owner may be opening a handle of ours, so it is asked without the lock. */
static CUresult fetch_and_import(context *c, const ticket *t, CUdeviceptr *out)
{
    const host_stack *stack = stack_capture();
    parcel p;
    if (!fd_passing_fetch(t, &p))
        return refuse_import(errno == ENOENT ? "its buffer has been freed"
                             : errno == ECONNREFUSED
                                 ? "its process has ended, or shares neither /dev/shm nor a "
                                   "network namespace with this one"
                                 : strerror(errno));
    shim_lock();
    CUresult result = reopen(c, t, out) ? CUDA_SUCCESS : import_buffer(c, t, &p, stack, out);
    shim_unlock();
    close(p.fd);
    return result;
}

/* The driver's own handles come from a process that runs without warpsan, or without the arena. */
static CUresult after_driver_open(CUresult result, const CUdeviceptr *address)
{
    const host_stack *stack = stack_capture();
    object model = {.kind = OBJECT_DEVICE, .source = FROM_PROGRAM, .allocated = stack};
    LOCKED;
    if (result == CUDA_SUCCESS && driver_range_at(*address, &model.base, &model.size_bytes)) {
        model.start = model.base;
        model.end = model.base + model.size_bytes;
        model.context = context_current();
        objects_add(&model);
    }
    return result;
}

/* The driver counts how often a handle was opened, and keeps the range until the last close. */
static CUresult close_by_driver(CUdeviceptr address)
{
    const host_stack *stack = stack_capture();
    CUresult result = DRIVER(cuIpcCloseMemHandle)(address);
    uint64_t base, size_bytes;
    LOCKED;
    object *o = result == CUDA_SUCCESS ? objects_find(address) : NULL;
    if (o && o->source == FROM_PROGRAM && o->state == STATE_LIVE &&
        !driver_range_at(address, &base, &size_bytes)) {
        objects_mark_freed(o, STATE_RELEASED, stack);
        range_tables_remove(o);
    }
    return result;
}

static CUresult open_handle(__typeof__(&cuIpcOpenMemHandle_v2) real, CUdeviceptr *out,
                            own_handle handle, unsigned flags)
{
    if (memcmp(handle.magic, HANDLE_MAGIC, sizeof handle.magic) != 0 || is_forked_child())
        return after_driver_open(real(out, handle.opaque, flags), out);
    if (!out || flags != CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS)
        return CUDA_ERROR_INVALID_VALUE;
    shim_lock();
    HELD context *c = fd_passing_is_ours(&handle.ticket) ? NULL : context_hold(context_current());
    bool is_open = c && reopen(c, &handle.ticket, out);
    bool has_arena = c && address_space_supports(c->device);
    shim_unlock();
    if (!c || is_open)
        return c ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
    return has_arena
               ? fetch_and_import(c, &handle.ticket, out)
               : refuse_import("its process needs the same --allocator and --scheme as this one");
}

HOOK(cuIpcOpenMemHandle, (CUdeviceptr * out, CUipcMemHandle handle, unsigned flags))
{
    return open_handle(DRIVER(cuIpcOpenMemHandle), out, (own_handle){handle}, flags);
}

HOOK(cuIpcOpenMemHandle_v2, (CUdeviceptr * out, CUipcMemHandle handle, unsigned flags))
{
    return open_handle(DRIVER(cuIpcOpenMemHandle_v2), out, (own_handle){handle}, flags);
}

/* Like a free, it waits for the work that uses the buffer. */
static CUresult close_last(context *c, uint64_t address)
{
    const host_stack *stack = stack_capture();
    bool can_wait = !any_stream_is_capturing();
    CUresult result = can_wait ? context_finish_work(c) : CUDA_SUCCESS;
    LOCKED;
    object *o = objects_find(address);
    if (o && o->state == STATE_LIVE) {
        objects_mark_freed(o, STATE_FREED, stack);
        if (can_wait)
            dispose_block(o);
        else
            dispose_block_later(o, c, NULL);
    }
    return result;
}

HOOK(cuIpcCloseMemHandle, (CUdeviceptr address))
{
    shim_lock();
    const object *o = is_forked_child() ? NULL : objects_find(address);
    bool is_ours = o && o->source == FROM_PEER;
    imported *i = is_ours && o->base == address && o->state == STATE_LIVE ? o->storage : NULL;
    bool is_open = i && i->open_count;
    HELD context *last_in = is_open && !--i->open_count ? context_hold(o->context) : NULL;
    shim_unlock();
    if (!is_ours)
        return close_by_driver(address);
    return last_in   ? close_last(last_in, address)
           : is_open ? CUDA_SUCCESS
                     : CUDA_ERROR_INVALID_VALUE;
}
