/* The state of a running grid, from the launch down to a warp's registers.
 *
 * A worker is a host thread. It owns whole clusters (a plain block is a cluster of one) and gives
 * their warps turns, so nothing below the grid needs a lock. */
#ifndef WARPSAN_CPU_EXEC_MACHINE_H
#define WARPSAN_CPU_EXEC_MACHINE_H

#include "cpu/exec/code.h"
#include "cpu/exec/observer.h"
#include "cpu/exec/pool.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdatomic.h>

enum {
    BLOCK_MAX_THREADS = 1024,
    BLOCK_BARRIERS = 16,
    CLUSTER_MAX_BLOCKS = 16,
    STAGE_ROWS = 48, /* the inputs and results of the largest matrix instruction */
};

typedef struct {
    exec_kernel *kernel;
    const exec_launch *launch;
    uint64_t id;
    uint32_t block_threads, block_warps;
    uint32_t cluster_shape[3], cluster_blocks;
    uint32_t clusters[3];
    uint64_t cluster_count;
    uint32_t shared_bytes; /* of each block, the reserved ones included */
    uint32_t stack_bytes;  /* of each thread */
    uint8_t *arguments;    /* our copy; its host addresses are the .param addresses */
    uint32_t argument_bytes;
    uint32_t sync_workspace[2]; /* what cooperative groups find through %envreg1 and %envreg2 */

    const exec_observer *observer; /* or NULL */
    void *observation;             /* the observer's own */

    atomic_uint_fast64_t next_cluster;
    atomic_bool saw_exit; /* since a worker last asked */
    atomic_int result;    /* the first exec_result that is not EXEC_OK */
    diag *why;            /* written by whoever sets `result` */
    pthread_mutex_t hook; /* held around the launch's printer */
} grid;

typedef struct cluster cluster;

typedef struct {
    _Alignas(ROW_ALIGN) uint64_t stage[STAGE_ROWS][WARP_LANES];
    grid *grid;
    pool memory;
    VEC(cluster *) resident;

    unsigned patience; /* see spin_judge */
    strbuf text;       /* of the printf or assert under way */
    jmp_buf stop;
} worker;

typedef struct {
    uint32_t arrived_warps;
    uint32_t expected_warps; /* 0 for all that have not exited */
    uint32_t waiting_warps;  /* one bit each */
    uint32_t votes, voters;  /* for bar.red, in threads */
} barrier;

typedef struct {
    cluster *cluster;
    uint32_t id[3];
    uint32_t rank; /* in its cluster */
    uint8_t *shared;
    warp *warps;
    uint32_t live_warps;
    barrier barriers[BLOCK_BARRIERS];
} block;

struct cluster {
    uint64_t number;
    uint32_t id[3];
    uint32_t live_threads;
    uint32_t arrived_threads; /* at the cluster's barrier */
    lane_mask phase;          /* of that barrier: all ones or all zeros */
    block blocks[];
};

/* One call of a routine, by some lanes of a warp. Its registers follow it. */
typedef struct frame {
    _Alignas(ROW_ALIGN) const routine *routine;
    struct frame *caller, *callees, *sibling;
    const uop *resume; /* in the caller */
    lane_mask lanes;   /* those that have not returned */
    uint32_t depth;
} frame;

typedef enum {
    PATH_READY,
    PATH_YIELDED, /* until no other is ready */
    PATH_WAITING, /* at a collective */
} path_state;

/* Lanes that are at the same place in the same frame. */
typedef struct {
    frame *frame;
    const uop *pc;
    lane_mask lanes;
    path_state state;
} path;

/* What a warp has seen of other threads lately; see spin.h. */
typedef struct {
    uint64_t digest, last_digest;
    unsigned repeats, diverged_loops;
    bool tried_lock, asked;
} spin_watch;

struct warp {
    /* The running path's. */
    uint8_t *banks[BANK_COUNT];
    frame *frame;

    worker *worker;
    block *block;
    uint32_t index; /* in its block */
    lane_mask alive;
    uint32_t path_count;
    bool started;
    bool blocked;   /* at a barrier of the block */
    uint8_t *stack; /* the lanes' local memory, one after another; NULL until it is used */
    spin_watch spin;
    unsigned watchful_passes; /* through loops, with an access that threads communicate by */

    lane_mask present;       /* the lanes in the collective that is completing */
    lane_mask at_barrier;    /* the lanes that have joined this warp's next arrival */
    lane_mask cluster_phase; /* the phase in which each lane last arrived */
    uint32_t votes, voters;  /* the outcome of the last bar.red */

    /* A new warp leaves the rest uninitialised. */
    _Alignas(ROW_ALIGN) uint64_t exchange[WARP_LANES]; /* what each lane shows to a collective */
    uint64_t scratch[WARP_LANES];
    lane_mask partners[WARP_LANES]; /* whom each waiting lane waits for */
    path paths[WARP_LANES];
};

/* Declares `lane` as each lane of the mask in turn, lowest first. */
#define EACH_LANE(lane, mask)                                                               \
    for (lane_mask left_ = (mask), (lane) = 0; left_ && ((lane) = first_lane(left_), true); \
         left_ &= left_ - 1)

static inline unsigned first_lane(lane_mask lanes)
{
    return (unsigned)__builtin_ctz(lanes);
}

static inline lane_mask lane_bit(unsigned lane)
{
    return (lane_mask)1 << lane;
}

static inline grid *warp_grid(const warp *w)
{
    return w->worker->grid;
}

static inline uint64_t *row_at(const warp *w, slot s)
{
    return (uint64_t *)(w->banks[slot_bank_of(s)] + slot_offset(s));
}

static inline lane_mask *predicate_at(const warp *w, slot s)
{
    return (lane_mask *)(w->banks[slot_bank_of(s)] + slot_offset(s));
}

static inline void predicate_write(const warp *w, slot s, lane_mask lanes, lane_mask value)
{
    lane_mask *to = predicate_at(w, s);
    *to = (*to & ~lanes) | (value & lanes);
}

/* ---- warp.c ---- */

typedef enum { TURN_WORKED = 1, TURN_SPUN = 2 } turn_outcome;

/* Runs a live warp until it exits, blocks, or has had its share. */
turn_outcome warp_run(warp *w);

/* Makes the frame's registers the ones that slots refer to. */
static inline void warp_enter(warp *w, frame *f)
{
    w->frame = f;
    w->banks[BANK_CONSTANT] = (uint8_t *)f->routine->constants;
    w->banks[BANK_ROW] = w->banks[BANK_PREDICATE] = (uint8_t *)(f + 1);
}

/* ---- fault.c ---- */

void warp_thread_id(const warp *w, unsigned lane, uint32_t id[3]);

/* Ends the launch, and unwinds to the worker's `stop`. */
__attribute__((noreturn, format(printf, 5, 6))) void
warp_fault(const warp *w, const uop *u, unsigned lane, exec_result result, const char *format, ...);

__attribute__((noreturn, format(printf, 3, 4))) void worker_fail(worker *me, exec_result result,
                                                                 const char *format, ...);

/* Memory from the worker's pool; fails the launch if there is none. */
void *worker_take(worker *me, size_t size_bytes);

/* ---- observer.c ---- */

/* The part of an event that all kinds share. `u` stands for an instruction. */
exec_place observer_place(const warp *w, const uop *u);

/* ---- op_barrier.c ---- */

/* Opens the barriers that were waiting only for threads that have now exited. */
void barriers_note_exit(warp *w, lane_mask lanes);

bool uop_is_block_barrier(const uop *u);

#endif
