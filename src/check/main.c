/* `warpsan check`: compile, explore, decide, report. */
#include "base/file.h"
#include "check/run/machine.h"
#include "check/state/progress.h"
#include "check/verdict/explanation.h"
#include "options/options.h"
#include "report/diagnose/escape.h"

#include <errno.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

/* Terms and histories of memory are walked recursively, and can be deep. */
static const size_t stack_bytes = (size_t)1 << 30;

static const char usage[] =
    "usage: warpsan check [options] FILES [-- FLAGS]\n"
    "\n"
    "Looks for CUDA memory errors under any input, without running the program.\n"
    "FILES are the sources of one program, a compile_commands.json, or a folder that holds one.\n"
    "Sources named beside a compile_commands.json select its entries. FLAGS are nvcc's.\n"
    "\n";

static const char statuses[] =
    "\n"
    "Exit status: 66 if an error was found; 2 for a usage or input error, or if no access\n"
    "was decided; else 0.\n";

typedef struct {
    arena *mem;
    options opts;
    words files, flags;
    destinations reports;
    outputs out;
    int exit_status;
} request;

static words words_of(char **argv)
{
    words all = {(const char **)argv};
    while (argv[all.count])
        all.count++;
    return all;
}

/* Takes the file's flags from the databases if it is there. */
static status add_named_source(const request *r, const char *file, sources listed, sources *out,
                               diag *d)
{
    VEC_EACH (each, listed) {
        if (file_is_same(each->path, file)) {
            VEC_PUSH(r->mem, *out, *each);
            return ST_OK;
        }
    }
    source_file s = {file};
    status st = nvcc_args_parse(r->mem, r->flags, NULL, &s.args, d);
    s.language = source_language_of(file, &s.args);
    if (st == ST_OK && s.language == LANGUAGE_NONE)
        return DIAG(d, ST_BAD_INPUT, "%s: not a CUDA, C++ or C source file", file);
    if (st == ST_OK && s.args.unknown.count && !out->count)
        VEC_EACH (flag, s.args.unknown)
            escape_print_line(stderr, "warpsan check: ignoring the flag '%s'", *flag);
    VEC_PUSH(r->mem, *out, s);
    return st;
}

static status gather_sources(const request *r, sources *out, diag *d)
{
    sources listed = {0};
    words named = {0};
    status st = ST_OK;
    for (size_t i = 0; i < r->files.count && st == ST_OK; i++) {
        const char *file = r->files.at[i], *suffix = strrchr(file, '.');
        struct stat info;
        if (stat(file, &info) != 0)
            st = DIAG(d, ST_NOT_FOUND, "%s: %s", file, strerror(errno));
        else if (S_ISDIR(info.st_mode))
            st = sources_from_database(r->mem,
                                       arena_printf(r->mem, "%s/compile_commands.json", file),
                                       r->flags, &listed, d);
        else if (suffix && !strcasecmp(suffix, ".json"))
            st = sources_from_database(r->mem, file, r->flags, &listed, d);
        else
            VEC_PUSH(r->mem, named, file);
    }
    for (size_t i = 0; i < named.count && st == ST_OK; i++)
        st = add_named_source(r, named.at[i], listed, out, d);
    if (!named.count)
        *out = listed;
    return st == ST_OK && !out->count
               ? DIAG(d, ST_BAD_INPUT, "the compilation database lists no source file")
               : st;
}

static status open_reports(request *r, sources files, diag *d)
{
    r->reports.mem = r->mem;
    VEC_EACH (name, r->files)
        destinations_spare(&r->reports, *name);
    VEC_EACH (flag, r->flags)
        destinations_spare(&r->reports, *flag);
    VEC_EACH (source, files)
        destinations_spare(&r->reports, source->path);
    r->out.setup = r->opts.outputs;
    status st = ST_OK;
    for (output_kind kind = 0; kind < OUTPUT_COUNT && st == ST_OK; kind++)
        st = outputs_open(&r->out, kind, &r->reports, d);
    VEC_EACH (note, r->reports.notes)
        escape_print_line(stderr, "warpsan check: %s", *note);
    return st;
}

