/* `warpsan check`: compile, explore, decide, report. */
#include "base/file.h"
#include "check/run/machine.h"
#include "check/state/progress.h"
#include "check/verdict/explanation.h"
#include "report/diagnose/escape.h"
#include "report/write/destinations.h"

#include <errno.h>
#include <getopt.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

enum { EXIT_TROUBLE = 2, EXIT_FOUND = 66, EFFORT_MAX = 100 };

/* Terms and histories of memory are walked recursively, and can be deep. */
static const size_t stack_bytes = (size_t)1 << 30;

static const char usage[] =
    "usage: warpsan check [options] FILES [-- FLAGS]\n"
    "\n"
    "Looks for CUDA memory errors under any input, without running the program.\n"
    "FILES are the sources of one program, a compile_commands.json, or a folder that holds one.\n"
    "Sources named beside a compile_commands.json select its entries. FLAGS are nvcc's.\n"
    "\n"
    "  --entry FUNCTION       start at this host function instead of main; may be repeated\n"
    "  --confirm PROGRAM      run each witness that is a command line under warpsan\n"
    "  --overflow note|error  how to treat a fault that needs an extreme value of an input\n"
    "                         with no tested limit (default: note)\n"
    "  --effort N             multiply the solver's limits by N (default: 1)\n"
    "  --list-unknown         list every access that could not be decided\n"
    "  --strict               fail if any access could not be decided\n"
    "  --json FILE            write JSON Lines too\n"
    "  --sarif FILE           write SARIF 2.1.0 too\n"
    "  --no-progress          print no progress on long runs\n"
    "  --help                 print this text\n"
    "\n"
    "Exit status: 66 if an error was found; 2 for a usage or input error, or if no access\n"
    "was decided; else 0.\n";

typedef struct {
    arena *mem;
    words files, flags, entries;
    const char *confirm, *json, *sarif;
    decide_options deciding;
    bool list_unknown, is_strict, no_progress, help;
    destinations reports;
    output_file *json_file, *sarif_file; /* or NULL */
    int exit_status;
} request;

static status apply_option(request *r, int option, diag *d)
{
    char *end = NULL;
    switch (option) {
    case 'e':
        VEC_PUSH(r->mem, r->entries, optarg);
        break;
    case 'o':
        r->deciding.overflow_is_error = text_is(optarg, "error");
        if (!r->deciding.overflow_is_error && !text_is(optarg, "note"))
            return DIAG(d, ST_BAD_INPUT, "--overflow takes 'note' or 'error', not '%s'", optarg);
        break;
    case 'f': {
        long effort = strtol(optarg, &end, 10);
        if (*end || effort < 1 || effort > EFFORT_MAX)
            return DIAG(d, ST_BAD_INPUT, "--effort takes a number from 1 to %d", EFFORT_MAX);
        r->deciding.effort = (unsigned)effort;
        break;
    }
    default:
        r->confirm = option == 'c' ? optarg : r->confirm;
        r->json = option == 'j' ? optarg : r->json;
        r->sarif = option == 's' ? optarg : r->sarif;
        r->list_unknown |= option == 'u';
        r->is_strict |= option == 't';
        r->no_progress |= option == 'q';
        r->help |= option == 'h';
    }
    return ST_OK;
}

