/* Decides when each entry is printed, and where. */
#include "report/report.h"

#include "channel/rank.h"
#include "report/gather/inbox.h"
#include "report/scopes.h"
#include "report/suppress/foresight.h"

#include <sys/wait.h>

/* A finding is shown once it has not recurred for a while, or has waited long enough. */
enum { QUIET_MS = 500, HOLD_LIMIT_MS = 2000 };
enum { EVENTS_AT_A_TIME = 100000 };

struct report {
    report_setup setup;
    inbox inbox;
    ledger ledger;
    size_t shown; /* entries */
    uint64_t now_ms;
    scoped_errors scoped;
};

status report_open(const report_setup *setup, report **out, diag *d)
{
    inbox in;
    run_settings settings = *setup->settings;
    settings.has_suppressions = setup->rules.rules.count || setup->rules.xml_rules.count;
    status st = inbox_open(setup->folder, &settings, &in, d);
    if (st != ST_OK)
        return st;
    report *r = heap_alloc(sizeof *r);
    *r = (report){*setup, in, {.names.mem = arena_create(), .rules = setup->rules}};
    VEC_EACH (note, setup->rules.notes)
        ledger_add_note(&r->ledger, *note);
    *out = r;
    return ST_OK;
}

static void take_event(report *r, const event *e)
{
    const ledger_entry *site = ledger_add(&r->ledger, e, r->now_ms);
    if (site)
        scopes_add(&r->scoped, &r->ledger, e, site);
    else if (e->type == EVENT_QUERY)
        scopes_answer(&r->scoped, r->setup.folder, e);
    else if (e->type == EVENT_CANDIDATES)
        foresight_answer(&r->ledger.rules, r->setup.folder, &e->candidates);
}

/* A program that sends without a pause must not keep us from printing, or from its signals. */
static void collect(report *r, bool is_last)
{
    bool more = true;
    for (unsigned taken = 0; more && (is_last || taken < EVENTS_AT_A_TIME); taken++) {
        arena *scratch = arena_create();
        event e;
        more = inbox_next(&r->inbox, scratch, is_last, &e);
        if (more)
            take_event(r, &e);
        arena_destroy(scratch);
    }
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
        outputs_show(r->setup.outputs, entry);
    }
}

void report_poll(report *r, uint64_t now_ms)
{
    r->now_ms = now_ms;
    collect(r, false);
    show_entries(r, false);
}

void report_flush(report *r)
{
    collect(r, false);
    show_entries(r, true);
}

void report_note(report *r, const char *format, ...)
{
    strbuf text = {0};
    STRBUF_FORMAT(&text, format);
    collect(r, false);
    ledger_add_note(&r->ledger, text.at);
    strbuf_free(&text);
    show_entries(r, false);
}

/* A proved launch leaves nothing to read, so without others only leaks can be lost. */
static uint64_t processes_cut_short(const report *r)
{
    const run_counters *counters = report_counters(r);
    bool may_have_news = counters->checked || counters->guarded || counters->library ||
                         r->setup.settings->leak_check;
    return may_have_news && !r->setup.settings->profile ? counters->unfinished_processes : 0;
}

static run_outcome outcome_of(const report *r, run_ending ending)
{
    int wait_status = ending.wait_status;
    const run_settings *settings = r->setup.settings;
    const run_counters *counters = report_counters(r);
    return (run_outcome){
        .scheme = settings->scheme == SCHEME_DEFAULT ? NULL : scheme_id_name(settings->scheme),
        .scheme_options = *settings->scheme_options ? settings->scheme_options : NULL,
        .tools = settings->tools,
        .program = r->setup.program,
        .device = r->setup.device,
        .exit_status = WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 0,
        .signal = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0,
        .proved = counters->proved,
        .checked = counters->checked,
        .guarded = counters->guarded,
        .library = counters->library,
        .partial = counters->partial,
        .skipped = counters->skipped,
        .processes = counters->processes,
        .leaks_were_checked = settings->leak_check,
        .unchecked_processes = ending.escapees + counters->excluded_processes +
                               MAX(processes_cut_short(r), (uint64_t)ending.has_stragglers),
        .failed_runs = ending.has_failed || r->inbox.shared->lost_events,
    };
}

/* A second line is indented, where scripts find it and CTest does not count it. */
static void note_outcome(report *r, const run_outcome *outcome)
{
    const ledger *l = &r->ledger;
    const char *failed =
        r->setup.checks_exit_status ? "\nTarget application returned an error" : "";
    if (outcome->signal)
        report_note(r, "the program was ended by signal %d (%s)%s", outcome->signal,
                    strsignal(outcome->signal), failed);
    else if (outcome->exit_status && *failed)
        report_note(r, "the program ended with status %d%s", outcome->exit_status, failed);
    if (!outcome->processes)
        report_note(
            r, "no process initialised CUDA, so nothing was checked%s",
            r->setup.requires_cuda
                ? "\nError: Target application terminated before first instrumented API call"
                : "");
    if (l->ranks.count < l->rank_count && !job_place_from_environment().is_known)
        report_note(
            r,
            "%zu of the job's %u ranks initialised CUDA under this warpsan\n"
            "a rank on another machine needs a warpsan there, as in: mpirun warpsan PROGRAM",
            l->ranks.count, l->rank_count);
}

static void note_losses(report *r, run_ending ending)
{
    uint64_t killed = processes_cut_short(r);
    if (ending.has_stragglers)
        report_note(r, "processes that the program started are still running; what they do from "
                       "now on is not reported");
    else if (killed)
        report_note(r,
                    "%" PRIu64
                    " process%s that used CUDA ended abruptly, so leaks and the findings "
                    "of the last kernels may be missing",
                    killed, killed == 1 ? "" : "es");
}

status report_finish(report *r, run_ending ending, report_verdict *verdict, diag *d)
{
    collect(r, true);
    run_outcome outcome = outcome_of(r, ending);
    outcome.failed_runs |= r->setup.requires_cuda && run_passed_without_cuda(&outcome);
    note_losses(r, ending);
    note_outcome(r, &outcome);
    show_entries(r, true);
    if (!r->setup.settings->profile)
        outputs_show_summary(r->setup.outputs, &r->ledger, &outcome);
    *verdict = ledger_verdict(&r->ledger, outcome);
    status st = outputs_finish(r->setup.outputs, &r->ledger, outcome, d);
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
    inbox_close(&r->inbox);
    ledger_close(&r->ledger);
    free(r);
}
