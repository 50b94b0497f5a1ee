/* Replays witnesses under the run-time checker. */
#include "check/verdict/explanation.h"

#include "base/file.h"
#include "check/state/progress.h"

#include <errno.h>
#include <jansson.h>
#include <unistd.h>

static const char run_seconds_max[] = "120";

/* A program built without line information can only be matched by its kernel or its call. */
static bool is_same_fault(const json_t *record, const diagnosis *e)
{
    const char *type = "", *kind = "", *file = NULL, *kernel = "", *call = "";
    int line = 0;
    if (json_unpack((json_t *)record, "{sss?ss?ss?is?ss?s}", "type", &type, "kind", &kind, "file",
                    &file, "line", &line, "symbol", &kernel, "call", &call) != 0 ||
        !text_is(type, "finding"))
        return false;
    /* An allocation of no bytes is a null pointer. */
    if (!text_is(kind, finding_kind_name(e->finding.kind)) &&
        (e->witness->limit || !text_is(kind, "wild-access")))
        return false;
    if (file && line && e->user_frame->file)
        return (uint32_t)line == e->user_frame->line &&
               text_is(basename(file), basename(e->user_frame->file));
    return e->symbol ? text_is(kernel, e->symbol) : text_is(call, e->call);
}

static bool report_has(const char *report, const diagnosis *e)
{
    bool found = false;
    for (size_t length; *report; report += length + (report[length] == '\n')) {
        length = strcspn(report, "\n");
        json_t *record = json_loadb(report, length, 0, NULL);
        found |= record && is_same_fault(record, e);
        json_decref(record);
    }
    return found;
}

static status run_checked(toolchain *tools, const char *executable, const witness *w,
                          const char **report, diag *d)
{
    const char *json = toolchain_temporary(tools, ".jsonl");
    const char *start[] = {"timeout",
                           "-k",
                           "5",
                           run_seconds_max,
                           arena_printf(tools->mem, "%s/../../bin/warpsan", tools->own_folder),
                           "--json",
                           json,
                           executable};
    words command = {0};
    words_append(tools->mem, &command, (words){start, COUNT_OF(start)});
    words_append(tools->mem, &command, (words){w->arguments.at, w->arguments.count});
    process run;
    status st = process_start(command, NULL, toolchain_temporary(tools, ".log"), &run, d);
    if (st != ST_OK)
        return st;
    process_wait(run);
    str text;
    diag ignored;
    *report = file_read(tools->mem, json, &text, &ignored) == ST_OK ? text.at : "";
    return ST_OK;
}

static str joined_arguments(arena *mem, const witness *w)
{
    const char *text = "";
    VEC_EACH (argument, w->arguments)
        text = arena_printf(mem, "%s\n%s", text, *argument);
    return str_of(text);
}

status confirm_witnesses(toolchain *tools, ledger *l, const char *executable, diag *d)
{
    if (!strchr(executable, '/'))
        executable = arena_printf(tools->mem, "./%s", executable);
    if (access(executable, X_OK) != 0)
        return DIAG(d, ST_NOT_FOUND, "cannot run %s: %s", executable, strerror(errno));
    strmap reports = {0};
    for (size_t i = 0; i < l->entries.count; i++) {
        const ledger_entry *e = l->entries.at[i];
        witness *w = e->diagnosis.witness;
        if (!w->is_command_line || !e->error_number)
            continue;
        progress_report("confirming finding", i + 1, l->entries.count);
        str key = joined_arguments(tools->mem, w);
        const char *report = strmap_get(&reports, key);
        status st = report ? ST_OK : run_checked(tools, executable, w, &report, d);
        if (st != ST_OK)
            return st;
        strmap_put(tools->mem, &reports, key, (void *)report);
        w->confirmed = report_has(report, &e->diagnosis) ? CONFIRM_YES : CONFIRM_NO;
    }
    return ST_OK;
}
