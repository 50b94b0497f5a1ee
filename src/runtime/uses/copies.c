/* Hooks for copies and memsets. One that is at fault is reported and refused, with the error that
 * the driver gives when it notices. */
#include "runtime/uses/copies.h"

#include "runtime/findings.h"
#include "runtime/memory/address_space.h"
#include "runtime/memory/allocate.h"
#include "runtime/memory/pointers.h"
#include "runtime/pools/regions.h"
#include "runtime/uses/order.h"

static bool leaves_buffer(host_access side, object **found, finding_kind *kind)
{
    uint64_t first = side.address + side.offset_bytes;
    object *o = *found = side.address && side.size_bytes ? known_object_at(first) : NULL;
    if (side.offset_bytes && side.size_bytes && (!o || !object_holds(o, first, side.size_bytes)) &&
        known_object_at(side.address))
        o = *found = known_object_at(side.address);
    if (!o) {
        *kind = address_space_was_used(first) ? KIND_USE_AFTER_FREE : KIND_WILD_ACCESS;
        return side.size_bytes && address_space_holds(first);
    }
    *kind = o->state == STATE_LIVE ? KIND_OUT_OF_BOUNDS : KIND_USE_AFTER_FREE;
    /* Registering a part of a host array does not shorten the array. */
    return o->kind != OBJECT_REGISTERED &&
           (o->state != STATE_LIVE || !object_holds(o, first, side.size_bytes));
}

bool host_access_is_faulty(host_access side, object **found, finding_kind *kind)
{
    /* The papers' schemes check kernels only. */
    side = settings()->scheme == SCHEME_DEFAULT ? side : (host_access){0};
    if (leaves_buffer(side, found, kind))
        return true;
    const object *r = side.is_held_to_regions && side.address && side.size_bytes
                          ? region_faulted_by(side.address + side.offset_bytes, side.size_bytes)
                          : NULL;
    if (r) {
        *found = (object *)r;
        *kind = r->state == STATE_LIVE ? KIND_OUT_OF_BOUNDS : KIND_USE_AFTER_FREE;
    }
    return r;
}

void host_access_report(const char *api, host_access side, const host_stack *stack)
{
    object *o;
    finding f = {.access = side.access,
                 .address = side.address + side.offset_bytes,
                 .size_bytes = side.size_bytes,
                 .api = api};
    if (host_access_is_faulty(side, &o, &f.kind))
        findings_report_call(f, o, stack);
}

uint64_t saturating_multiply_add(uint64_t a, uint64_t b, uint64_t c)
{
    uint64_t result;
    return __builtin_mul_overflow(a, b, &result) || __builtin_add_overflow(result, c, &result)
               ? UINT64_MAX
               : result;
}

host_access side_of_rows(uint64_t address, size_t pitch_bytes, size_t width_bytes, size_t height)
{
    uint64_t size_bytes =
        height && width_bytes ? saturating_multiply_add(pitch_bytes, height - 1, width_bytes) : 0;
    return (host_access){address, 0, size_bytes, ACCESS_WRITE};
}

typedef struct {
    CUmemorytype type;
    const void *host;
    CUdeviceptr device;
    size_t x_bytes, y, z, pitch_bytes, height;
} box_side;

