/* Checks one run: chooses the device, starts the program behind the shim, and reports. */
#include "cli/run.h"

#include "base/file.h"
#include "cli/driver.h"
#include "cli/escapees.h"
#include "cli/frameworks.h"
#include "cli/install.h"
#include "cli/launch.h"
#include "cli/reporting.h"
#include "cli/run_folder.h"
#include "report/report.h"

#include <errno.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { POLL_MS = 50, ESCAPEE_SEARCH_MS = 200 };
/* How long to wait for processes that outlive the program. One of them may be a server. */
enum { STRAGGLER_LIMIT_MS = 2000 };

typedef struct {
    arena *mem;
    const options *opts;
    run_settings settings;
    run_observer observer;
    run_libraries libraries;
    report_setup setup;
    diag device_note, cache_note; /* empty if there is nothing to say */
    const char *nvtx_note;        /* or NULL */
    const char *folder;
    launch program;
    destinations files;
    outputs outputs;
    run_ending ending;
    report_verdict verdict;
} run;

static status take_cpu(run *r, diag *d)
{
    status st = install_find(r->mem, INSTALL_CPU_DRIVER, &r->libraries.driver, d);
    return st == ST_OK ? install_find(r->mem, INSTALL_CPU_FOLDER, &r->libraries.cpu_folder, d) : st;
}

static status choose_device(run *r, diag *d)
{
    if (r->opts->device == DEVICE_CPU)
        return take_cpu(r, d);
    diag why;
    if (r->opts->device == DEVICE_GPU) {
        if (driver_find_library(r->mem, &r->libraries.driver, &why) != ST_OK)
            return DIAG(d, ST_NOT_FOUND, "%s; --device cpu needs none", why.message);
        driver_find_gpu(&r->device_note); /* the driver has the last word */
        return ST_OK;
    }
    if (driver_find_gpu(&why) == ST_OK &&
        driver_find_library(r->mem, &r->libraries.driver, &why) == ST_OK)
        return ST_OK;
    diag_set(&r->device_note, "%s, so kernels run on the CPU device", why.message);
    return take_cpu(r, d);
}

static const char *default_cache(arena *mem)
{
    const char *caches = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    if (caches && *caches == '/')
        return arena_printf(mem, "%s/warpsan", caches);
    return home && *home ? arena_printf(mem, "%s/.cache/warpsan", home) : NULL;
}

/* By its absolute path, since the program may change its working folder. */
static status use_cache(run *r, const char *folder, diag *d)
{
    status st = folder_create(folder, d);
    if (st == ST_OK && (access(arena_printf(r->mem, "%s/.", folder), R_OK) != 0 ||
                        !realpath(folder, r->settings.cache_folder)))
        st = DIAG(d, ST_SYSTEM, "cannot use %s as a cache: %s", folder, strerror(errno));
    if (st != ST_OK)
        r->settings.cache_folder[0] = '\0';
    return st;
}

static status choose_cache(run *r, diag *d)
{
    if (r->opts->no_cache)
        return ST_OK;
    if (r->opts->cache_folder)
        return use_cache(r, r->opts->cache_folder, d);
    const char *folder = default_cache(r->mem);
    diag why = {"HOME is not set"};
    if (!folder || use_cache(r, folder, &why) != ST_OK)
        diag_set(&r->cache_note, "%s, so checked kernels are not kept; see --cache-dir",
                 why.message);
    return ST_OK;
}

static uint64_t now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000ULL + now.tv_nsec / 1000000;
}

static void follow(run *r, report *rep)
{
    uint64_t deadline_ms = UINT64_MAX, search_ms = now_ms() + POLL_MS;
    escapees escaped = {0};
    while (!r->ending.has_stragglers && launch_wait(&r->program, POLL_MS)) {
        report_poll(rep, now_ms());
        if (r->program.was_signalled)
            report_flush(rep);
        if (now_ms() >= search_ms) {
            escapees_look(&escaped, r->folder, rep);
            search_ms = now_ms() + ESCAPEE_SEARCH_MS;
        }
        if (!r->program.pid)
            deadline_ms = MIN(deadline_ms, now_ms() + STRAGGLER_LIMIT_MS);
        r->ending.has_stragglers = r->program.interrupted || now_ms() >= deadline_ms;
    }
    r->ending.wait_status = r->program.wait_status;
    r->ending.escapees = escaped.count;
    VEC_FREE(escaped);
}

