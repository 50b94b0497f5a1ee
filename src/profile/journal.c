/* Appends to the journal of allocations, and reads it. */
#include "profile/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum { READ_ENTRIES = 128 };

static int open_journal(const char *folder, int flags)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/allocations", folder);
    return open(path, flags | O_CLOEXEC, 0600);
}

bool journal_append(const char *folder, const journal_entry *entry)
{
    int fd = open_journal(folder, O_WRONLY | O_APPEND | O_CREAT);
    if (fd < 0)
        return false;
    ssize_t written = TEMP_FAILURE_RETRY(write(fd, entry, sizeof *entry));
    close(fd);
    return written == sizeof *entry;
}

void journal_read(const char *folder, journal *entries)
{
    int fd = open_journal(folder, O_RDONLY);
    if (fd < 0)
        return;
    journal_entry batch[READ_ENTRIES];
    for (;;) {
        off_t offset = (off_t)(entries->count * sizeof *batch);
        ssize_t got_bytes = TEMP_FAILURE_RETRY(pread(fd, batch, sizeof batch, offset));
        if (got_bytes < (ssize_t)sizeof *batch)
            break;
        for (size_t i = 0; i < got_bytes / sizeof *batch; i++)
            VEC_PUSH(NULL, *entries, batch[i]);
    }
    close(fd);
}
