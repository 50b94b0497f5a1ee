/* `warpsan profile`: runs a program unchecked, and describes how it uses memory. */
#include "profile/profile.h"

#include "cli/cli.h"
#include "cli/install.h"
#include "cli/run.h"
#include "cpu/exec/observer.h"

#define INSTALL_TRACER INSTALL_CPU_FOLDER "/libwarpsan-tracer.so"

static const char usage[] =
    "Usage: warpsan profile [options] PROGRAM [ARGS]\n\n"
    "Runs the program and its children without checks, and describes their allocations and the\n"
    "memory that each scheme would add. On the CPU device it also traces kernels, for their\n"
    "accesses and roots and for models of the papers' hardware.\n\n"
    "Options (- as a FILE is standard output):\n"
    "  --text FILE              write the tables there, and not to standard error\n"
    "  --json FILE              also write the profile as JSON\n"
    "  --html FILE              also write it as one page with charts\n"
    "  --device auto|gpu|cpu    where kernels run; auto takes a GPU if there is one\n"
    "  --no-trace               do not trace kernels on the CPU device, which is faster\n"
    "  --allocator auto|driver  driver is for programs that share buffers by IPC\n"
    "  --frameworks auto|off    off leaves PyTorch and the like as they are\n"
    "  --help                   show this text\n";

/* Those of a checked run that make sense here. */
static const char *const shared_options[] = {"--device", "--allocator", "--frameworks"};

typedef enum { FORM_TEXT, FORM_JSON, FORM_HTML, FORM_COUNT } form;

static const struct {
    const char *option;
    void (*write)(const profile *p, strbuf *out);
} forms[FORM_COUNT] = {
    {"--text", profile_write_text}, {"--json", profile_write_json}, {"--html", profile_write_html}};

typedef struct {
    arena *mem;
    options opts;
    const char *paths[FORM_COUNT];
    output_file *files[FORM_COUNT]; /* or NULL */
    bool no_trace;
    profile profile;
} request;

/* ---- Options ---- */

/* --name=FILE | --name FILE */
static status parse_path(char ***argv, form which, request *r, diag *d)
{
    const char *equals = strchr(*(*argv)++, '=');
    r->paths[which] = equals ? equals + 1 : **argv ? *(*argv)++ : "";
    return *r->paths[which] ? ST_OK
                            : DIAG(d, ST_BAD_INPUT, "%s needs a value: FILE", forms[which].option);
}

static status parse_option(char ***argv, request *r, diag *d)
{
    str name = {**argv, strcspn(**argv, "=")};
    for (int i = 0; i < FORM_COUNT; i++)
        if (str_is(name, forms[i].option))
            return parse_path(argv, i, r, d);
    for (size_t i = 0; i < COUNT_OF(shared_options); i++)
        if (str_is(name, shared_options[i]))
            return options_parse_one(argv, &r->opts, d);
    const char *word = *(*argv)++;
    if (text_is(word, "--no-trace"))
        r->no_trace = true;
    else if (text_is(word, "--help") || text_is(word, "-h"))
        r->opts.help = true;
    else
        return DIAG(d, ST_BAD_INPUT, "unknown option %s; see warpsan profile --help", word);
    return ST_OK;
}

static status parse_arguments(char **argv, request *r, diag *d)
{
    while (*argv && **argv == '-' && !text_is(*argv, "--")) {
        status st = parse_option(&argv, r, d);
        if (st != ST_OK)
            return st;
    }
    r->opts.command = argv + (*argv && text_is(*argv, "--"));
    r->profile.program = r->opts.command[0];
    if (!r->opts.help && !r->opts.command[0])
        return DIAG(d, ST_BAD_INPUT, "name a program to run; see warpsan profile --help");
    return ST_OK;
}

/* ---- The run ---- */

static status open_files(void *context, destinations *files, diag *d)
{
    request *r = context;
    status st = ST_OK;
    for (int i = 0; st == ST_OK && i < FORM_COUNT; i++)
        if (r->paths[i])
            st = destinations_open(files, r->paths[i], WRITES_REPORT, &r->files[i], d);
    return st;
}

static status start(void *context, run_variables *variables, bool is_on_cpu, diag *d)
{
    request *r = context;
    r->profile.is_on_cpu = is_on_cpu;
    r->profile.is_traced = is_on_cpu && !r->no_trace;
    r->profile.start_ns = journal_now_ns();
    const char *tracer;
    status st = r->profile.is_traced ? install_find(r->mem, INSTALL_TRACER, &tracer, d) : ST_OK;
    if (st == ST_OK && r->profile.is_traced)
        run_variables_add(r->mem, variables, PLACED_ALONE, EXEC_OBSERVER_VARIABLE, tracer);
    return st;
}

/* One output that fails does not cost the others. */
static status finish(void *context, const char *folder, const run_counters *counters, diag *d)
{
    request *r = context;
    r->profile.lost_records = counters->unrecorded;
    profile_gather(r->mem, folder, &r->profile);
    status st = ST_OK;
    for (int i = 0; i < FORM_COUNT; i++) {
        if (!r->paths[i] && i != FORM_TEXT)
            continue;
        strbuf text = {0};
        forms[i].write(&r->profile, &text);
        if (!r->files[i])
            fputs(text.at, stderr);
        else if (output_file_write(r->files[i], (str){text.at, text.length}, d) != ST_OK)
            st = ST_SYSTEM;
        strbuf_free(&text);
    }
    if (st == ST_OK && r->profile.lost_records)
        return DIAG(d, ST_SYSTEM, "the profile is incomplete; is the temporary folder full?");
    return st;
}

int profile_main(__attribute__((unused)) int argc, char **argv)
{
    request r = {.opts = options_defaults("warpsan")};
    r.opts.settings.profile = r.opts.no_cache = true;
    diag d;
    if (parse_arguments(argv + 1, &r, &d) != ST_OK)
        return cli_fail(&d);
    if (r.opts.help)
        return fputs(usage, stdout) < 0 ? EXIT_TROUBLE : 0;
    r.mem = arena_create();
    int exit_status = run_program(&r.opts, (run_observer){open_files, start, finish, &r});
    arena_destroy(r.mem);
    return exit_status;
}
