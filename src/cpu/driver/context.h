/* Contexts. Their memory is never freed, since any thread may still have one as its current. */
#ifndef WARPSAN_CPU_DRIVER_CONTEXT_H
#define WARPSAN_CPU_DRIVER_CONTEXT_H

#include "cpu/driver/device.h"
#include "cpu/exec/exec.h"

struct CUctx_st {
    uint64_t id; /* a reset changes it */
    CUdevice device;
    unsigned flags;
    bool active;
    unsigned retains;
    CUresult fault; /* of a kernel; every later call in the context returns it */
    size_t limits[CU_LIMIT_MAX];
    CUfunc_cache cache_config;
    unsigned peers; /* a bit for each device */

    CUstream legacy_stream;
    VEC(CUstream) streams; /* the legacy and per-thread streams too */
    VEC(CUmodule) modules;
    VEC(CUarray) arrays;
    VEC(struct texture *) textures; /* and surfaces */
    exec_heap *heap;
    void *heap_pages;
};

/* ENTER, then declares `name` as the current context. Fails if that is missing or has faulted. */
#define ENTER_CONTEXT(name) \
    ENTER();                \
    CUcontext(name);        \
    TRY(context_get(NULL, &(name)))

/* `given`, or the current context if that is NULL, provided that it can be used. */
CUresult context_get(CUcontext given, CUcontext *out);

/* May be NULL, destroyed or faulted. */
CUcontext context_current(void);

/* The current context if it is on the device, or else the device's primary one. */
CUcontext context_on_device(CUdevice device);

/* Creates the heap of the context's kernels if it has none. */
CUresult context_need_heap(CUcontext ctx);

#endif
