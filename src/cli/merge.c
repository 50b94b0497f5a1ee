/* `warpsan merge [options] LOGS`: makes one report of the JSON reports of several runs. */
#include "base/file.h"
#include "cli/cli.h"
#include "cli/reporting.h"
#include "report/gather/json_read.h"

static status read_log(const char *name, destinations *files, ledger *l, run_outcome *total,
                       diag *d)
{
    const char *path = text_is(name, "-") ? "/dev/stdin" : name;
    destinations_spare(files, path);
    arena *mem = arena_create();
    str text;
    status st = file_read_text(mem, path, &text, d);
    if (st == ST_OK)
        st = jsonl_read(name, text, l, total, d);
    arena_destroy(mem);
    return st;
}

static status read_inputs(const options *opts, const char *const *names, destinations *files,
                          ledger *l, run_outcome *total, diag *d)
{
    status st = reporting_read_rules(l->names.mem, opts, &l->rules, d);
    VEC_EACH (note, l->rules.notes)
        ledger_add_note(l, *note);
    for (; st == ST_OK && *names; names++)
        st = read_log(*names, files, l, total, d);
    return st;
}

static status write_report(outputs *out, const ledger *l, run_outcome total, diag *d)
{
    outputs_show_banner(out);
    VEC_EACH (entry, l->entries)
        outputs_show(out, *entry);
    outputs_show_summary(out, l, &total);
    return outputs_finish(out, l, total, d);
}

/* `names` ends in NULL. */
static int merge_logs(const options *opts, const char *const *names)
{
    ledger l = {.names.mem = arena_create()};
    destinations files = {.mem = l.names.mem, .is_merge = !opts->saved_report};
    run_outcome total = {0};
    report_verdict verdict = {0};
    outputs out;
    diag d;
    status st = read_inputs(opts, names, &files, &l, &total, &d);
    if (st == ST_OK)
        st = reporting_open(opts, &files, &out, &d);
    if (st == ST_OK) {
        verdict = ledger_verdict(&l, total);
        st = write_report(&out, &l, total, &d);
    }
    destinations_close(&files);
    ledger_close(&l);
    if (st == ST_OK && total.failed_runs)
        st = DIAG(&d, ST_BAD_INPUT, "%" PRIu64 " of %" PRIu64 " runs failed or did not finish",
                  total.failed_runs, total.runs);
    return reporting_exit_status(opts, &verdict, st, &d);
}

int merge_saved_report(const options *opts)
{
    return merge_logs(opts, (const char *[]){opts->saved_report, NULL});
}

static const char usage[] =
    "Usage: warpsan merge [options] LOGS\n\n"
    "Makes one report of the --json files of several runs, with each site once.\n"
    "Options may also follow the files; see warpsan --help for the others about text.\n\n"
    "Options:";

int merge_main(__attribute__((unused)) int argc, char **argv)
{
    options opts = {0};
    diag d;
    if (options_parse(COMMAND_MERGE, argv + 1, &opts, &d) != ST_OK)
        return cli_fail(&d);
    if (opts.help)
        return cli_print_help(COMMAND_MERGE, usage);
    if (!*opts.operands)
        return cli_fail(&(diag){"name the --json files to merge; see warpsan merge --help"});
    return merge_logs(&opts, (const char *const *)opts.operands);
}
