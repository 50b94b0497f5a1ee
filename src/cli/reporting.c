/* What the options say about a report, for a run and for a merge alike. */
#include "cli/reporting.h"

#include "cli/cli.h"

#include <unistd.h>

enum { SANITIZER_EXIT_NO_CUDA = 255 };

/* "%p" | "%q{" variable "}" | "%%"; any other "%" stands for itself. Without its variable, every
 * rank of a job would write the same file. */
static status expand_name(arena *mem, const char *name, const char **expanded, diag *d)
{
    strbuf out = {0};
    const char *unset = NULL;
    for (const char *c = name; *c; c++) {
        const char *close = text_starts_with(c, "%q{") ? strchr(c, '}') : NULL;
        if (close) {
            const char *variable = arena_strndup(mem, c + 3, close - c - 3);
            const char *value = getenv(variable);
            unset = value ? unset : variable;
            strbuf_puts(&out, value ? value : "");
            c = close;
        } else if (text_starts_with(c, "%p")) {
            strbuf_printf(&out, "%d", getpid());
            c++;
        } else {
            strbuf_add(&out, (str){c, 1});
            c += text_starts_with(c, "%%");
        }
    }
    *expanded = arena_strndup(mem, out.at, out.length);
    strbuf_free(&out);
    if (!**expanded)
        return DIAG(d, ST_BAD_INPUT, "%s expands to an empty name", name);
    if (unset)
        return DIAG(d, ST_BAD_INPUT, "%s names the variable %s, which is not set", name, unset);
    return ST_OK;
}

status reporting_open(const options *opts, destinations *files, outputs *out, diag *d)
{
    *out = (outputs){.setup = opts->outputs};
    const char **paths = out->setup.paths;
    if (!out->setup.text)
        out->setup.text = stderr;
    files->prefix = out->setup.style.prefix;
    status st = ST_OK;
    for (output_kind kind = 0; st == ST_OK && kind < OUTPUT_COUNT; kind++)
        if (paths[kind])
            st = expand_name(files->mem, paths[kind], &paths[kind], d);
    /* Rules may be added to a file that is also read. */
    if (st == ST_OK)
        st = outputs_open(out, OUTPUT_SUPPRESSIONS, files, d);
    for (size_t i = 0; i < opts->suppression_file_count; i++)
        destinations_spare(files, opts->suppression_files[i]);
    for (output_kind kind = 0; st == ST_OK && kind < OUTPUT_COUNT; kind++)
        if (kind != OUTPUT_SUPPRESSIONS)
            st = outputs_open(out, kind, files, d);
    cli_print_notes(files);
    return st;
}

status reporting_read_rules(arena *mem, const options *opts, suppressions *rules, diag *d)
{
    status st = ST_OK;
    for (size_t i = 0; st == ST_OK && i < opts->suppression_file_count; i++)
        st = suppressions_read(mem, opts->suppression_files[i], rules, d);
    return st;
}

/* Whether --strict has anything to object to; `d` then says what. */
static bool has_gaps(const report_verdict *v, diag *d)
{
    const struct {
        uint64_t count;
        const char *one, *several;
    } gaps[] = {
        {v->outcome.guarded, "guarded launch", "guarded launches"},
        {v->outcome.partial, "partly checked launch", "partly checked launches"},
        {v->doubts, "doubtful access", "doubtful accesses"},
        {v->outcome.unchecked_processes, "unchecked process", "unchecked processes"},
    };
    bool has_any = false;
    diag_set(d, "--strict:");
    for (size_t i = 0; i < COUNT_OF(gaps); i++) {
        if (!gaps[i].count)
            continue;
        diag_set(d, "%s%s %" PRIu64 " %s", d->message, has_any ? "," : "", gaps[i].count,
                 gaps[i].count == 1 ? gaps[i].one : gaps[i].several);
        has_any = true;
    }
    return has_any;
}

int reporting_exit_status(const options *opts, const report_verdict *verdict, status st,
                          const diag *d)
{
    if (st != ST_OK)
        cli_fail(d);
    const run_outcome *outcome = &verdict->outcome;
    int error_status = opts->has_error_status ? opts->error_status : EXIT_FOUND;
    if (verdict->errors && error_status)
        return error_status;
    if (st != ST_OK)
        return EXIT_TROUBLE;
    if (opts->requires_cuda && run_passed_without_cuda(outcome))
        return opts->is_sanitizer ? SANITIZER_EXIT_NO_CUDA : EXIT_TROUBLE;
    if (outcome->failed_runs)
        return EXIT_TROUBLE;
    diag why;
    return opts->is_strict && has_gaps(verdict, &why) ? cli_fail(&why) : 0;
}
