/* `warpsan merge [options] LOGS`: makes one report of the JSON reports of several runs. */
#include "base/file.h"
#include "cli/cli.h"
#include "cli/reporting.h"
#include "report/json_read.h"

static status read_log(const char *path, ledger *l, run_outcome *total, diag *d)
{
    arena *mem = arena_create();
    str text;
    status st = file_read_text(mem, text_is(path, "-") ? "/dev/stdin" : path, &text, d);
    if (st == ST_OK)
        st = jsonl_read(path, text, l, total, d);
    arena_destroy(mem);
    return st;
}

static status write_report(const output_setup *setup, ledger *l, const run_outcome *total, diag *d)
{
    outputs out;
    status st = outputs_open(setup, l, &out, d);
    if (st == ST_OK) {
        VEC_EACH (entry, l->entries)
            outputs_show(&out, *entry);
        outputs_show_summary(&out, l, total);
        st = outputs_finish(&out, l, total, d);
    }
    outputs_close(&out);
    return st;
}

int merge_logs(const options *opts, const char *const *paths)
{
    ledger l = {.names.mem = arena_create()};
    run_outcome total = {0};
    output_setup setup;
    diag d;
    status st = reporting_prepare(l.names.mem, opts, &setup, &l.rules, &d);
    for (; st == ST_OK && *paths; paths++)
        st = read_log(*paths, &l, &total, &d);
    if (st == ST_OK)
        st = write_report(&setup, &l, &total, &d);
    bool has_errors = l.errors;
    ledger_close(&l);
    if (st != ST_OK)
        return cli_fail(&d);
    if (has_errors)
        return reporting_error_status(opts);
    return total.unfinished_runs ? EXIT_TROUBLE : 0;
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
         "  --gen-suppressions FILE\n      add to the file a rule for each error");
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
