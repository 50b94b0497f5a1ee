/* Copies and memsets of our buffers by another device than their own. */
#include "runtime/host/copies.h"

#include "runtime/objects/address_space.h"

_Static_assert(sizeof(CUDA_MEMCPY3D) == sizeof(CUDA_MEMCPY3D_PEER) &&
                   offsetof(CUDA_MEMCPY3D, reserved0) == offsetof(CUDA_MEMCPY3D_PEER, srcContext) &&
                   offsetof(CUDA_MEMCPY3D, reserved1) == offsetof(CUDA_MEMCPY3D_PEER, dstContext),
               "one layout, two names");

static bool has_several_devices(void)
{
    static atomic_int known_count;
    int count = known_count;
    if (!count && DRIVER(cuDeviceGetCount)(&count) == CUDA_SUCCESS)
        known_count = count;
    return count > 1;
}

/* Whether it is a buffer that we mapped for another device than this one. */
static bool is_unreachable(host_access side, CUdevice device, CUdevice *owner)
{
    uint64_t first = side.address + side.offset_bytes;
    shim_lock();
    const object *o = side.size_bytes ? objects_find(first) : NULL;
    *owner = o && object_is_in_arena(o) && o->context ? o->context->device : device;
    shim_unlock();
    CUmemLocation here = {CU_MEM_LOCATION_TYPE_DEVICE, device};
    unsigned long long access = CU_MEM_ACCESS_FLAGS_PROT_NONE;
    if (*owner == device)
        return false;
    DRIVER(cuMemGetAccess)(&access, &here, first);
    return access == CU_MEM_ACCESS_FLAGS_PROT_NONE;
}

void peers_grant_access(const host_access sides[COPY_SIDES])
{
    CUdevice device;
    if (!has_several_devices() || DRIVER(cuCtxGetDevice)(&device) != CUDA_SUCCESS)
        return;
    for (int i = 0; i < COPY_SIDES; i++) {
        CUdevice owner;
        int can_access = 0;
        if (!is_unreachable(sides[i], device, &owner))
            continue;
        DRIVER(cuDeviceCanAccessPeer)(&can_access, device, owner);
        shim_lock();
        if (can_access)
            address_space_share(owner, device);
        else
            channel_send_note(
                "device %d has no path to the memory of device %d, so its memsets and "
                "graph copies there need --allocator driver",
                device, owner);
        shim_unlock();
    }
}

/* A copy between peers cannot be captured. */
bool copy_needs_peers(const host_access sides[COPY_SIDES], CUstream stream)
{
    CUdevice device;
    if (!has_several_devices() || DRIVER(cuCtxGetDevice)(&device) != CUDA_SUCCESS)
        return false;
    if (!stream_is_capturing(stream))
        return is_unreachable(sides[SIDE_TO], device, &(CUdevice){0}) ||
               is_unreachable(sides[SIDE_FROM], device, &(CUdevice){0});
    peers_grant_access(sides);
    return false;
}

typedef struct {
    CUcontext context;
    bool is_on_device;
} peer_side;

static peer_side peer_of(host_access side)
{
    peer_side peer = {0};
    shim_lock();
    const object *o = objects_find(side.address + side.offset_bytes);
    peer.is_on_device = o && o->kind == OBJECT_DEVICE;
    peer.context = o && o->context ? o->context->handle : NULL;
    shim_unlock();
    if (!peer.context)
        DRIVER(cuCtxGetCurrent)(&peer.context);
    return peer;
}

/* Rows have a greatest length, which a plain copy has not. */
static CUresult copy_bytes(const host_access sides[COPY_SIDES], CUcontext to_context,
                           CUcontext from_context, CUstream stream, bool is_async)
{
    CUdeviceptr to = sides[SIDE_TO].address + sides[SIDE_TO].offset_bytes;
    CUdeviceptr from = sides[SIDE_FROM].address + sides[SIDE_FROM].offset_bytes;
    size_t size_bytes = sides[SIDE_TO].size_bytes;
    if (is_async)
        return DRIVER(cuMemcpyPeerAsync)(to, to_context, from, from_context, size_bytes, stream);
    if (stream == CU_STREAM_PER_THREAD)
        return DRIVER(cuMemcpyPeer_ptds)(to, to_context, from, from_context, size_bytes);
    return DRIVER(cuMemcpyPeer)(to, to_context, from, from_context, size_bytes);
}

