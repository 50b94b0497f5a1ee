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

static void print_help(void)
{
    puts("Usage: warpsan merge [options] LOGS\n\n"
         "Makes one report of the --json files of several runs, with each site once.\n"
         "Options may also follow the files; see warpsan --help for the others about text.\n\n"
         "Options:\n"
         "  --json FILE\n      also write the report as JSON Lines; - is standard output\n"
         "  --sarif FILE\n      also write it as SARIF\n"
         "  --html FILE\n      also write it as one HTML page\n"
         "  --suppressions FILE\n      leave out what its rules match\n"
         "  --gen-suppressions FILE\n      add to the file a rule for each error\n"
         "  --strict\n      fail if a launch, an access or a process could not be checked in full");
}

/* Moves the names of the logs to the front of the arguments. */
static status parse_arguments(char **argv, options *opts, diag *d)
{
    char **logs = opts->command = argv;
    for (bool takes_options = true; *argv;) {
        if (takes_options && text_is(*argv, "--")) {
            takes_options = false;
            argv++;
        } else if (!takes_options || **argv != '-' || text_is(*argv, "-")) {
            *logs++ = *argv++;
        } else if (options_parse_one(&argv, opts, d) != ST_OK) {
            return ST_BAD_INPUT;
        }
    }
    *logs = NULL;
    if (!*opts->command && !opts->help)
        return DIAG(d, ST_BAD_INPUT, "name the --json files to merge; see warpsan merge --help");
    return options_check(opts, d);
}

int merge_main(__attribute__((unused)) int argc, char **argv)
{
    options opts = {0};
    diag d;
    if (parse_arguments(argv + 1, &opts, &d) != ST_OK)
        return cli_fail(&d);
    if (!opts.help)
        return merge_logs(&opts, (const char *const *)opts.command);
    print_help();
    return 0;
}
