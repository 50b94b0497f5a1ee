/* libFuzzer's entry points. One program holds every target, and --target=NAME chooses. */
#include "targets.h"

#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size_bytes, size_t capacity, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size_bytes, size_t capacity);

typedef struct {
    const char *name;
    fuzz_target *run;
    unsigned text_percent; /* of mutations that work on lines and words, not on bytes */
} target;

static const target targets[] = {
    {"ptx", fuzz_ptx, 40},
    {"twin", fuzz_twin, 90},
    {"fatbin", fuzz_fatbin},
    {"cubin", fuzz_cubin},
    {"kernels", fuzz_kernels},
    {"sass", fuzz_sass},
    {"commands", fuzz_commands, 20},
    {"options", fuzz_options, 30},
    {"suppressions", fuzz_suppressions, 30},
    {"merge", fuzz_merge, 60},
};

static const target *chosen;

/* libFuzzer leaves arguments that start with two dashes alone. */
static const char *find_argument(char **argv, const char *prefix)
{
    for (; *argv; argv++)
        if (text_starts_with(*argv, prefix))
            return *argv + strlen(prefix);
    return "";
}

/* libFuzzer's own limit counts wall time. It stops in good order on SIGUSR1. */
static void stop_after(long cpu_seconds)
{
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1};
    if (timer_create(CLOCK_PROCESS_CPUTIME_ID, &event, &timer) ||
        timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_sec = cpu_seconds}, NULL))
        abort();
}

int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
    (void)argc;
    stop_after(strtol(find_argument(*argv, "--cpu-seconds="), NULL, 10));
    files_allow_saving(find_argument(*argv, "-artifact_prefix="));
    for (chosen = targets; chosen < targets + COUNT_OF(targets); chosen++)
        if (text_is(chosen->name, find_argument(*argv, "--target=")))
            return 0;
    fputs("choose one of:", stderr);
    for (const target *t = targets; t < targets + COUNT_OF(targets); t++)
        fprintf(stderr, " --target=%s", t->name);
    fputs("\n", stderr);
    exit(2);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes)
{
    arena *mem = arena_create();
    str input = {(const char *)data, size_bytes};
    files_confine(&input);
    chosen->run(mem, input);
    files_confine(NULL);
    arena_destroy(mem);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size_bytes, size_t capacity, unsigned seed)
{
    if (size_bytes && seed % 100 < chosen->text_percent)
        return mutate_text((char *)data, size_bytes, capacity, seed / 100);
    return LLVMFuzzerMutate(data, size_bytes, capacity);
}
