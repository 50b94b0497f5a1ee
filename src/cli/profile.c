/* `warpsan profile`: runs a program unchecked, and describes how it uses memory. */
#include "profile/profile.h"

#include "base/clock.h"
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
    "Options (- as a FILE is standard output):";

typedef enum { FORM_TEXT, FORM_JSON, FORM_HTML, FORM_COUNT } form;

static void (*const writers[FORM_COUNT])(const profile *p,
                                         strbuf *out) = {[FORM_TEXT] = profile_write_text,
                                                         [FORM_JSON] = profile_write_json,
                                                         [FORM_HTML] = profile_write_html};

typedef struct {
    arena *mem;
    const char *paths[FORM_COUNT];
    output_file *files[FORM_COUNT]; /* or NULL */
    bool no_trace;
    profile profile;
} request;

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
    r->profile.start_ns = clock_now_ns();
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
        writers[i](&r->profile, &text);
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
    options opts = {.settings.profile = true, .no_cache = true};
    diag d;
    if (options_parse(COMMAND_PROFILE, argv + 1, &opts, &d) != ST_OK)
        return cli_fail(&d);
    if (opts.help)
        return cli_print_help(COMMAND_PROFILE, usage);
    if (!*opts.operands)
        return cli_fail(&(diag){"name a program to run; see warpsan profile --help"});
    request r = {
        .mem = arena_create(),
        .paths = {opts.profile.text, opts.profile.json, opts.profile.html},
        .no_trace = opts.profile.no_trace,
        .profile.program = *opts.operands,
    };
    int exit_status = run_program(&opts, (run_observer){open_files, start, finish, &r});
    arena_destroy(r.mem);
    return exit_status;
}
