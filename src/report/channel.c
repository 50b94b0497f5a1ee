/* A checked process's end of the channel.
 *
 * It keeps no descriptor and takes no lock, so forks, threads and programs that close every
 * descriptor cannot disturb it. An event is in the log before the call that sent it returns. */
#include "report/event.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static run_block_file *shared;
static char log_path[PATH_MAX];

static void map_block(void)
{
    const char *folder = getenv(RUN_VARIABLE);
    if (!folder)
        return;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/" RUN_BLOCK_FILE, folder);
    snprintf(log_path, sizeof log_path, "%s/" RUN_LOG_FILE, folder);
    int program_errno = errno;
    int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd >= 0) {
        void *at = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        shared = at == MAP_FAILED ? NULL : at;
        close(fd);
    }
    errno = program_errno;
}

run_block *channel_attach(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, map_block);
    return shared ? &shared->block : NULL;
}

static bool append(const strbuf *record)
{
    int fd = open(log_path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (fd < 0)
        return false;
    ssize_t written = TEMP_FAILURE_RETRY(write(fd, record->at, record->length));
    close(fd);
    return written == (ssize_t)record->length;
}

static void send_event(event e)
{
    if (!channel_attach())
        return;
    int program_errno = errno;
    strbuf record = {0};
    e.process = getpid();
    event_encode(&e, &record);
    if (!append(&record))
        shared->lost_events++;
    strbuf_free(&record);
    errno = program_errno;
}

void channel_send_finding(const finding *f)
{
    send_event((event){EVENT_FINDING, .finding = *f});
}

void channel_send_note(const char *format, ...)
{
    strbuf text = {0};
    va_list args;
    va_start(args, format);
    strbuf_vprintf(&text, format, args);
    va_end(args);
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
