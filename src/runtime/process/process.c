/* Follows the process to its end: the last wait for its kernels, and the last reports. */
#include "runtime/process/process.h"

#include "runtime/code/modules.h"
#include "runtime/collect/collect.h"
#include "runtime/core/events.h"
#include "runtime/core/own_thread.h"
#include "runtime/memory/allocate.h"
#include "runtime/pools/unknown_pools.h"

#include <errno.h>
#include <semaphore.h>
#include <time.h>
#include <unistd.h>

enum { KERNEL_WAIT_SECONDS = 20, REPORT_WAIT_SECONDS = 5 };

static _Atomic pid_t followed; /* the process that has contexts; or 0 */
static sem_t finish_asked, finish_done;

static struct timespec seconds_from_now(int seconds)
{
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    time.tv_sec += seconds;
    return time;
}

/* Whichever of the two threads gives it up last frees it. */
typedef struct {
    context_list contexts;
    void (*finish)(context *c);
    atomic_bool is_given_up;
} wait_job;

static void give_up(wait_job *job)
{
    if (!atomic_exchange(&job->is_given_up, true))
        return;
    VEC_EACH (c, job->contexts)
        context_release(c);
    VEC_FREE(job->contexts);
    free(job);
}

/* Once the program has gone on without it, it starts no further wait. */
static void *run_wait_job(void *argument)
{
    wait_job *job = argument;
    for (size_t i = 0; i < job->contexts.count && !job->is_given_up; i++)
        job->finish(job->contexts.at[i]);
    give_up(job);
    return NULL;
}

/* A kernel may run for ever. Returns whether all of them have ended. */
static bool finish_in_time(bool is_exiting)
{
    wait_job *job = heap_alloc(sizeof *job);
    job->finish = is_exiting ? context_before_end : context_finish_and_scan;
    shim_lock();
    VEC_EACH (c, *all_contexts())
        if (context_has_news(*c) || (is_exiting && (*c)->heap))
            VEC_PUSH(NULL, job->contexts, context_hold(*c));
    shim_unlock();
    pthread_t waiter;
    struct timespec deadline = seconds_from_now(KERNEL_WAIT_SECONDS);
    bool is_started = job->contexts.count && pthread_create(&waiter, NULL, run_wait_job, job) == 0;
    bool is_late = is_started && pthread_timedjoin_np(waiter, NULL, &deadline) != 0;
    if (is_late)
        pthread_detach(waiter);
    if (!is_started)
        job->is_given_up = true; /* on the waiter's behalf */
    give_up(job);
    return !is_late;
}

void contexts_finish_work(void)
{
    if (!any_stream_is_capturing())
        finish_in_time(false);
}

/* Runs before the runtime's and the driver's own exit handlers. */
static void finish_kernels(void)
{
    if (!finish_in_time(true))
        channel_send_note("kernels were still running at exit; their later accesses are unchecked");
}

/* Runs after the program's static destructors, which may still free memory. It can be the second
 * time, if the program went on after an exec that failed. */
__attribute__((destructor)) static void send_last_reports(void)
{
    static bool has_sent_leaks;
    if (is_forked_child())
        return;
    LOCKED;
    VEC_EACH (c, *all_contexts()) {
        collect_news(*c);
        if (!has_sent_leaks)
            leaks_report(*c);
    }
    has_sent_leaks = true;
    ipc_finish();
    unknown_pools_finish();
    modules_list_kernels();
}

/* A signal handler can neither allocate nor start a thread, so this one is there beforehand. */
static void *finish_when_asked(void *unused)
{
    while (TEMP_FAILURE_RETRY(sem_wait(&finish_asked)) == 0) {
        finish_kernels();
        send_last_reports();
        sem_post(&finish_done);
    }
    return unused;
}

/* The code that a signal interrupted may hold a lock of the driver's or of malloc's, which the
 * other thread then never gets. So this wait is bounded too. */
void process_finish(void)
{
    static atomic_flag is_busy = ATOMIC_FLAG_INIT;
    if (followed != getpid() || shim_lock_is_held() || atomic_flag_test_and_set(&is_busy))
        return;
    int program_errno = errno;
    struct timespec deadline = seconds_from_now(KERNEL_WAIT_SECONDS + REPORT_WAIT_SECONDS);
    sem_post(&finish_asked);
    if (TEMP_FAILURE_RETRY(sem_timedwait(&finish_done, &deadline)) == 0)
        atomic_flag_clear(&is_busy);
    errno = program_errno;
}

ON(context_made, void)
{
    static bool is_following;
    if (is_following)
        return;
    is_following = true;
    atexit(finish_kernels);
    /* A child shares the parent's mailboxes, and would take its reports from them. */
    pthread_atfork(NULL, NULL, contexts_disown);
    sem_init(&finish_asked, 0, 0);
    sem_init(&finish_done, 0, 0);
    if (own_thread_start(finish_when_asked))
        followed = getpid();
}
