/* Decides when each entry is printed, and where. */
#include "report/report.h"

#include "report/inbox.h"
#include "report/json.h"
#include "report/text.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* A finding is shown once it has not recurred for a while, or has waited long enough. */
enum { QUIET_MS = 500, HOLD_LIMIT_MS = 2000 };

struct report {
    report_setup setup;
    inbox inbox;
    ledger ledger;
    size_t shown; /* entries */
    uint64_t now_ms;

    /* A plain file gets each entry as it is shown, in case warpsan is killed, and is written anew
     * at the end with the final counts. Anything else is written only at the end. */
    FILE *json;
    bool json_is_plain_file;
};

static status json_refused(const report *r, diag *d)
{
    return DIAG(d, ST_SYSTEM, "cannot write %s: %s", r->setup.json_path, strerror(errno));
}

static status open_json(report *r, diag *d)
{
    const char *path = r->setup.json_path;
    if (!path)
        return ST_OK;
    r->json = text_is(path, "-") ? stdout : fopen(path, "we");
    if (!r->json)
        return json_refused(r, d);
    struct stat info;
    r->json_is_plain_file = r->json != stdout && lstat(path, &info) == 0 && S_ISREG(info.st_mode);
    return ST_OK;
}

status report_open(const report_setup *setup, report **out, diag *d)
{
    inbox in;
    status st = inbox_open(setup->folder, setup->settings, &in, d);
    if (st != ST_OK)
        return st;
    report *r = heap_alloc(sizeof *r);
    *r = (report){*setup, in, {.names.mem = arena_create()}};
    st = open_json(r, d);
    if (st == ST_OK)
        *out = r;
    else
        report_close(r);
    return st;
}

static void collect(report *r, bool is_last)
{
    for (bool more = true; more;) {
        arena *scratch = arena_create();
        event e;
        more = inbox_next(&r->inbox, scratch, is_last, &e);
        if (more)
            ledger_add(&r->ledger, &e, r->now_ms);
        arena_destroy(scratch);
    }
}

/* In one write, so that the program's own output cannot fall inside it. */
static void emit(const report *r, strbuf *text)
{
    if (text->length)
        fwrite(text->at, 1, text->length, r->setup.text);
    fflush(r->setup.text);
    strbuf_free(text);
}

static bool is_due(const ledger_entry *entry, uint64_t now_ms)
{
    return entry->note || now_ms - entry->last_ms >= QUIET_MS ||
           now_ms - entry->first_ms >= HOLD_LIMIT_MS;
}

static void show_entries(report *r, bool all)
{
    for (; r->shown < r->ledger.entries.count; r->shown++) {
        ledger_entry *entry = r->ledger.entries.at[r->shown];
        if (!all && !is_due(entry, r->now_ms))
            break;
        strbuf text = {0};
        text_entry(&text, entry);
        emit(r, &text);
        entry->shown_count = entry->diagnosis.finding.count;
        if (r->json_is_plain_file && !all) {
            jsonl_entry(r->json, entry);
            fflush(r->json);
        }
    }
}

void report_poll(report *r, uint64_t now_ms)
{
    r->now_ms = now_ms;
    collect(r, false);
    show_entries(r, false);
}

void report_note(report *r, const char *format, ...)
{
    strbuf text = {0};
    va_list args;
    va_start(args, format);
    strbuf_vprintf(&text, format, args);
    va_end(args);
    collect(r, false);
    ledger_add(&r->ledger, &(event){EVENT_NOTE, .note = text.at}, r->now_ms);
    strbuf_free(&text);
    show_entries(r, false);
}

void report_setting(report *r, const char *name, const char *value)
{
    ledger_add(&r->ledger, &(event){EVENT_SETTING, .setting = {name, value}}, r->now_ms);
}

static run_outcome outcome_of(const report *r, int wait_status)
{
    const run_counters *counters = &r->inbox.shared->block.counters;
    return (run_outcome){
        .device = r->setup.device,
        .exit_status = WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 0,
        .signal = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0,
        .proved = counters->proved,
        .checked = counters->checked,
        .guarded = counters->guarded,
        .partial = counters->partial,
        .skipped = counters->skipped,
        .processes = counters->processes,
        .leaks_were_checked = r->setup.settings->leak_check,
    };
}

static status finish_json(report *r, const run_outcome *outcome, diag *d)
{
    if (r->json_is_plain_file && (fseek(r->json, 0, SEEK_SET) || ftruncate(fileno(r->json), 0)))
        return json_refused(r, d);
    VEC_EACH (entry, r->ledger.entries)
        jsonl_entry(r->json, *entry);
    jsonl_summary(r->json, &r->ledger, outcome);
    return fflush(r->json) || ferror(r->json) ? json_refused(r, d) : ST_OK;
}

status report_finish(report *r, int wait_status, uint64_t *errors, diag *d)
{
    collect(r, true);
    run_outcome outcome = outcome_of(r, wait_status);
    if (outcome.signal)
        report_note(r, "the program was ended by signal %d (%s)", outcome.signal,
                    strsignal(outcome.signal));
    if (!outcome.processes)
        report_note(r, "no process initialised CUDA, so nothing was checked");
    show_entries(r, true);
    strbuf text = {0};
    if (!r->setup.settings->profile)
        text_summary(&text, &r->ledger, &outcome);
    emit(r, &text);
    *errors = r->ledger.errors;
    status st = r->json ? finish_json(r, &outcome, d) : ST_OK;
    uint64_t lost = r->inbox.shared->lost_events;
    if (lost)
        return DIAG(d, ST_SYSTEM, "%" PRIu64 " findings or notes could not be written to %s", lost,
                    r->setup.folder);
    return st;
}

const run_counters *report_counters(const report *r)
{
    return &r->inbox.shared->block.counters;
}

void report_close(report *r)
{
    if (r->json && r->json != stdout)
        fclose(r->json);
    inbox_close(&r->inbox);
    symbols_close(&r->ledger.names);
    arena_destroy(r->ledger.names.mem);
    free(r);
}
