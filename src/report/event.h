/* The files of the run folder, as both ends of the channel see them.
 *
 * The log is a sequence of records, each appended by one write. A record carries a checksum, so
 * that a reader can find its way past one that a dying process left unfinished. */
#ifndef WARPSAN_REPORT_EVENT_H
#define WARPSAN_REPORT_EVENT_H

#include "base/memory.h"
#include "base/str.h"
#include "report/channel.h"

#define RUN_VARIABLE "WARPSAN_RUN"
#define RUN_BLOCK_FILE "block"
#define RUN_LOG_FILE "events"

typedef struct {
    run_block block;
    _Atomic uint64_t lost_events; /* that could not be written to the log */
} run_block_file;

typedef enum { EVENT_FINDING, EVENT_NOTE, EVENT_KERNEL, EVENT_SETTING } event_type;

typedef struct {
    const char *name, *value;
} framework_setting;

typedef struct {
    event_type type;
    uint32_t process;
    union {
        finding finding;
        const char *note;
        kernel_report kernel;
        framework_setting setting;
    };
} event;

void event_encode(const event *e, strbuf *record);

typedef enum { RECORD_WHOLE, RECORD_UNFINISHED, RECORD_DAMAGED } record_state;

/* Decodes the record at the start of `log` into `mem`. If it is whole, `log` moves past it. */
record_state event_decode(arena *mem, str *log, event *out);

/* A copy that borrows nothing. */
event event_copy(arena *mem, const event *e);

#endif
