/* Streams and events. */
#ifndef WARPSAN_CPU_DRIVER_STREAM_H
#define WARPSAN_CPU_DRIVER_STREAM_H

#include "cpu/driver/work.h"

/* The moment when a stream has finished so many tasks. Zeroed, it has passed. */
typedef struct {
    CUstream stream;
    uint64_t count;
} fence;

typedef VEC(CUgraphNode) node_list;

/* A destroyed stream is kept for reuse and its counts go on, so that fences never dangle. */
struct CUstream_st {
    CUcontext ctx;
    uint64_t id;
    unsigned flags;
    int priority;
    pthread_t owner; /* of a per-thread stream */
    bool is_per_thread;

    uint64_t submitted, finished;
    struct task *first, *last;
    bool claimed; /* a thread runs its first task, or is about to */

    struct capture *capture;
    node_list frontier; /* what the next captured node depends on */
};

struct CUevent_st {
    unsigned flags;
    fence recorded;
    uint64_t time_ns;
    uint64_t capture_id; /* if it was last recorded in a capture */
    node_list frontier;
};

/* Set during a call of a _ptsz or _ptds form. */
extern _Thread_local bool null_stream_is_per_thread;

CUstream stream_create(CUcontext ctx, unsigned flags);
void stream_destroy(CUstream stream);

/* The stream that a program's handle stands for, provided that its context can be used. */
CUresult stream_get(CUstream handle, CUstream *out);
#define ENTER_STREAM(handle) \
    ENTER();                 \
    TRY(stream_get(handle, &(handle)))

/* Whether work in one of the two waits for earlier work in the other, by the legacy rule. */
bool streams_synchronise(CUstream a, CUstream b);

typedef enum {
    SUBMIT_ASYNC,
    SUBMIT_STAGED,   /* waits, unless it is captured */
    SUBMIT_BLOCKING, /* waits */
} submit_mode;

/* Queues or captures the work, and takes it over even on failure. */
CUresult stream_submit(CUstream stream, work *w, submit_mode mode);

#endif
