/* `warpsan doctor [PROGRAM]`: what this machine has, and what to do about what it lacks. */
#include "cli/doctor.h"

#include "base/file.h"
#include "cli/cli.h"
#include "cli/driver.h"
#include "cli/install.h"
#include "report/diagnose/escape.h"

#include <cuda.h>
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { EXIT_PROBLEM = 1, OLDEST_DRIVER = 12000, OLDEST_SM = 75 };

void doctor_say(doctor *doc, verdict v, const char *topic, const char *format, ...)
{
    static const char *const labels[] = {
        [VERDICT_OK] = "ok", [VERDICT_NOTE] = "note", [VERDICT_PROBLEM] = "problem"};
    doc->problems += v == VERDICT_PROBLEM;
    strbuf text = {0};
    STRBUF_FORMAT(&text, format);
    escape_print_line(stdout, "%-8s %-13s %s", labels[v], topic, text.at);
    strbuf_free(&text);
}

const char *doctor_find_command(arena *mem, const char *name)
{
    char path[PATH_MAX];
    return command_find(name, path) ? arena_printf(mem, "%s", path) : NULL;
}

/* The few driver functions that describe the devices. */
typedef struct {
    __typeof__(cuInit) *init;
    __typeof__(cuDriverGetVersion) *version;
    __typeof__(cuGetErrorName) *error_name;
    __typeof__(cuDeviceGetCount) *count;
    __typeof__(cuDeviceGetName) *name;
    __typeof__(cuDeviceGetAttribute) *attribute;
} driver;

static status driver_open(const char *path, driver *out, diag *d)
{
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return DIAG(d, ST_SYSTEM, "%s", dlerror());
    *out = (driver){
        dlsym(library, "cuInit"),          dlsym(library, "cuDriverGetVersion"),
        dlsym(library, "cuGetErrorName"),  dlsym(library, "cuDeviceGetCount"),
        dlsym(library, "cuDeviceGetName"), dlsym(library, "cuDeviceGetAttribute"),
    };
    if (!out->init || !out->version || !out->error_name || !out->count || !out->name ||
        !out->attribute)
        return DIAG(d, ST_BAD_INPUT, "%s is not a CUDA driver", path);
    CUresult result = out->init(0);
    const char *name = NULL;
    if (result)
        out->error_name(result, &name);
    if (result)
        return DIAG(d, ST_SYSTEM, "%s does not start (%s)", path, name ? name : "unknown error");
    return ST_OK;
}

static unsigned device_sm(const driver *cuda, CUdevice device)
{
    int major = 0, minor = 0;
    cuda->attribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
    cuda->attribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
    return major * 10 + minor;
}

static void describe_gpus(doctor *doc, const driver *cuda, const char *path)
{
    int version = 0, count = 0;
    cuda->version(&version);
    bool old = version < OLDEST_DRIVER;
    doctor_say(doc, old ? VERDICT_PROBLEM : VERDICT_OK, "driver", "%s, for CUDA %d.%d%s", path,
               version / 1000, version % 1000 / 10, old ? "; update it to 12.0 or later" : "");
    cuda->count(&count);
    for (CUdevice device = 0; device < count; device++) {
        char name[256] = "";
        cuda->name(name, sizeof name, device);
        unsigned sm = device_sm(cuda, device);
        doctor_say(doc, sm < OLDEST_SM ? VERDICT_NOTE : VERDICT_OK, "GPU", "%d: %s, sm_%u%s",
                   device, name, sm, sm < OLDEST_SM ? "; too old, so use --device cpu" : "");
    }
    doc->sm = device_sm(cuda, 0);
}

/* Decides as `--device auto` does. */
static void examine_gpu(doctor *doc)
{
    const char *path;
    driver cuda;
    diag d;
    if (driver_find_gpu(&d) != ST_OK || driver_find_library(doc->mem, &path, &d) != ST_OK) {
        doctor_say(doc, VERDICT_NOTE, "GPU", "%s; programs run on the CPU device", d.message);
        return;
    }
    doc->uses_gpu = true;
    if (driver_open(path, &cuda, &d) == ST_OK)
        describe_gpus(doc, &cuda, path);
    else
        doctor_say(doc, VERDICT_PROBLEM, "driver", "%s; see nvidia-smi, or use --device cpu",
                   d.message);
}