CUresult copy_between_peers(const CUDA_MEMCPY3D *copy, CUstream stream, bool is_async)
{
    host_access sides[COPY_SIDES];
    sides_of_copy(copy, sides);
    peer_side to = peer_of(sides[SIDE_TO]), from = peer_of(sides[SIDE_FROM]);
    if (to.is_on_device && from.is_on_device && copy->Height == 1 && copy->Depth == 1)
        return copy_bytes(sides, to.context, from.context, stream, is_async);
    CUDA_MEMCPY3D_PEER box;
    memcpy(&box, copy, sizeof box);
    box.dstContext = to.context;
    box.srcContext = from.context;
    if (is_async)
        return DRIVER(cuMemcpy3DPeerAsync)(&box, stream);
    if (stream == CU_STREAM_PER_THREAD)
        return DRIVER(cuMemcpy3DPeer_ptds)(&box);
    return DRIVER(cuMemcpy3DPeer)(&box);
}

/* ---- Nodes that the program makes itself ---- */

void peers_prepare_node(const CUgraphNodeParams *p)
{
    host_access sides[COPY_SIDES] = {0};
    if (!p || (p->type != CU_GRAPH_NODE_TYPE_MEMCPY && p->type != CU_GRAPH_NODE_TYPE_MEMSET))
        return;
    bool is_copy = p->type == CU_GRAPH_NODE_TYPE_MEMCPY;
    if (is_copy)
        sides_of_copy(&p->memcpy.copyParams, sides);
    else
        sides[SIDE_TO] = side_of_memset((const CUDA_MEMSET_NODE_PARAMS *)&p->memset);
    IN_CONTEXT(is_copy ? p->memcpy.copyCtx : p->memset.ctx);
    peers_grant_access(sides);
}

static void prepare_copy(const CUDA_MEMCPY3D *copy, CUcontext handle)
{
    if (copy)
        peers_prepare_node(&(CUgraphNodeParams){
            CU_GRAPH_NODE_TYPE_MEMCPY, .memcpy = {.copyCtx = handle, .copyParams = *copy}});
}

static void prepare_memset(const CUDA_MEMSET_NODE_PARAMS *set, CUcontext handle)
{
    CUgraphNodeParams p = {CU_GRAPH_NODE_TYPE_MEMSET, .memset.ctx = handle};
    if (set) {
        memcpy(&p.memset, set, sizeof *set);
        peers_prepare_node(&p);
    }
}

/* name, parameters, arguments, what comes first */
#define PREPARING_HOOK(name, parameters, arguments, prepare) \
    HOOK(name, parameters)                                   \
    {                                                        \
        prepare;                                             \
        return DRIVER(name)(UNWRAP arguments);               \
    }

PREPARING_HOOK(cuGraphAddMemcpyNode,
               (CUgraphNode * out, CUgraph graph, const CUgraphNode *after, size_t count,
                const CUDA_MEMCPY3D *p, CUcontext c),
               (out, graph, after, count, p, c), prepare_copy(p, c))
PREPARING_HOOK(cuGraphAddMemsetNode,
               (CUgraphNode * out, CUgraph graph, const CUgraphNode *after, size_t count,
                const CUDA_MEMSET_NODE_PARAMS *p, CUcontext c),
               (out, graph, after, count, p, c), prepare_memset(p, c))
PREPARING_HOOK(cuGraphMemcpyNodeSetParams, (CUgraphNode node, const CUDA_MEMCPY3D *p), (node, p),
               prepare_copy(p, NULL))
PREPARING_HOOK(cuGraphMemsetNodeSetParams, (CUgraphNode node, const CUDA_MEMSET_NODE_PARAMS *p),
               (node, p), prepare_memset(p, NULL))
