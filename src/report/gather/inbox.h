/* The warpsan process's end of the channel. */
#ifndef WARPSAN_REPORT_GATHER_INBOX_H
#define WARPSAN_REPORT_GATHER_INBOX_H

#include "base/diag.h"
#include "channel/event.h"

typedef struct {
    run_block_file *shared;
    int folder_fd, log_fd;
    strbuf unread;
    size_t decoded_bytes; /* of `unread` */
} inbox;

/* Creates the channel's files in a folder that exists. */
status inbox_open(const char *folder, const run_settings *settings, inbox *out, diag *d);

/* False if there is no event now. Once `writers_are_gone`, an unfinished record is passed over. */
bool inbox_next(inbox *in, arena *mem, bool writers_are_gone, event *out);

/* Removes the files. */
void inbox_close(inbox *in);

#endif
