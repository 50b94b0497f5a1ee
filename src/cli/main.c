/* The warpsan command: picks a subcommand, or checks a run. */
#include "base/file.h"
#include "cli/cli.h"
#include "cli/install.h"
#include "cli/run.h"
#include "report/diagnose/escape.h"

#include <errno.h>
#include <unistd.h>

int cli_fail(const diag *d)
{
    escape_print_line(stderr, "warpsan: %s", d->message);
    return EXIT_TROUBLE;
}

int cli_print_help(command_id command, const char *usage)
{
    puts(usage);
    options_print_help(command, stdout);
    return fflush(stdout) ? EXIT_TROUBLE : 0;
}

void cli_print_notes(const destinations *files)
{
    VEC_EACH (note, files->notes)
        escape_print_line(stderr, "warpsan: %s", *note);
}

/* What needs LLVM or Z3 is a program of its own, so that the rest builds and starts without them.
 */
static int exec_part(__attribute__((unused)) int argc, char **argv)
{
    arena *mem = arena_create();
    const char *path, *name = argv[0];
    diag d;
    if (install_find_subcommand(mem, name, &path, &d) == ST_OK) {
        argv[0] = (char *)path;
        execv(path, argv);
        diag_set(&d, "cannot run %s: %s", path, strerror(errno));
    }
    arena_destroy(mem);
    return cli_fail(&d);
}

static const struct {
    const char *name, *arguments, *help;
    int (*main)(int argc, char **argv);
} subcommands[] = {
    {"cc", "NVCC-ARGS", "build with exact stack, field and scope bounds", exec_part},
    {"check", "[options] FILES [-- FLAGS]", "look for errors without running", exec_part},
    {"profile", "[options] PROGRAM [ARGS]", "describe a workload's memory behaviour", profile_main},
    {"merge", "[options] LOGS", "make one report of several runs' --json files", merge_main},
    {"ptx", "FILE", "print the checked PTX of a file", ptx_main},
    {"doctor", "[PROGRAM]", "say what was found, and what is missing", doctor_main},
};

static void print_help(void)
{
    enum { USAGE_COLUMNS = 33 };
    printf("warpsan finds memory errors in CUDA programs.\n\nUsage:\n");
    printf("  warpsan %-*s %s\n", USAGE_COLUMNS + 1, "[options] PROGRAM [ARGS]",
           "check a run, child processes included");
    for (size_t i = 0; i < COUNT_OF(subcommands); i++)
        printf("  warpsan %s %-*s %s\n", subcommands[i].name,
               USAGE_COLUMNS - (int)strlen(subcommands[i].name), subcommands[i].arguments,
               subcommands[i].help);
    printf("\nOptions (the first choice is the default):\n");
    options_print_help(COMMAND_RUN, stdout);
    printf("\ncompute-sanitizer's other options are accepted. Called by its name, warpsan takes "
           "its defaults.\n");
    printf("\nExit status: %d if anything was found, %d for warpsan's own errors, else the "
           "program's.\n",
           EXIT_FOUND, EXIT_TROUBLE);
}

int main(int argc, char **argv)
{
    file_reserve_standard_streams();
    options opts = options_defaults(argc > 0 ? argv[0] : "");
    for (size_t i = 0; argc > 1 && !opts.is_sanitizer && i < COUNT_OF(subcommands); i++)
        if (text_is(argv[1], subcommands[i].name))
            return subcommands[i].main(argc - 1, argv + 1);
    diag d;
    if (options_parse(COMMAND_RUN, argv + (argc > 0), &opts, &d) != ST_OK)
        return cli_fail(&d);
    if (opts.help)
        print_help();
    else if (opts.version)
        puts("warpsan " WARPSAN_VERSION);
    else if (opts.saved_report)
        return merge_saved_report(&opts);
    else if (opts.operands[0])
        return run_program(&opts, (run_observer){0});
    else
        return cli_fail(&(diag){"name a program to run; see warpsan --help"});
    return 0;
}
