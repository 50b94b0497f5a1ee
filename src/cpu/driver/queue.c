/* The tasks of each stream, the order between streams, and the threads that run them. */
#include "cpu/driver/queue.h"

#include "base/clock.h"
#include "cpu/driver/graph.h"
#include "cpu/driver/keys.h"
#include "cpu/driver/output.h"

enum {
    PATIENCE_NS = 100 * 1000 * 1000,     /* of a submitter, before it lets work run on its own */
    WORKER_IDLE_NS = 1000 * 1000 * 1000, /* before a thread ends */
    WORKER_STACK_BYTES = 16 << 20,
};

typedef VEC(fence) fence_list;

typedef struct task {
    struct task *next;
    work work;
    stream_callback callback;
    fence_list after;
    uint64_t submitted_ns;
    CUresult *result; /* of a submitter that waits; or NULL */
} task;

static VEC(CUstream) busy;  /* streams that have tasks */
static VEC(CUstream) ready; /* claimed for workers, but not yet taken by one */
static size_t idle_workers;
static _Thread_local uint64_t running_submitted_ns;
static pthread_cond_t task_finished = PTHREAD_COND_INITIALIZER;
static pthread_cond_t stream_ready = PTHREAD_COND_INITIALIZER;

static fence fence_at_end(CUstream stream)
{
    return (fence){stream, stream->submitted};
}

bool fence_has_passed(fence f)
{
    return !f.stream || f.stream->finished >= f.count;
}

static bool can_start(CUstream stream)
{
    if (stream->claimed)
        return false;
    VEC_EACH (f, stream->first->after)
        if (!fence_has_passed(*f))
            return false;
    return true;
}

static void call_back(const stream_callback *callback, CUresult fault)
{
    unsigned lock_depth = driver_unlock();
    callback->function(callback->handle, fault, callback->data);
    driver_relock(lock_depth);
}

uint64_t queue_submitted_ns(void)
{
    return running_submitted_ns;
}

/* The stream must be claimed. */
static void run_first_task(CUstream stream)
{
    task *t = stream->first;
    running_submitted_ns = t->submitted_ns;
    CUresult result = work_run(&t->work, stream->ctx);
    if (t->callback.function)
        call_back(&t->callback, result);
    if (t->result)
        *t->result = result;
    else if (result && !stream->ctx->fault)
        stream->ctx->fault = CUDA_ERROR_ILLEGAL_ADDRESS; /* its memory went away meanwhile */

    stream->first = t->next;
    stream->finished++;
    stream->claimed = false;
    if (!stream->first)
        VEC_DROP(busy, stream);
    work_release(&t->work);
    VEC_FREE(t->after);
    free(t);
    pthread_cond_broadcast(&task_finished);
}

static void dispatch(void);

static void *worker_main(void *unused)
{
    driver_relock(1);
    while (ready.count || driver_wait(&stream_ready, clock_now_ns() + WORKER_IDLE_NS) ||
           ready.count) {
        if (!ready.count)
            continue;
        idle_workers--;
        run_first_task(VEC_POP(ready));
        idle_workers++;
        dispatch();
    }
    idle_workers--;
    driver_unlock();
    return unused;
}

static bool worker_start(void)
{
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, WORKER_STACK_BYTES);
    keys_act_as_host(); /* it will also run the program's host functions */
    bool started = pthread_create(&thread, &attributes, worker_main, NULL) == 0;
    keys_act_as_device();
    pthread_attr_destroy(&attributes);
    idle_workers += started;
    return started;
}

static CUstream next_startable(void)
{
    VEC_EACH (stream, busy)
        if (can_start(*stream))
            return *stream;
    return NULL;
}

/* Gives every task that can start a thread of its own, since any of them may wait for another. */
static void dispatch(void)
{
    for (CUstream stream; (stream = next_startable());) {
        stream->claimed = true;
        if (idle_workers > ready.count || worker_start()) {
            VEC_PUSH(NULL, ready, stream);
            pthread_cond_signal(&stream_ready);
        } else {
            run_first_task(stream);
        }
    }
}

/* What new work in the stream waits for, other than the stream's own. */
static void add_implicit_fences(fence_list *fences, CUstream stream)
{
    VEC_EACH (other, busy)
        if (streams_synchronise(stream, *other))
            VEC_PUSH(NULL, *fences, fence_at_end(*other));
}

/* Events take their meaning at submission. A graph waits before its start and records at its end.
 */
