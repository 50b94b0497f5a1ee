/* Runs a grid: hands its clusters to workers, which give their warps turns.
 *
 * A worker holds one cluster at a time, unless its warps keep spinning. Then they may be waiting
 * for a block that a GPU would have running beside them, so it takes on another. */
#include "cpu/exec/access.h"

#include "base/clock.h"
#include "cpu/exec/program.h"
#include "cpu/exec/special.h"
#include "cpu/exec/spin.h"

#include <fenv.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>

enum {
    SOLO_NANOSECONDS = 200000, /* a launch shorter than this is not worth a second thread */
    /* What a round adds to a worker's suspicion that its blocks are stuck. Any other adds one. */
    SUSPICION_IF_ALL_SPUN = 1 << 13,
    SUSPICION_IF_SOME_SPUN = 1 << 8,
    SUSPICION_TO_ADMIT = 1 << 18,
    THREADS_PER_MULTIPROCESSOR = 2048,
    MIN_RESIDENT_CLUSTERS = 256,
    ARGUMENT_SLACK_BYTES = 256,
    /* We pass parameters on the stack, where a GPU uses registers, so we allow more of it. */
    STACK_ALLOWANCE_FACTOR = 4,
    MIN_STACK_ALLOWANCE_BYTES = 1024,
};

/* The threads that help the one which called exec_run. */
typedef struct {
    uint64_t start_time; /* 0 once they have been started */
    VEC(pthread_t) threads;
} crew;

/* ---- Clusters ---- */

static void split_number(uint64_t number, const uint32_t shape[3], uint32_t id[3])
{
    id[0] = (uint32_t)(number % shape[0]);
    id[1] = (uint32_t)(number / shape[0] % shape[1]);
    id[2] = (uint32_t)(number / shape[0] / shape[1]);
}

static size_t cluster_bytes(const grid *g)
{
    return sizeof(cluster) + g->cluster_blocks * sizeof(block);
}

static void block_start(worker *me, cluster *c, uint32_t rank)
{
    const grid *g = me->grid;
    block *b = &c->blocks[rank];
    *b = (block){.cluster = c, .rank = rank, .live_warps = g->block_warps};
    split_number(rank, g->cluster_shape, b->id);
    for (unsigned i = 0; i < 3; i++)
        b->id[i] += c->id[i] * g->cluster_shape[i];
    b->shared = memset(worker_take(me, g->shared_bytes), 0, g->shared_bytes);
    b->warps = worker_take(me, g->block_warps * sizeof(warp));
    for (uint32_t i = 0; i < g->block_warps; i++) {
        warp *w = memset(&b->warps[i], 0, offsetof(warp, exchange));
        w->worker = me;
        w->block = b;
        w->index = i;
        w->alive = ALL_LANES >> (WARP_LANES - MIN(g->block_threads - i * WARP_LANES, WARP_LANES));
    }
}

/* False if the grid has no more. */
static bool cluster_admit(worker *me)
{
    grid *g = me->grid;
    uint64_t number = g->next_cluster < g->cluster_count ? g->next_cluster++ : g->cluster_count;
    if (number >= g->cluster_count)
        return false;
    cluster *c = worker_take(me, cluster_bytes(g));
    *c = (cluster){.number = number, .live_threads = g->cluster_blocks * g->block_threads};
    split_number(number, g->clusters, c->id);
    for (uint32_t rank = 0; rank < g->cluster_blocks; rank++)
        block_start(me, c, rank);
    VEC_PUSH(NULL, me->resident, c);
    return true;
}

static void cluster_release(worker *me, cluster *c)
{
    const grid *g = me->grid;
    for (block *b = c->blocks; b < c->blocks + g->cluster_blocks; b++) {
        pool_give(&me->memory, b->shared, g->shared_bytes);
        pool_give(&me->memory, b->warps, g->block_warps * sizeof(warp));
    }
    pool_give(&me->memory, c, cluster_bytes(g));
}

/* ---- Rounds ---- */

