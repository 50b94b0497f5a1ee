/* Messages of the CPU device, and the mark that tells the warpsan process that it gave up. */
#include "cpu/failure.h"

#include "base/map.h"

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void print_line(const char *text)
{
    fprintf(stderr, "warpsan: CPU device: %s\n", text);
}

void device_say(const char *format, ...)
{
    strbuf text = {0};
    STRBUF_FORMAT(&text, format);
    print_line(text.at);
    strbuf_free(&text);
}

static bool is_new(const strbuf *text)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static intmap printed;
    uint64_t key = hash_bytes(text->at, text->length);
    pthread_mutex_lock(&lock);
    bool seen = intmap_get(&printed, key);
    intmap_put(&printed, key, &printed);
    pthread_mutex_unlock(&lock);
    return !seen;
}

static void mark_run_failed(void)
{
    const char *run = getenv("WARPSAN_RUN");
    char path[PATH_MAX];
    if (!run || snprintf(path, sizeof path, "%s/device-failed", run) >= (int)sizeof path)
        return;
    int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (file >= 0)
        close(file);
}

void device_fail(const char *format, ...)
{
    strbuf text = {0};
    STRBUF_FORMAT(&text, format);
    if (is_new(&text)) {
        print_line(text.at);
        mark_run_failed();
    }
    strbuf_free(&text);
}

void device_lacks(const char *function)
{
    device_fail("%s is not implemented; run this program on a GPU", function);
}