static void examine_cpu_device(doctor *doc)
{
    const char *path;
    driver cuda;
    diag d;
    if (install_find(doc->mem, INSTALL_CPU_DRIVER, &path, &d) != ST_OK ||
        driver_open(path, &cuda, &d) != ST_OK) {
        doctor_say(doc, doc->uses_gpu ? VERDICT_NOTE : VERDICT_PROBLEM, "CPU device", "%s",
                   d.message);
        return;
    }
    unsigned sm = device_sm(&cuda, 0);
    doctor_say(doc, VERDICT_OK, "CPU device", "sm_%u on %ld cores", sm,
               sysconf(_SC_NPROCESSORS_ONLN));
    if (!doc->uses_gpu)
        doc->sm = sm;
}

static void examine_subcommand(doctor *doc, const char *name)
{
    const char *path, *topic = arena_printf(doc->mem, "warpsan %s", name);
    diag d;
    if (install_find_subcommand(doc->mem, name, &path, &d) == ST_OK)
        doctor_say(doc, VERDICT_OK, topic, "%s", path);
    else
        doctor_say(doc, VERDICT_NOTE, topic, "%s", d.message);
}

static void examine_parts(doctor *doc)
{
    const char *path;
    diag d;
    if (install_find(doc->mem, INSTALL_SHIM, &path, &d) == ST_OK)
        doctor_say(doc, VERDICT_OK, "sanitizer", "%s", path);
    else
        doctor_say(doc, VERDICT_PROBLEM, "sanitizer",
                   "%s; keep bin and lib together, or install warpsan again", d.message);
    examine_subcommand(doc, "cc");
    examine_subcommand(doc, "check");
    if (install_find(doc->mem, INSTALL_COMPAT_FOLDER, &path, &d) == ST_OK)
        doctor_say(doc, VERDICT_OK, "drop-in",
                   "to stand in for compute-sanitizer, start PATH with %s", path);
}

static void examine_compiler(doctor *doc)
{
    const char *nvcc = doctor_find_command(doc->mem, "nvcc");
    if (nvcc) {
        doctor_say(doc, VERDICT_OK, "compiler", "%s", nvcc);
        return;
    }
    const char *own = NULL, *home = getenv("CUDA_HOME");
    diag d;
    install_find(doc->mem, "../../deps/cuda", &own, &d);
    const char *homes[] = {home, own, "/usr/local/cuda"};
    for (size_t i = 0; i < COUNT_OF(homes); i++) {
        char real[PATH_MAX];
        if (homes[i] && realpath(arena_printf(doc->mem, "%s/bin/nvcc", homes[i]), real)) {
            doctor_say(doc, VERDICT_NOTE, "compiler", "%s is not on PATH", real);
            return;
        }
    }
    doctor_say(doc, VERDICT_NOTE, "compiler",
               "no nvcc was found; checking a built program needs none");
}

int doctor_main(int argc, char **argv)
{
    static const char usage[] = "usage: warpsan doctor [PROGRAM]";
    if (argc == 2 && (text_is(argv[1], "--help") || text_is(argv[1], "-h"))) {
        printf("%s\nSays what was found, and what to do about what was not. Exits with %d if "
               "something\nwould stop a check.\n",
               usage, EXIT_PROBLEM);
        return 0;
    }
    diag d;
    if (argc > 2 || (argc == 2 && argv[1][0] == '-')) {
        diag_set(&d, "%s", usage);
        return cli_fail(&d);
    }
    doctor doc = {.mem = arena_create()};
    examine_gpu(&doc);
    examine_cpu_device(&doc);
    examine_parts(&doc);
    examine_compiler(&doc);
    status st = argc == 2 ? doctor_examine_program(&doc, argv[1], &d) : ST_OK;
    arena_destroy(doc.mem);
    fflush(stdout);
    return st != ST_OK ? cli_fail(&d) : doc.problems ? EXIT_PROBLEM : 0;
}
