/* Hooks for copies and memsets. One that leaves its buffer is reported and refused, with the error
 * that the driver gives when it notices. */
#include "runtime/host/copies.h"

#include "runtime/core/tool_choice.h"
#include "runtime/host/host_ends.h"
#include "runtime/host/order.h"
#include "runtime/objects/pointers.h"

enum { MAX_FLAG_BYTES = 64 };

void copy_note_order(const host_access sides[COPY_SIDES], CUstream stream)
{
    host_access to = sides[SIDE_TO], from = sides[SIDE_FROM];
    if (!order_is_followed())
        return;
    const object *target = objects_find(to.address);
    bool may_pass_flag =
        to.address && to.size_bytes <= MAX_FLAG_BYTES && (!target || host_can_watch(target));
    if (may_pass_flag && objects_find(from.address))
        order_note_host_poll();
    if (may_pass_flag)
        order_note_signal(stream);
    else
        order_note_work(stream);
}

/* The driver knows nothing of a pool's blocks, so a copy that stays in the pool's buffer goes
 * ahead.
 */
static bool is_refused(host_access side)
{
    object *o;
    finding_kind kind;
    side.is_held_to_regions = false;
    return host_access_is_faulty(side, &o, &kind);
}

/* A call that is only being captured is judged when its graph is launched, but for its end in
 * plain host memory. That end is never refused, since the driver would not notice. */
bool copy_is_allowed(const char *api, host_access sides[COPY_SIDES], CUstream stream)
{
    for (int i = 0; i < COPY_SIDES; i++)
        host_end_check(api, sides[i]);
    if (stream_is_capturing(stream))
        return true;
    bool needs_stack = false, is_allowed = true;
    object *objects[COPY_SIDES];
    finding_kind kind;
    LOCKED;
    for (int i = 0; i < COPY_SIDES; i++) {
        sides[i].is_held_to_regions = true;
        needs_stack |= host_access_is_faulty(sides[i], &objects[i], &kind) ||
                       (objects[i] && objects[i]->order) ||
                       order_block_wants_stack(sides[i].address, stream);
    }
    /* Even an asynchronous copy to plain host memory returns only when it is done. */
    bool waits = sides[SIDE_TO].address && !objects[SIDE_TO];
    copy_note_order(sides, stream);
    const host_stack *stack = NULL;
    if (needs_stack) {
        shim_unlock();
        stack = stack_capture();
        shim_lock();
        for (int i = 0; i < COPY_SIDES; i++) {
            is_allowed &= !is_refused(sides[i]);
            if (host_access_is_faulty(sides[i], &objects[i], &kind))
                host_access_report(api, sides[i], stack);
            else if (objects[i] && objects[i]->order)
                order_check_use(objects[i], stream, &(ordered_use){.api = api, .stack = stack});
        }
    }
    for (const host_access *side = sides; side < sides + COPY_SIDES; side++)
        if (side->size_bytes)
            order_check_block_use(
                side->address, stream,
                &(ordered_use){.api = api, .access = side->access, .stack = stack});
    if (waits)
        order_note_stream_done(stream);
    return is_allowed;
}

static bool is_nowhere(host_access side)
{
    uint64_t base, size_bytes;
    return side.size_bytes && !objects_find(side.address) &&
           !driver_range_at(side.address, &base, &size_bytes) && !is_host_memory(side.address);
}

/* The driver refuses a copy for many reasons. A null or wild pointer is a memory error. */
void copy_explain(CUresult result, const char *api, const host_access sides[COPY_SIDES])
{
    if (result != CUDA_ERROR_INVALID_VALUE)
        return;
    const host_stack *stack = stack_capture();
    LOCKED;
    for (const host_access *side = sides; side < sides + COPY_SIDES; side++)
        if (active_tools()->checks_on_host && is_nowhere(*side))
            findings_report_call((finding){KIND_WILD_ACCESS, .access = side->access,
                                           .address = side->address + side->offset_bytes,
                                           .size_bytes = side->size_bytes, .api = api},
                                 NULL, stack);
}