static status report_results(request *r, const ledger *l, const access_tally *a, diag *d)
{
    VEC_EACH (e, l->entries)
        if ((*e)->error_number)
            outputs_show(&r->out, *e);
    VEC_EACH (e, l->entries)
        if (!(*e)->error_number && !(*e)->is_suppressed)
            outputs_show(&r->out, *e);
    run_outcome totals = {.accesses = a};
    outputs_show_summary(&r->out, l, &totals);
    r->exit_status = l->errors ? EXIT_FOUND : EXIT_SUCCESS;
    if (outputs_finish(&r->out, l, totals, d) != ST_OK)
        return ST_SYSTEM;
    if (!a->safe && !a->faulty && !a->lacking_check)
        return DIAG(d, ST_UNSUPPORTED, "no access was decided");
    if (r->opts.is_strict && a->unknown && !l->errors)
        return DIAG(d, ST_UNSUPPORTED, "--strict: %zu unknown access%s", a->unknown,
                    a->unknown == 1 ? "" : "es");
    return ST_OK;
}

static status analyse(request *r, toolchain *tools, sources files, verdicts *out, diag *d)
{
    program *p = ARENA_NEW(r->mem, program);
    words patterns = {r->opts.check.entries.at, r->opts.check.entries.count};
    entry_points entries;
    status st = program_load(tools, files, p, d);
    if (st == ST_OK)
        st = entries_find(p, patterns, &entries, d);
    decide_options deciding = {.effort = r->opts.check.effort,
                               .overflow_is_error = r->opts.check.overflow_is_error};
    if (st == ST_OK)
        explore(p, entries, decide_trace, decider_create(r->mem, deciding, out));
    return st;
}

static status check_sources(request *r, sources files, diag *d)
{
    toolchain tools;
    verdicts all = {0};
    status st = toolchain_open(r->mem, NULL, &tools, d);
    if (st == ST_OK)
        st = analyse(r, &tools, files, &all, d);
    ledger findings = {.names.mem = r->mem};
    access_tally accesses = explain_verdicts(all, &findings);
    if (st == ST_OK && r->opts.check.confirm)
        st = confirm_witnesses(&tools, &findings, r->opts.check.confirm, d);
    toolchain_close(&tools);
    return st == ST_OK ? report_results(r, &findings, &accesses, d) : st;
}

static status check(request *r, diag *d)
{
    sources files = {0};
    status st = gather_sources(r, &files, d);
    if (st == ST_OK)
        st = open_reports(r, files, d);
    if (st == ST_OK)
        st = check_sources(r, files, d);
    destinations_close(&r->reports);
    return st;
}

static void *check_and_complain(void *context)
{
    request *r = context;
    diag d;
    if (check(r, &d) != ST_OK) {
        escape_print_line(stderr, "warpsan check: %s", d.message);
        r->exit_status = r->exit_status ? r->exit_status : EXIT_TROUBLE;
    }
    return NULL;
}

int main(int argc, char **argv)
{
    file_reserve_standard_streams();
    request r = {arena_create(), .opts = {.outputs.text = stderr, .check.effort = 1}};
    diag d;
    status st = options_parse(COMMAND_CHECK, argv + (argc > 0), &r.opts, &d);
    if (st == ST_OK && !*r.opts.operands && !r.opts.help)
        st = DIAG(&d, ST_BAD_INPUT, "no files to check; see 'warpsan check --help'");
    if (st != ST_OK) {
        escape_print_line(stderr, "warpsan check: %s", d.message);
        return EXIT_TROUBLE;
    }
    if (r.opts.help) {
        fputs(usage, stdout);
        options_print_help(COMMAND_CHECK, stdout);
        return fputs(statuses, stdout) < 0;
    }
    r.files = words_of(r.opts.operands);
    r.flags = words_of(r.opts.check.compiler_flags);
    if (!r.opts.check.no_progress)
        progress_enable();
    pthread_attr_t attributes;
    pthread_t worker;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_bytes);
    if (pthread_create(&worker, &attributes, check_and_complain, &r) == 0)
        pthread_join(worker, NULL);
    else
        check_and_complain(&r);
    return r.exit_status;
}
