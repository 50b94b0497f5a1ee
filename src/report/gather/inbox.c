/* The warpsan process's end of the channel. */
#include "report/gather/inbox.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

/* Written, not merely sized: on a full disk, a store to a mapped hole would end the program. */
static run_block_file *create_block(int folder_fd, const run_settings *settings)
{
    int fd = openat(folder_fd, RUN_BLOCK_FILE, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return NULL;
    run_block_file contents = {.block.settings = *settings};
    void *at = MAP_FAILED;
    if (write(fd, &contents, sizeof contents) == sizeof contents)
        at = mmap(NULL, sizeof contents, PROT_READ, MAP_SHARED, fd, 0);
    close(fd);
    return at == MAP_FAILED ? NULL : at;
}

status inbox_open(const char *folder, const run_settings *settings, inbox *out, diag *d)
{
    inbox in = {.folder_fd = open(folder, O_DIRECTORY | O_CLOEXEC), .log_fd = -1};
    if (in.folder_fd >= 0)
        in.shared = create_block(in.folder_fd, settings);
    if (in.shared)
        in.log_fd = openat(in.folder_fd, RUN_LOG_FILE, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (in.log_fd < 0) {
        diag_set(d, "cannot write in %s: %s", folder, strerror(errno));
        inbox_close(&in);
        return ST_SYSTEM;
    }
    *out = in;
    return ST_OK;
}

static bool read_part(inbox *in)
{
    char part[1 << 16];
    ssize_t length = read(in->log_fd, part, sizeof part);
    if (length <= 0)
        return false;
    if (in->decoded_bytes) {
        in->unread.length -= in->decoded_bytes;
        memmove(in->unread.at, in->unread.at + in->decoded_bytes, in->unread.length);
        in->decoded_bytes = 0;
    }
    strbuf_add(&in->unread, (str){part, length});
    return true;
}

/* Does not wait for the lock, since its holder may be stopped in a debugger. */
static bool move_log_into_memory(inbox *in)
{
    if (lseek(in->log_fd, 0, SEEK_CUR) < RUN_LOG_EMPTIED_BYTES ||
        flock(in->log_fd, LOCK_EX | LOCK_NB) != 0)
        return false;
    bool has_more = false;
    while (read_part(in))
        has_more = true;
    if (ftruncate(in->log_fd, 0) == 0)
        lseek(in->log_fd, 0, SEEK_SET);
    flock(in->log_fd, LOCK_UN);
    return has_more;
}

static bool read_more(inbox *in)
{
    return read_part(in) || move_log_into_memory(in);
}

bool inbox_next(inbox *in, arena *mem, bool writers_are_gone, event *out)
{
    while (in->decoded_bytes < in->unread.length || read_more(in)) {
        str log = {in->unread.at + in->decoded_bytes, in->unread.length - in->decoded_bytes};
        record_state state = event_decode(mem, &log, out);
        if (state == RECORD_WHOLE) {
            in->decoded_bytes = log.at - in->unread.at;
            return true;
        }
        if (state == RECORD_UNFINISHED && read_more(in))
            continue;
        if (state == RECORD_UNFINISHED && !writers_are_gone)
            return false;
        in->decoded_bytes++;
    }
    return false;
}

void inbox_close(inbox *in)
{
    if (in->shared)
        munmap(in->shared, sizeof *in->shared);
    if (in->log_fd >= 0)
        close(in->log_fd);
    if (in->folder_fd >= 0) {
        unlinkat(in->folder_fd, RUN_BLOCK_FILE, 0);
        unlinkat(in->folder_fd, RUN_LOG_FILE, 0);
        close(in->folder_fd);
    }
    strbuf_free(&in->unread);
}