static void bind_events(const work *w, task *t, fence end)
{
    if (w->type == CU_GRAPH_NODE_TYPE_GRAPH) {
        VEC_EACH (node, w->graph->nodes)
            bind_events(&(*node)->work, t, end);
    } else if (w->type == CU_GRAPH_NODE_TYPE_EVENT_RECORD && handle_is(w->event, HANDLE_EVENT)) {
        w->event->recorded = end;
        w->event->capture_id = 0;
    } else if (w->type == CU_GRAPH_NODE_TYPE_WAIT_EVENT && handle_is(w->event, HANDLE_EVENT)) {
        if (w->event->recorded.stream != end.stream)
            VEC_PUSH(NULL, t->after, w->event->recorded);
    }
}

static fence append(CUstream stream, task *t)
{
    stream->submitted++;
    add_implicit_fences(&t->after, stream);
    bind_events(&t->work, t, fence_at_end(stream));
    if (stream->first) {
        stream->last->next = t;
    } else {
        stream->first = t;
        VEC_PUSH(NULL, busy, stream);
    }
    stream->last = t;
    return fence_at_end(stream);
}

static void wait_until(fence f, uint64_t deadline_ns)
{
    while (!fence_has_passed(f) && driver_wait(&task_finished, deadline_ns))
        continue;
}

static CUresult submit(CUstream stream, task *t, bool wait)
{
    CUresult result = CUDA_SUCCESS;
    t->submitted_ns = clock_now_ns();
    fence end = append(stream, t);
    bool starts_now = stream->first == t && can_start(stream);
    bool runs_here = starts_now && !work_may_block(&t->work) && !t->callback.function;
    if (wait || runs_here)
        t->result = &result;
    if (runs_here) {
        stream->claimed = true;
        run_first_task(stream);
    }
    dispatch();
    if (wait)
        queue_wait_fence(end);
    else if (starts_now)
        wait_until(end, clock_now_ns() + PATIENCE_NS);
    return result; // NOLINT(clang-analyzer-core.StackAddressEscape): the task has ended
}

CUresult queue_submit(CUstream stream, work *w, bool wait)
{
    task *t = heap_alloc(sizeof *t);
    t->work = *w;
    return submit(stream, t, wait);
}

/* A stream of its own waits for all the others. */
CUresult queue_record_context(CUcontext ctx, CUevent event)
{
    task *t = heap_alloc(sizeof *t);
    t->work = (work){CU_GRAPH_NODE_TYPE_EVENT_RECORD, .event = event};
    VEC_EACH (other, busy)
        if ((*other)->ctx == ctx)
            VEC_PUSH(NULL, t->after, fence_at_end(*other));
    CUstream stream = stream_create(ctx, CU_STREAM_NON_BLOCKING);
    CUresult result = submit(stream, t, false);
    stream_destroy(stream);
    return result;
}

CUresult queue_submit_callback(CUstream stream, stream_callback callback)
{
    task *t = heap_alloc(sizeof *t);
    t->work.type = CU_GRAPH_NODE_TYPE_EMPTY;
    t->callback = callback;
    return submit(stream, t, false);
}

/* Waiting for the legacy stream is waiting for all that it synchronises with. */
static bool is_awaited_with(CUstream stream, CUstream other)
{
    return other == stream ||
           (stream == stream->ctx->legacy_stream && streams_synchronise(stream, other));
}

bool queue_is_idle(CUstream stream)
{
    VEC_EACH (other, busy)
        if (is_awaited_with(stream, *other))
            return false;
    return true;
}

void queue_wait_fence(fence f)
{
    wait_until(f, 0);
    output_flush();
}

/* For the whole context if `stream` is NULL. */
static CUresult wait_for_streams(CUcontext ctx, CUstream stream)
{
    fence_list fences = {0};
    VEC_EACH (other, busy)
        if (stream ? is_awaited_with(stream, *other) : (*other)->ctx == ctx)
            VEC_PUSH(NULL, fences, fence_at_end(*other));
    VEC_EACH (f, fences)
        wait_until(*f, 0);
    VEC_FREE(fences);
    output_flush();
    return ctx->fault;
}

CUresult queue_wait_stream(CUstream stream)
{
    return wait_for_streams(stream->ctx, stream);
}

CUresult queue_wait_context(CUcontext ctx)
{
    return wait_for_streams(ctx, NULL);
}