static status parse_command(int argc, char **argv, request *r, diag *d)
{
    static const struct option options[] = {
        {"entry", required_argument, NULL, 'e'},
        {"confirm", required_argument, NULL, 'c'},
        {"overflow", required_argument, NULL, 'o'},
        {"effort", required_argument, NULL, 'f'},
        {"json", required_argument, NULL, 'j'},
        {"sarif", required_argument, NULL, 's'},
        {"list-unknown", no_argument, NULL, 'u'},
        {"no-progress", no_argument, NULL, 'q'},
        {"strict", no_argument, NULL, 't'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    status st = ST_OK;
    for (int option, at = 1;
         st == ST_OK && (option = getopt_long(argc, argv, "-:h", options, NULL)) != -1;
         at = optind) {
        if (option == 1)
            VEC_PUSH(r->mem, r->files, optarg);
        else if (option == ':')
            st = DIAG(d, ST_BAD_INPUT, "option '%s' needs a value", argv[at]);
        else if (option == '?')
            st = DIAG(d, ST_BAD_INPUT, "unknown option '%s'; the compiler's flags go after '--'",
                      argv[at]);
        else
            st = apply_option(r, option, d);
    }
    for (int i = optind; i < argc; i++)
        VEC_PUSH(r->mem, r->flags, argv[i]);
    if (st == ST_OK && !r->files.count && !r->help)
        return DIAG(d, ST_BAD_INPUT, "no files to check; see 'warpsan check --help'");
    return st;
}

static bool is_same_file(const char *a, const char *b)
{
    struct stat left, right;
    return stat(a, &left) == 0 && stat(b, &right) == 0 && left.st_dev == right.st_dev &&
           left.st_ino == right.st_ino;
}

/* Takes the file's flags from the databases if it is there. */
static status add_named_source(const request *r, const char *file, sources listed, sources *out,
                               diag *d)
{
    VEC_EACH (each, listed) {
        if (is_same_file(each->path, file)) {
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
    status st = ST_OK;
    if (r->json)
        st = destinations_open(&r->reports, r->json, WRITES_LOG, &r->json_file, d);
    if (st == ST_OK && r->sarif)
        st = destinations_open(&r->reports, r->sarif, WRITES_REPORT, &r->sarif_file, d);
    VEC_EACH (note, r->reports.notes)
        escape_print_line(stderr, "warpsan check: %s", *note);
    return st;
}

static status write_report(output_file *file, void (*write)(FILE *, const account *),
                           const account *a, diag *d)
{
    if (!file)
        return ST_OK;
    printout whole;
    printout_start(&whole);
    write(whole.out, a);
    return printout_write(&whole, file, d);
}

static status check_completeness(const request *r, const account *a, diag *d)
{
    if (!a->safe && !a->faulty)
        return DIAG(d, ST_UNSUPPORTED, "no access was decided");
    if (r->is_strict && a->unknown && !a->errors)
        return DIAG(d, ST_UNSUPPORTED, "--strict: %zu unknown access%s", a->unknown,
                    a->unknown == 1 ? "" : "es");
    return ST_OK;
}

/* One file that fails does not cost the other. */
static status report_results(request *r, const account *a, diag *d)
{
    account_write_text(stderr, a, r->list_unknown);
    r->exit_status = a->errors ? EXIT_FOUND : EXIT_SUCCESS;
    bool has_json = write_report(r->json_file, account_write_json, a, d) == ST_OK;
    bool has_sarif = write_report(r->sarif_file, account_write_sarif, a, d) == ST_OK;
    return has_json && has_sarif ? check_completeness(r, a, d) : ST_SYSTEM;
}

static status analyse(request *r, toolchain *tools, sources files, account *out, diag *d)
{
    program *p = ARENA_NEW(r->mem, program);
    if (!r->entries.count)
        VEC_PUSH(r->mem, r->entries, "main");
    LLVMValueRef *entries = ARENA_ARRAY(r->mem, LLVMValueRef, r->entries.count);
    status st = program_load(tools, files, p, d);
    for (size_t i = 0; i < r->entries.count && st == ST_OK; i++)
        st = program_entry(p, r->entries.at[i], &entries[i], d);
    if (st == ST_OK)
        *out = account_create(
            r->mem, decide_all(r->mem, explore(p, entries, r->entries.count), r->deciding));
    return st;
}

static status check_sources(request *r, sources files, diag *d)
{
    toolchain tools;
    account results = {0};
    status st = toolchain_open(r->mem, NULL, &tools, d);
    if (st == ST_OK)
        st = analyse(r, &tools, files, &results, d);
    if (st == ST_OK && r->confirm)
        st = account_confirm(&tools, &results, r->confirm, d);
    toolchain_close(&tools);
    return st == ST_OK ? report_results(r, &results, d) : st;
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
    request r = {arena_create(), .deciding.effort = 1};
    diag d;
    if (parse_command(argc, argv, &r, &d) != ST_OK) {
        escape_print_line(stderr, "warpsan check: %s", d.message);
        return EXIT_TROUBLE;
    }
    if (r.help)
        return fputs(usage, stdout) < 0;
    if (!r.no_progress)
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
