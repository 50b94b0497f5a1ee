/* Holds back what kernels print. */
#include "cpu/driver/output.h"

#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

/* A GPU would overwrite older text; we print it early. */
enum { MAX_PENDING_BYTES = 1 << 20 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static strbuf pending;
static _Atomic pid_t printer; /* the process that has text pending, which a child inherits; or 0 */

__attribute__((destructor)) void output_flush(void)
{
    if (!printer || printer != getpid())
        return;
    pthread_mutex_lock(&lock);
    if (pending.length)
        fwrite(pending.at, 1, pending.length, stdout);
    strbuf_free(&pending);
    printer = 0;
    pthread_mutex_unlock(&lock);
}

void output_collect(str text, bool is_assert, void *context)
{
    (void)context;
    if (is_assert) {
        fwrite(text.at, 1, text.length, stderr);
        return;
    }
    pthread_mutex_lock(&lock);
    if (!printer)
        printer = getpid();
    strbuf_add(&pending, text);
    bool full = pending.length > MAX_PENDING_BYTES;
    pthread_mutex_unlock(&lock);
    if (full)
        output_flush();
}