/* The copy structures of all shapes name their fields alike. */
#define BOX_SIDE(copy, side, z, height)                                             \
    ((box_side){(copy)->side##MemoryType, (copy)->side##Host, (copy)->side##Device, \
                (copy)->side##XInBytes, (copy)->side##Y, z, (copy)->side##Pitch, height})

static host_access side_of_box(box_side s, size_t width_bytes, size_t height, size_t depth,
                               access_kind access)
{
    if (s.type == CU_MEMORYTYPE_ARRAY)
        return (host_access){0};
    uint64_t address = s.type == CU_MEMORYTYPE_HOST ? (uintptr_t)s.host : s.device;
    size_t rows = depth && height ? saturating_multiply_add(depth - 1, s.height, height) : 0;
    host_access side = side_of_rows(address, s.pitch_bytes, width_bytes, rows);
    side.offset_bytes = (s.z * s.height + s.y) * s.pitch_bytes + s.x_bytes;
    side.access = access;
    return side;
}

#define SIDES_OF_3D(c)                                                                           \
    {                                                                                            \
        side_of_box(BOX_SIDE(c, dst, (c)->dstZ, (c)->dstHeight), (c)->WidthInBytes, (c)->Height, \
                    (c)->Depth, ACCESS_WRITE),                                                   \
            side_of_box(BOX_SIDE(c, src, (c)->srcZ, (c)->srcHeight), (c)->WidthInBytes,          \
                        (c)->Height, (c)->Depth, ACCESS_READ)                                    \
    }

void sides_of_copy(const CUDA_MEMCPY3D *copy, host_access sides[COPY_SIDES])
{
    host_access both[COPY_SIDES] = SIDES_OF_3D(copy);
    memcpy(sides, both, sizeof both);
}

/* A call that is only being captured is judged when its graph is launched. */
bool copy_is_allowed(const char *api, host_access sides[COPY_SIDES], CUstream stream)
{
    if (stream_is_capturing(stream))
        return true;
    bool is_faulty = false, needs_order = false;
    object *objects[COPY_SIDES];
    finding_kind kind;
    shim_lock();
    for (int i = 0; i < COPY_SIDES; i++) {
        sides[i].is_held_to_regions = true;
        is_faulty |= host_access_is_faulty(sides[i], &objects[i], &kind);
        needs_order |= objects[i] && objects[i]->order;
    }
    /* Even an asynchronous copy to plain host memory returns only when it is done. */
    bool waits = sides[0].address && !objects[0];
    if (waits)
        order_note_stream_done(stream);
    else
        order_note_work(stream);
    shim_unlock();
    if (!is_faulty && !needs_order)
        return true;
    const host_stack *stack = stack_capture();
    shim_lock();
    for (int i = 0; i < COPY_SIDES; i++) {
        if (host_access_is_faulty(sides[i], &objects[i], &kind))
            host_access_report(api, sides[i], stack);
        else if (objects[i] && objects[i]->order)
            order_check_use(objects[i], stream, &(ordered_use){.api = api, .stack = stack});
    }
    if (waits)
        order_note_stream_done(stream);
    shim_unlock();
    return !is_faulty;
}

static bool is_nowhere(host_access side)
{
    uint64_t base, size_bytes;
    return side.size_bytes && !objects_find(side.address) &&
           !driver_range_at(side.address, &base, &size_bytes) && !is_host_memory(side.address);
}

/* The driver refuses a copy for many reasons. A null or wild pointer is a memory error. */
static void explain_refusal(const char *api, const host_access sides[COPY_SIDES])
{
    const host_stack *stack = stack_capture();
    shim_lock();
    for (const host_access *side = sides; side < sides + COPY_SIDES; side++)
        if (settings()->scheme == SCHEME_DEFAULT && is_nowhere(*side))
            findings_report_call((finding){KIND_WILD_ACCESS, .access = side->access,
                                           .address = side->address + side->offset_bytes,
                                           .size_bytes = side->size_bytes, .api = api},
                                 NULL, stack);
    shim_unlock();
}

/* A synchronous copy to the host tells the program that its stream's work is done. */
static CUresult after_copy(CUresult result, bool has_waited, CUstream stream)
{
    if (has_waited || result != CUDA_SUCCESS)
        return findings_after_wait(result, has_waited ? stream : NULL);
    return result;
}

#define WRITES(address, size) ((host_access){(uint64_t)(address), 0, size, ACCESS_WRITE})
#define READS(address, size) ((host_access){(uint64_t)(address), 0, size, ACCESS_READ})
#define NOTHING ((host_access){0})
#define SIDE_2D(copy, side, access)                                                            \
    ((copy) ? side_of_box(BOX_SIDE(copy, side, 0, 0), (copy)->WidthInBytes, (copy)->Height, 1, \
                          access)                                                              \
            : NOTHING)
#define SIDE_3D(copy, index) ((copy) ? ((host_access[])SIDES_OF_3D(copy))[index] : NOTHING)

#define COPY_HOOK(name, version, suffix, stream, waits, parameters, arguments, written, read) \
    STREAM_HOOK(name##version, suffix, parameters, UNWRAP arguments)                          \
    {                                                                                         \
        host_access sides[COPY_SIDES] = {written, read};                                      \
        CUstream on = explicit_stream(stream, per_thread);                                    \
        if (!copy_is_allowed(#name, sides, on))                                               \
            return CUDA_ERROR_INVALID_VALUE;                                                  \
        CUresult result = real arguments;                                                     \
        if (result == CUDA_ERROR_INVALID_VALUE)                                               \
            explain_refusal(#name, sides);                                                    \
        return after_copy(result, waits, on);                                                 \
    }

/* name, version, the version of its asynchronous form, whether it may wait for the stream,
 * parameters, arguments, what it writes, what it reads */
#define COPY(name, version, async_version, waits, parameters, arguments, written, read) \
    COPY_HOOK(name, version, _ptds, NULL, waits, parameters, arguments, written, read)  \
    COPY_HOOK(name##Async, async_version, _ptsz, stream, false,                         \
              (UNWRAP parameters, CUstream stream), (UNWRAP arguments, stream), written, read)

#include "runtime/uses/copies.def"

/* The host may be watching the word. */
static bool signal_is_allowed(const char *api, host_access word, CUstream stream)
{
    if (!copy_is_allowed(api, (host_access[COPY_SIDES]){word}, stream))
        return false;
    bool is_captured = stream_is_capturing(stream);
    shim_lock();
    if (!is_captured)
        order_note_signal(stream);
    shim_unlock();
    return true;
}

#define SIGNAL_HOOK(name, type)                                                                  \
    STREAM_HOOK(name##_v2, _ptsz, (CUstream stream, CUdeviceptr to, type value, unsigned flags), \
                stream, to, value, flags)                                                        \
    {                                                                                            \
        return signal_is_allowed(#name, WRITES(to, sizeof value),                                \
                                 explicit_stream(stream, per_thread))                            \
                   ? real(stream, to, value, flags)                                              \
                   : CUDA_ERROR_INVALID_VALUE;                                                   \
    }

SIGNAL_HOOK(cuStreamWriteValue32, cuuint32_t)
SIGNAL_HOOK(cuStreamWriteValue64, cuuint64_t)