__attribute__((noreturn)) static void fail_deadlock(const block *b)
{
    warp *w = b->warps;
    while (!w->alive)
        w++;
    const path *p = w->paths;
    warp_enter(w, p->frame);
    warp_fault(w, p->pc - 1, first_lane(p->lanes), EXEC_DEADLOCK, "the barrier can never open");
}

/* Returns the set of its warps' turn_outcomes. */
static unsigned block_round(const grid *g, block *b)
{
    unsigned outcomes = 0;
    for (warp *w = b->warps; w < b->warps + g->block_warps; w++)
        if (w->alive && !w->blocked)
            outcomes |= warp_run(w);
    if (!outcomes && b->live_warps)
        fail_deadlock(b);
    return outcomes;
}

/* Likewise for every resident warp. */
static unsigned worker_round(worker *me)
{
    unsigned outcomes = 0;
    size_t kept = 0;
    VEC_EACH (entry, me->resident) {
        cluster *c = *entry;
        for (uint32_t rank = 0; rank < me->grid->cluster_blocks; rank++)
            outcomes |= block_round(me->grid, &c->blocks[rank]);
        if (c->live_threads)
            me->resident.at[kept++] = c;
        else
            cluster_release(me, c);
    }
    me->resident.count = kept;
    return outcomes;
}

/* ---- Workers ---- */

static void work(grid *g, crew *helpers);

static void *help(void *g)
{
    work(g, NULL);
    return NULL;
}

static unsigned core_count(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) ? 1 : (unsigned)CPU_COUNT(&cores);
}

/* Helpers block all signals, which are the program's business. If one cannot start, we do without.
 */