/* A synchronous copy to the host tells the program that its stream's work is done. */
static CUresult after_copy(CUresult result, bool has_waited, CUstream stream)
{
    if (has_waited || result != CUDA_SUCCESS)
        RAISE(host_waited, &result, has_waited ? stream : NULL);
    return result;
}

CUDA_MEMCPY3D copy_of_bytes(CUdeviceptr to, CUdeviceptr from, size_t size_bytes)
{
    return (CUDA_MEMCPY3D){.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                           .srcDevice = from,
                           .srcPitch = size_bytes,
                           .srcHeight = 1,
                           .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                           .dstDevice = to,
                           .dstPitch = size_bytes,
                           .dstHeight = 1,
                           .WidthInBytes = size_bytes,
                           .Height = 1,
                           .Depth = 1};
}

static CUDA_MEMCPY3D copy_to_array(CUarray to, size_t offset_bytes, CUdeviceptr from,
                                   size_t size_bytes)
{
    CUDA_MEMCPY3D copy = copy_of_bytes(0, from, size_bytes);
    copy.dstMemoryType = CU_MEMORYTYPE_ARRAY;
    copy.dstArray = to;
    copy.dstXInBytes = offset_bytes;
    return copy;
}

static CUDA_MEMCPY3D copy_from_array(CUdeviceptr to, CUarray from, size_t offset_bytes,
                                     size_t size_bytes)
{
    CUDA_MEMCPY3D copy = copy_of_bytes(to, 0, size_bytes);
    copy.srcMemoryType = CU_MEMORYTYPE_ARRAY;
    copy.srcArray = from;
    copy.srcXInBytes = offset_bytes;
    return copy;
}

#define PLANE(c, side)                                                        \
    .side##XInBytes = (c)->side##XInBytes, .side##Y = (c)->side##Y,           \
    .side##MemoryType = (c)->side##MemoryType, .side##Host = (c)->side##Host, \
    .side##Device = (c)->side##Device, .side##Array = (c)->side##Array,       \
    .side##Pitch = (c)->side##Pitch, .side##Height = (c)->side##Y + (c)->Height

static CUDA_MEMCPY3D copy_of_plane(const CUDA_MEMCPY2D *c)
{
    if (!c)
        return (CUDA_MEMCPY3D){0};
    return (CUDA_MEMCPY3D){PLANE(c, src), PLANE(c, dst), .WidthInBytes = c->WidthInBytes,
                           .Height = c->Height, .Depth = 1};
}

/* Of a CUDA_MEMCPY3D or a CUDA_MEMCPY3D_PEER, which have one layout. */
static CUDA_MEMCPY3D copy_of_box(const void *box)
{
    CUDA_MEMCPY3D copy = {0};
    if (box)
        memcpy(&copy, box, sizeof copy);
    return copy;
}

typedef enum {
    RETURNS_AT_ONCE = 0,
    WAITS = 1,       /* it may, for its stream */
    NAMES_PEERS = 2, /* it takes the context of each side */
    TAKES_STREAM = 4,
} copy_trait;

typedef struct {
    const char *api;
    unsigned traits;
    CUstream stream;
    CUDA_MEMCPY3D copy;
    host_access sides[COPY_SIDES];
    CUresult result;
} copy_call;

/* Returns whether the call is to be made as the program made it. If not, it has its result. */
static bool begin_copy(copy_call *call)
{
    sides_of_copy(&call->copy, call->sides);
    call->result = CUDA_ERROR_INVALID_VALUE;
    if (!copy_is_allowed(call->api, call->sides, call->stream))
        return false;
    writes_note_copy(&call->copy, call->stream);
    if ((call->traits & NAMES_PEERS) || !copy_needs_peers(call->sides, call->stream))
        return true;
    call->result = copy_between_peers(&call->copy, call->stream, call->traits & TAKES_STREAM);
    return false;
}

