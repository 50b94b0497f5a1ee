/* The files of the run folder, as both ends of the channel see them.
 *
 * The log is a sequence of records, each appended by one write. A record carries a checksum, so
 * that a reader can find its way past one that a dying process left unfinished. Writers hold a
 * shared lock on the log, and the reader an exclusive one while it empties the log. */
#ifndef WARPSAN_CHANNEL_EVENT_H
#define WARPSAN_CHANNEL_EVENT_H

#include "base/memory.h"
#include "base/str.h"
#include "channel/channel.h"

#include <inttypes.h>

#define RUN_VARIABLE "WARPSAN_RUN"
#define RUN_BLOCK_FILE "block"
#define RUN_LOG_FILE "events"
#define RUN_ANSWER_FILE \
    "answer-%" PRIx64 /* to a query: the number of errors on a line, then text */
#define SCOPE_VARIABLE "WARPSAN_SCOPE"

/* The reader empties the log from the first size on, and writers wait from the second. */
enum { RUN_LOG_EMPTIED_BYTES = 64 << 10, RUN_LOG_FULL_BYTES = 2 << 20 };

typedef struct {
    run_block block;
    _Atomic uint64_t lost_events;     /* that could not be written to the log */
    _Atomic uint64_t scoped_findings; /* that any process with a scope has written */
    _Atomic uint64_t queries;
} run_block_file;

typedef enum {
    EVENT_FINDING,
    EVENT_NOTE,
    EVENT_KERNEL,
    EVENT_SETTING,
    EVENT_RANK,
    EVENT_QUERY,
    EVENT_CANDIDATES
} event_type;

typedef struct {
    const char *name, *value;
} framework_setting;

/* The answer has a number for each, in text. */
typedef struct {
    uint64_t query;
    finding *at;
    size_t count;
} candidate_list;

typedef struct {
    uint32_t process, rank;
    bool has_rank;
    uint64_t scope; /* or 0 */
} event_origin;

typedef struct {
    event_type type;
    event_origin origin;
    union {
        finding finding;
        const char *note;
        kernel_report kernel;
        framework_setting setting;
        candidate_list candidates;
        uint32_t rank_count; /* of the job in which this rank has initialised CUDA; or 0 */
        uint64_t query;      /* its number */
    };
} event;

void event_encode(const event *e, strbuf *record);

typedef enum { RECORD_WHOLE, RECORD_UNFINISHED, RECORD_DAMAGED } record_state;

/* Decodes the record at the start of `log` into `mem`. If it is whole, `log` moves past it. */
record_state event_decode(arena *mem, str *log, event *out);

/* A copy that borrows nothing. */
event event_copy(arena *mem, const event *e);

#endif