static status start_program(run *r, diag *d)
{
    run_variables variables = run_folder_variables(r->mem, r->folder, &r->libraries);
    if (!r->settings.frameworks_off)
        r->nvtx_note = frameworks_prepare(r->mem, r->opts, r->folder, &variables);
    status st = ST_OK;
    if (r->observer.before)
        st = r->observer.before(r->observer.context, &variables, r->libraries.cpu_folder, d);
    if (st == ST_OK)
        st = run_folder_export(r->mem, r->folder, variables, d);
    return st == ST_OK ? launch_start(r->opts->operands, &r->program, d) : st;
}

static status watch_program(run *r, report *rep, diag *d)
{
    unsetenv("DEBUGINFOD_URLS"); /* naming a frame must not wait on a network */
    outputs_go_live(&r->outputs);
    if (*r->device_note.message)
        report_note(rep, "%s", r->device_note.message);
    if (*r->cache_note.message)
        report_note(rep, "%s", r->cache_note.message);
    if (r->nvtx_note)
        report_note(rep, "%s", r->nvtx_note);
    follow(r, rep);
    r->ending.has_failed = run_folder_device_failed(r->mem, r->folder);
    if (r->ending.has_failed)
        report_note(rep, "the CPU device could not run all of the program");
    status st = report_finish(rep, r->ending, &r->verdict, d);
    if (st == ST_OK && r->observer.after)
        st = r->observer.after(r->observer.context, r->folder, report_counters(rep), d);
    return st;
}

static status run_in_folder(run *r, diag *d)
{
    r->setup.folder = r->folder;
    r->setup.device = r->libraries.cpu_folder ? "cpu" : "gpu";
    report *rep;
    status st = report_open(&r->setup, &rep, d);
    if (st == ST_OK) {
        st = start_program(r, d);
        if (st == ST_OK)
            st = watch_program(r, rep, d);
        report_close(rep);
    }
    /* Whatever still runs has the links in its environment, and needs them to start anything. */
    if (!r->ending.has_stragglers)
        run_folder_remove(r->folder);
    return st;
}

static status find_libraries(run *r, diag *d)
{
    const run_settings *settings = &r->settings;
    bool needs_gate = settings->api_errors != API_ERRORS_NO || settings->checks_only_root ||
                      *settings->process_names;
    r->libraries.preloaded = r->opts->preloaded;
    status st = install_find(r->mem, INSTALL_SHIM, &r->libraries.shim, d);
    if (st == ST_OK && needs_gate)
        st = install_find(r->mem, GATE_PART, &r->libraries.gate, d);
    return st == ST_OK ? choose_device(r, d) : st;
}

static status prepare_report(run *r, diag *d)
{
    const options *opts = r->opts;
    r->setup = (report_setup){.settings = &r->settings,
                              .outputs = &r->outputs,
                              .program = opts->operands[0],
                              .requires_cuda = opts->requires_cuda,
                              .checks_exit_status = opts->checks_exit_status};
    destinations_spare_command(&r->files, opts->operands);
    status st = r->observer.open ? r->observer.open(r->observer.context, &r->files, d) : ST_OK;
    if (st == ST_OK)
        st = reporting_open(opts, &r->files, &r->outputs, d);
    if (st != ST_OK)
        return st;
    outputs_announce(&r->outputs);
    return reporting_read_rules(r->mem, opts, &r->setup.rules, d);
}

int run_program(const options *opts, run_observer observer)
{
    run r = {arena_create(), opts, opts->settings, observer};
    r.files.mem = r.mem;
    diag d;
    status st = prepare_report(&r, &d);
    if (st == ST_OK)
        st = find_libraries(&r, &d);
    if (st == ST_OK)
        st = choose_cache(&r, &d);
    if (st == ST_OK)
        st = run_folder_create(r.mem, &r.libraries, &r.folder, &d);
    if (st == ST_OK)
        st = run_in_folder(&r, &d);
    destinations_close(&r.files);
    arena_destroy(r.mem);
    int exit_status = reporting_exit_status(opts, &r.verdict, st, &d);
    return exit_status ? exit_status : launch_end_alike(&r.program);
}
