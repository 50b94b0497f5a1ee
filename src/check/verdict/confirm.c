/* Replays witnesses under the run-time checker. */
#include "check/verdict/explanation.h"

#include "base/file.h"
#include "check/state/progress.h"

#include <errno.h>
#include <jansson.h>
#include <unistd.h>

static const char run_seconds_max[] = "120";

static const char *base_name(const char *name)
{
    const char *slash = strrchr(name, '/');
    return slash ? slash + 1 : name;
}

/* A program built without line information can only be matched by its kernel or its call. */
static bool is_same_fault(const json_t *record, const entry *e)
{
    const char *type = "", *kind = "", *file = NULL, *kernel = "", *call = "";
    int line = 0;
    if (json_unpack((json_t *)record, "{sss?ss?ss?is?ss?s}", "type", &type, "kind", &kind, "file",
                    &file, "line", &line, "symbol", &kernel, "call", &call) != 0 ||
        !text_is(type, "finding"))
        return false;
    /* An allocation of no bytes is a null pointer. */
    if (!text_is(kind, e->kind) && (e->fault->limit || !text_is(kind, "wild-access")))
        return false;
    if (file && line && e->stack.at->file)
        return (uint32_t)line == e->stack.at->line &&
               text_is(base_name(file), base_name(e->stack.at->file));
    return e->symbol ? text_is(kernel, e->symbol) : text_is(call, e->fault->access->call);
}

static bool report_has(const char *report, const entry *e)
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

static status run_checked(toolchain *tools, const char *executable, words arguments,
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
    words_append(tools->mem, &command, arguments);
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

static str joined(arena *mem, words arguments)
{
    const char *text = "";
    VEC_EACH (argument, arguments)
        text = arena_printf(mem, "%s\n%s", text, *argument);
    return str_of(text);
}

status account_confirm(toolchain *tools, account *a, const char *executable, diag *d)
{
    if (!strchr(executable, '/'))
        executable = arena_printf(tools->mem, "./%s", executable);
    if (access(executable, X_OK) != 0)
        return DIAG(d, ST_NOT_FOUND, "cannot run %s: %s", executable, strerror(errno));
    strmap reports = {0};
    VEC_EACH (e, a->entries) {
        fault *f = e->fault;
        if (!f->is_command_line || f->is_note || e->is_silenced)
            continue;
        progress_report("confirming finding", (size_t)(e - a->entries.at) + 1, a->entries.count);
        str key = joined(tools->mem, f->arguments);
        const char *report = strmap_get(&reports, key);
        status st = report ? ST_OK : run_checked(tools, executable, f->arguments, &report, d);
        if (st != ST_OK)
            return st;
        strmap_put(tools->mem, &reports, key, (void *)report);
        f->confirmed = report_has(report, e) ? CONFIRM_YES : CONFIRM_NO;
    }
    return ST_OK;
}