static CUresult end_copy(const copy_call *call)
{
    return after_copy(call->result, (call->traits & WAITS) && !(call->traits & TAKES_STREAM),
                      call->stream);
}

#define COPY_HOOK(name, version, suffix, given_stream, how, parameters, arguments, description) \
    STREAM_HOOK(name##version, suffix, parameters, UNWRAP arguments)                            \
    {                                                                                           \
        IN_CONTEXT_OF(given_stream);                                                            \
        copy_call call = {#name, how, explicit_stream(given_stream, per_thread), description};  \
        if (begin_copy(&call))                                                                  \
            copy_explain(call.result = real arguments, #name, call.sides);                      \
        return end_copy(&call);                                                                 \
    }

/* name, version, the version of its asynchronous form, traits, parameters, arguments, what it
 * copies */
#define COPY(name, version, async_version, how, parameters, arguments, description) \
    COPY_HOOK(name, version, _ptds, NULL, how, parameters, arguments, description)  \
    COPY_HOOK(name##Async, async_version, _ptsz, stream, (how) | TAKES_STREAM,      \
              (UNWRAP parameters, CUstream stream), (UNWRAP arguments, stream), description)

#define MEMSET_HOOK(name, version, suffix, given_stream, parameters, arguments, ...)   \
    STREAM_HOOK(name##version, suffix, parameters, UNWRAP arguments)                   \
    {                                                                                  \
        IN_CONTEXT_OF(given_stream);                                                   \
        CUDA_MEMSET_NODE_PARAMS set = {__VA_ARGS__};                                   \
        host_access sides[COPY_SIDES] = {side_of_memset(&set)};                        \
        if (!copy_is_allowed(#name, sides, explicit_stream(given_stream, per_thread))) \
            return CUDA_ERROR_INVALID_VALUE;                                           \
        writes_note_memset(&set, explicit_stream(given_stream, per_thread));           \
        peers_grant_access(sides);                                                     \
        CUresult result = real arguments;                                              \
        copy_explain(result, #name, sides);                                            \
        return after_copy(result, false, NULL);                                        \
    }

/* name, parameters, arguments, and the fields of what it sets */
#define MEMSET(name, parameters, arguments, ...)                                    \
    MEMSET_HOOK(name, _v2, _ptds, NULL, parameters, arguments, __VA_ARGS__)         \
    MEMSET_HOOK(name##Async, , _ptsz, stream, (UNWRAP parameters, CUstream stream), \
                (UNWRAP arguments, stream), __VA_ARGS__)

#include "runtime/host/copies.def"

/* The host may be watching the word. */
static bool signal_is_allowed(const char *api, CUdeviceptr word, size_t size_bytes, CUstream stream)
{
    host_access sides[COPY_SIDES] = {
        {.address = word, .size_bytes = size_bytes, .access = ACCESS_WRITE}};
    if (!copy_is_allowed(api, sides, stream))
        return false;
    bool is_captured = stream_is_capturing(stream);
    LOCKED;
    if (!is_captured) {
        order_note_signal(stream);
        writes_note_range(sides[SIDE_TO], stream);
    }
    return true;
}

#define SIGNAL_HOOK(name, version, type)                                                          \
    STREAM_HOOK(name##version, _ptsz,                                                             \
                (CUstream stream, CUdeviceptr to, type value, unsigned flags), stream, to, value, \
                flags)                                                                            \
    {                                                                                             \
        return signal_is_allowed(#name, to, sizeof value, explicit_stream(stream, per_thread))    \
                   ? real(stream, to, value, flags)                                               \
                   : CUDA_ERROR_INVALID_VALUE;                                                    \
    }

SIGNAL_HOOK(cuStreamWriteValue32, , cuuint32_t)
SIGNAL_HOOK(cuStreamWriteValue32, _v2, cuuint32_t)
SIGNAL_HOOK(cuStreamWriteValue64, , cuuint64_t)
SIGNAL_HOOK(cuStreamWriteValue64, _v2, cuuint64_t)
