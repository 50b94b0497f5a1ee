/* Copies, releases and runs work of any type. */
#include "cpu/driver/work.h"

#include "base/clock.h"
#include "cpu/driver/graph.h"

CUresult work_make_allocation(work *w, size_t size_bytes, CUdevice device)
{
    REQUIRE(size_bytes);
    /* It may have been captured from a pool of host memory. */
    allocation *a = allocation_create_for(FOR_HOST_TOO, MEMORY_DEVICE, size_bytes, NULL);
    REQUIRE_OR(a, CUDA_ERROR_OUT_OF_MEMORY);
    a->device = device;
    a->holds = 1;
    a->dormant = true;
    *w = (work){CU_GRAPH_NODE_TYPE_MEM_ALLOC, .allocation = a};
    return CUDA_SUCCESS;
}

/* A graph frees only what a graph allocated, and that may not be live before it runs. */
CUresult work_make_free(work *w, CUdeviceptr address, bool for_graph)
{
    const allocation *a = allocation_at(address);
    REQUIRE(a && a->base == address);
    REQUIRE(a->holds || (allocation_freeable(address) && !(for_graph && (a->ctx || a->pool))));
    *w = (work){CU_GRAPH_NODE_TYPE_MEM_FREE, .freed = address};
    return CUDA_SUCCESS;
}

work work_clone(const work *w)
{
    work clone = *w;
    if (w->type == CU_GRAPH_NODE_TYPE_KERNEL)
        kernel_clone_arguments(&clone.kernel);
    else if (w->type == CU_GRAPH_NODE_TYPE_GRAPH)
        clone.graph = graph_clone(w->graph);
    else if (w->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC)
        clone.allocation->holds++;
    return clone;
}

void work_release(work *w)
{
    if (w->type == CU_GRAPH_NODE_TYPE_KERNEL)
        free(w->kernel.arguments);
    else if (w->type == CU_GRAPH_NODE_TYPE_GRAPH)
        graph_destroy(w->graph);
    else if (w->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC)
        allocation_drop_hold(w->allocation);
    w->type = CU_GRAPH_NODE_TYPE_EMPTY;
}

bool work_may_block(const work *w)
{
    return w->type == CU_GRAPH_NODE_TYPE_KERNEL || w->type == CU_GRAPH_NODE_TYPE_HOST ||
           w->type == CU_GRAPH_NODE_TYPE_GRAPH;
}

static CUresult host_run(const CUDA_HOST_NODE_PARAMS *host)
{
    unsigned lock_depth = driver_unlock();
    host->fn(host->userData);
    driver_relock(lock_depth);
    return CUDA_SUCCESS;
}

static CUresult free_run(CUdeviceptr address)
{
    allocation *a = allocation_freeable(address);
    REQUIRE(a);
    allocation_free(a);
    return CUDA_SUCCESS;
}

CUresult work_run(const work *w, CUcontext ctx)
{
    TRY(ctx->fault);
    switch (w->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        return kernel_run(&w->kernel);
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        return copy_run(&w->copy);
    case CU_GRAPH_NODE_TYPE_MEMSET:
        return fill_run(&w->fill);
    case CU_GRAPH_NODE_TYPE_HOST:
        return host_run(&w->host);
    case CU_GRAPH_NODE_TYPE_GRAPH:
        return graph_run(w->graph, ctx);
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
        return free_run(w->freed);
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
        w->allocation->dormant = false;
        return CUDA_SUCCESS;
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
        if (handle_is(w->event, HANDLE_EVENT))
            w->event->time_ns = clock_now_ns();
        return CUDA_SUCCESS;
    default: /* waits were honoured before the work began */
        return CUDA_SUCCESS;
    }
}
