/* A checked process's end of the channel.
 *
 * It keeps no descriptor and no lock between calls, so forks, threads and programs that close every
 * descriptor cannot disturb it. An event is in the log before the call that sent it returns. */
#include "base/file.h"
#include "channel/event.h"
#include "channel/rank.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* Naming the frames of a large library can take the warpsan process many seconds. */
enum { ANSWER_LIMIT_MS = 120000, POLL_MS = 2, ROOM_LIMIT_MS = 10000 };

enum { CANDIDATES_AT_A_TIME = 2048 };

static run_block_file *shared;
static char run_folder[PATH_MAX - NAME_MAX], log_path[PATH_MAX];
/* The variables are not read when sending: another thread may be changing the environment. */
static _Atomic int64_t own_rank = -1;
static _Atomic uint64_t own_scope, process_errors;
static _Atomic pid_t announced_process;
static _Thread_local uint64_t thread_errors;

static job_place take_rank(void)
{
    job_place place = job_place_from_environment();
    if (place.is_known)
        own_rank = place.rank;
    return place;
}

static void map_block(void)
{
    const char *folder = getenv(RUN_VARIABLE);
    if (!folder)
        return;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/" RUN_BLOCK_FILE, folder);
    snprintf(log_path, sizeof log_path, "%s/" RUN_LOG_FILE, folder);
    snprintf(run_folder, sizeof run_folder, "%s", folder);
    int program_errno = errno;
    const char *scope = getenv(SCOPE_VARIABLE);
    own_scope = scope ? strtoull(scope, NULL, 10) : 0;
    take_rank();
    int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd >= 0) {
        void *at = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        shared = at == MAP_FAILED ? NULL : at;
        close(fd);
    }
    if (shared)
        atomic_compare_exchange_strong(&shared->block.root_process, &(int){0}, getpid());
    errno = program_errno;
}

run_block *channel_attach(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, map_block);
    return shared ? &shared->block : NULL;
}

const char *channel_folder(void)
{
    return channel_attach() ? run_folder : NULL;
}

static void pause_briefly(void)
{
    nanosleep(&(struct timespec){0, POLL_MS * 1000000L}, NULL);
}

static bool log_is_full(void)
{
    struct stat log;
    return stat(log_path, &log) == 0 && log.st_size >= RUN_LOG_FULL_BYTES;
}

/* A sender that outruns the reader waits for it; but only once, if the reader seems to be gone. */
static void wait_for_room(void)
{
    static _Atomic bool has_given_up;
    for (int waited_ms = 0; log_is_full(); waited_ms += POLL_MS) {
        if (has_given_up || waited_ms >= ROOM_LIMIT_MS) {
            has_given_up = true;
            return;
        }
        pause_briefly();
    }
    has_given_up = false;
}

static bool append(const strbuf *record)
{
    wait_for_room();
    int fd = open(log_path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (fd < 0)
        return false;
    TEMP_FAILURE_RETRY(flock(fd, LOCK_SH));
    ssize_t written = TEMP_FAILURE_RETRY(write(fd, record->at, record->length));
    flock(fd, LOCK_UN); /* closing would not do, if another thread has just forked */
    close(fd);
    return written == (ssize_t)record->length;
}

static void send_event(event e)
{
    if (!channel_attach())
        return;
    int program_errno = errno;
    strbuf record = {0};
    int64_t rank = own_rank;
    e.origin = (event_origin){getpid(), MAX(rank, 0), rank >= 0, own_scope};
    event_encode(&e, &record);
    if (!append(&record))
        shared->lost_events++;
    else if (e.type == EVENT_FINDING && e.origin.scope)
        shared->scoped_findings++;
    strbuf_free(&record);
    errno = program_errno;
}

void channel_announce(void)
{
    if (!channel_attach())
        return;
    shared->block.counters.processes++;
    announced_process = getpid();
    channel_set_finished(false);
    job_place place = take_rank();
    if (own_rank >= 0)
        send_event((event){EVENT_RANK, .rank_count = place.rank_count});
}

bool channel_is_announced(void)
{
    return announced_process == getpid();
}

void channel_set_finished(bool is_finished)
{
    static _Atomic bool was_finished = true;
    if (!channel_is_announced() || atomic_exchange(&was_finished, is_finished) == is_finished)
        return;
    if (is_finished)
        shared->block.counters.unfinished_processes--;
    else
        shared->block.counters.unfinished_processes++;
}

void channel_send_finding(const finding *f)
{
    if (!f->doubtful && f->kind != KIND_API_ERROR) {
        thread_errors++;
        process_errors++;
    }
    send_event((event){EVENT_FINDING, .finding = *f});
}

void channel_send_note(const char *format, ...)
{
    strbuf text = {0};
    STRBUF_FORMAT(&text, format);
    send_event((event){EVENT_NOTE, .note = text.at});
    strbuf_free(&text);
}

void channel_send_setting(const char *name, const char *value)
{
    send_event((event){EVENT_SETTING, .setting = {name, value}});
}

void channel_send_kernel(const kernel_report *report)
{
    send_event((event){EVENT_KERNEL, .kernel = *report});
}

error_counts channel_errors_sent(void)
{
    return (error_counts){thread_errors, process_errors};
}

void channel_set_scope(uint64_t scope)
{
    channel_attach();
    own_scope = scope;
}

uint64_t channel_scope(void)
{
    return own_scope;
}

/* NULL if none comes. */
static const char *take_answer(arena *mem, uint64_t query)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/" RUN_ANSWER_FILE, run_folder, query);
    for (int waited_ms = 0; access(path, F_OK) != 0; waited_ms += POLL_MS) {
        if (waited_ms >= ANSWER_LIMIT_MS || access(log_path, F_OK) != 0)
            return NULL;
        pause_briefly();
    }
    str answer;
    diag unused;
    status st = file_read(mem, path, &answer, &unused);
    unlink(path);
    return st == ST_OK ? answer.at : NULL;
}

void channel_count_lost_findings(void)
{
    if (channel_attach())
        shared->lost_events++;
}

void channel_ask_suppressed(const finding *candidates, size_t count, uint32_t *kinds)
{
    int program_errno = errno;
    arena *mem = arena_create();
    memset(kinds, 0, count * sizeof *kinds);
    for (size_t first = 0; first < count && channel_attach(); first += CANDIDATES_AT_A_TIME) {
        candidate_list list = {shared->queries++, (finding *)candidates + first,
                               MIN(count - first, CANDIDATES_AT_A_TIME)};
        uint64_t lost = shared->lost_events;
        send_event((event){EVENT_CANDIDATES, .candidates = list});
        char *answer = lost == shared->lost_events ? (char *)take_answer(mem, list.query) : NULL;
        for (size_t i = 0; answer && i < list.count; i++)
            kinds[first + i] = strtoul(answer, &answer, 10);
    }
    arena_destroy(mem);
    errno = program_errno;
}

int channel_ask(char **text)
{
    static uint64_t answered_findings;
    *text = NULL;
    if (!channel_attach())
        return -1;
    uint64_t findings = shared->scoped_findings;
    if (findings == answered_findings)
        return 0;
    uint64_t query = shared->queries++;
    send_event((event){EVENT_QUERY, .query = query});
    answered_findings = findings;
    arena *mem = arena_create();
    const char *answer = take_answer(mem, query);
    char *end = NULL;
    long errors = answer ? strtol(answer, &end, 10) : -1;
    if (errors > 0)
        *text = heap_strdup(end + 1);
    arena_destroy(mem);
    return (int)errors;
}