static void crew_start_if_due(crew *helpers, grid *g)
{
    uint64_t taken = g->next_cluster;
    if (!helpers->start_time || taken >= g->cluster_count || clock_now_ns() < helpers->start_time)
        return;
    helpers->start_time = 0;
    uint64_t workers = g->launch->max_workers ? g->launch->max_workers : core_count();
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    pthread_t thread;
    while (helpers->threads.count < MIN(workers - 1, g->cluster_count - taken) &&
           pthread_create(&thread, NULL, help, g) == 0)
        VEC_PUSH(NULL, helpers->threads, thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* As long as threads exit somewhere, more blocks would only compete for the same locks. */
static bool should_hold_more(const worker *me)
{
    grid *g = me->grid;
    size_t on_a_gpu = (size_t)g->launch->multiprocessors * THREADS_PER_MULTIPROCESSOR /
                      ((size_t)g->block_warps * WARP_LANES * g->cluster_blocks);
    return g->launch->cooperative || (!atomic_exchange(&g->saw_exit, false) &&
                                      me->resident.count < MAX(on_a_gpu, MIN_RESIDENT_CLUSTERS));
}

static unsigned suspicion_of(const grid *g, unsigned outcomes)
{
    if (!(outcomes & TURN_SPUN))
        return 1;
    if (g->launch->cooperative)
        return SUSPICION_TO_ADMIT;
    return outcomes == TURN_SPUN ? SUSPICION_IF_ALL_SPUN : SUSPICION_IF_SOME_SPUN;
}

static void run_clusters(worker *me, crew *helpers)
{
    grid *g = me->grid;
    unsigned suspicion = 0;
    while (g->result == EXEC_OK && (me->resident.count || cluster_admit(me))) {
        unsigned outcomes = worker_round(me);
        if (helpers)
            crew_start_if_due(helpers, g);
        suspicion +=
            suspicion_of(g, outcomes) * (unsigned)me->resident.count; /* as the round cost */
        if (suspicion >= SUSPICION_TO_ADMIT) {
            suspicion = 0;
            if (should_hold_more(me) && cluster_admit(me))
                continue;
        }
        if (outcomes == TURN_SPUN)
            sched_yield();
    }
}

static void run_until_fault(worker *me, crew *helpers)
{
    if (!setjmp(me->stop))
        run_clusters(me, helpers);
}

/* The program may have changed the rounding mode, or have subnormal numbers flushed. */
static void work(grid *g, crew *helpers)
{
    worker me = {.grid = g, .patience = SPIN_FULL_PATIENCE};
    fenv_t environment;
    fegetenv(&environment);
    fesetenv(FE_DFL_ENV);
    run_until_fault(&me, helpers);
    fesetenv(&environment);
    pool_free(&me.memory);
    strbuf_free(&me.text);
    VEC_FREE(me.resident);
}

static void work_with_crew(grid *g)
{
    crew helpers = {.start_time = clock_now_ns() + SOLO_NANOSECONDS};
    work(g, &helpers);
    VEC_EACH (thread, helpers.threads)
        pthread_join(*thread, NULL);
    VEC_FREE(helpers.threads);
}

/* Alone, so that events come in the same order in every run. */
static void work_observed(grid *g)
{
    g->observation = g->observer->begin(g->kernel->function, g->launch);
    work(g, NULL);
    g->observer->end(g->observation);
}

/* ---- Launches ---- */

static bool plan_shape(grid *g)
{
    const exec_launch *launch = g->launch;
    const uint32_t *wanted =
        launch->cluster[0] ? launch->cluster : g->kernel->attributes.required_cluster;
    uint64_t threads = 1, blocks = 1;
    g->cluster_count = 1;
    for (unsigned i = 0; i < 3; i++) {
        g->cluster_shape[i] = MAX(wanted[i], 1);
        if (launch->grid[i] % g->cluster_shape[i])
            return false;
        g->clusters[i] = launch->grid[i] / g->cluster_shape[i];
        g->cluster_count *= g->clusters[i];
        blocks *= g->cluster_shape[i];
        threads *= launch->block[i];
    }
    g->cluster_blocks = (uint32_t)blocks;
    g->block_threads = (uint32_t)threads;
    g->block_warps = (g->block_threads + WARP_LANES - 1) / WARP_LANES;
    return blocks <= CLUSTER_MAX_BLOCKS && threads && threads <= BLOCK_MAX_THREADS;
}

static void plan_memory(grid *g)
{
    const exec_kernel *kernel = g->kernel;
    uint64_t shared = (uint64_t)kernel->dynamic_shared_address + g->launch->dynamic_shared_bytes;
    g->shared_bytes = (uint32_t)MIN(ALIGN_UP(shared, SHARED_UNIT_BYTES), WINDOW_BYTES);

    uint64_t stack = kernel->stack_bytes + STACK_HEADROOM_BYTES;
    uint64_t allowance = MAX(g->launch->stack_bytes, MIN_STACK_ALLOWANCE_BYTES);
    if (kernel->stack_unbounded)
        stack += allowance * STACK_ALLOWANCE_FACTOR;
    /* An odd number of cache lines keeps the lanes' stacks in different sets. */
    g->stack_bytes = (uint32_t)MIN(ALIGN_UP(stack, POOL_ALIGN) | POOL_ALIGN, WINDOW_BYTES);

    uint32_t param_bytes = kernel->attributes.param_bytes;
    g->argument_bytes = ALIGN_UP(param_bytes + ARGUMENT_SLACK_BYTES, ARGUMENT_SLACK_BYTES);
    g->arguments = aligned_alloc(ARGUMENT_SLACK_BYTES, g->argument_bytes);
    if (g->arguments)
        memset(g->arguments, 0, g->argument_bytes);
    if (g->arguments && param_bytes)
        memcpy(g->arguments, g->launch->arguments, param_bytes);
}

exec_result exec_run(exec_kernel *kernel, const exec_launch *launch, diag *d)
{
    static atomic_uint_fast64_t launches;
    if (kernel_link(kernel, d) != ST_OK)
        return EXEC_UNSUPPORTED;
    grid g = {.kernel = kernel, .launch = launch, .id = ++launches, .why = d};
    if (!plan_shape(&g))
        return DIAG(d, EXEC_UNSUPPORTED, "the shape of the block or of the cluster is invalid");
    plan_memory(&g);
    if (!g.arguments)
        return DIAG(d, EXEC_OUT_OF_RESOURCES, "the host has no memory for the arguments");
    pthread_mutex_init(&g.hook, NULL);
    g.observer = kernel->program->observer;
    if (g.observer)
        work_observed(&g);
    else
        work_with_crew(&g);
    pthread_mutex_destroy(&g.hook);
    free(g.arguments);
    return (exec_result)g.result;
}
