/* Large kernels go through the analyses, the proof and the instrumenter in linear time and memory,
 * on a small stack. Each runs in a process of its own, and what counts is its processor time.
 *
 * To be quick, the test cuts the proof short and checks only some sites. `scaling INSTRUCTIONS
 * [SHAPE]` does neither, and allows ten times as much. */
#include "instrument/bounds/pass.h"
#include "prove/prove.h"
#include "ptx/parse.h"
#include "scaling/shapes.h"

#include <pthread.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { INSTRUCTIONS = 60000, STACK_BYTES = 128 << 10, QUICK_WORK = 4000000, QUICK_SHARE = 64 };

/* For each instruction. A pass that is quadratic at this size takes several times as much. */
enum { MOST_MICROSECONDS = 40, MOST_BYTES = 5000 };

typedef struct {
    const shape *shape;
    unsigned instructions;
    bool is_quick;
} job;

static double lap_seconds(void)
{
    static clock_t last;
    clock_t before = last;
    last = clock();
    return (double)(last - before) / CLOCKS_PER_SEC;
}

static proof_launch some_launch(arena *mem, const prover *p)
{
    proof_launch launch = {ARENA_ARRAY(mem, proof_input, GRID_INPUTS + p->slots.count),
                           {256, 1, 1}};
    for (size_t i = 0; i < GRID_INPUTS + p->slots.count; i++) {
        launch.inputs[i] = (proof_input){{100, 100, 1}};
        if (i >= GRID_INPUTS && p->slots.at[i - GRID_INPUTS].may_point)
            launch.inputs[i] = (proof_input){.is_pointer = true, .align_bytes = 16, {0, 4096}};
    }
    return launch;
}

/* Returns NULL if the kernel was instrumented, or refused for a limit. */
static void *process(void *context)
{
    const job *j = context;
    arena *mem = arena_create();
    strbuf source = {0}, twin = {0};
    ptx_module *m;
    diag d;
    shape_write(j->shape, j->instructions, &source);
    if (ptx_parse(mem, str_of(source.at), &m, &d) != ST_OK) {
        printf(" %s", d.message);
        return context;
    }
    printf(" %5.2f", lap_seconds());
    program *p = program_analyse(m, NULL);
    const prover *pr = prover_create(p);
    printf(" %7.2f", lap_seconds());
    proof_launch launch = some_launch(mem, pr);
    launch.work_limit = j->is_quick ? QUICK_WORK : 0;
    proof result;
    prove(pr, &launch, &result);
    printf(" %5.2f", lap_seconds());
    for (uint32_t i = 0; i < p->site_count; i++)
        result.needs[i] = j->is_quick && i % QUICK_SHARE ? 0 : NEEDS_ALL;
    twin_layout layout;
    status st = bounds_instrument(&(bounds_config){.needs = result.needs}, p,
                                  (instrument_options){0}, &layout, &twin, &d);
    printf(" %10.2f %s", lap_seconds(), st == ST_OK ? "" : d.message);
    return st == ST_OK || st == ST_UNSUPPORTED ? NULL : context;
}

static long allowance(const job *j, long each)
{
    return each * j->instructions * (j->is_quick ? 1 : 10);
}

static int run_on_small_stack(job *j)
{
    rlim_t seconds = allowance(j, MOST_MICROSECONDS) / 1000000 + 1;
    setrlimit(RLIMIT_CPU, &(struct rlimit){seconds, seconds});
    pthread_attr_t attributes;
    pthread_t thread;
    void *failure = j;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    if (!pthread_create(&thread, &attributes, process, j))
        pthread_join(thread, &failure);
    return failure != NULL;
}

static bool scales(job j)
{
    int result = 1;
    struct rusage used = {0};
    printf("%-15s", j.shape->name);
    pid_t child = fork();
    if (!child)
        _exit(run_on_small_stack(&j));
    wait4(child, &result, 0, &used);
    bool is_good = !result && used.ru_maxrss * 1024 <= allowance(&j, MOST_BYTES);
    printf(" %ld MiB%s%s\n", used.ru_maxrss / 1024, is_good ? "" : " FAILED ",
           WIFSIGNALED(result) ? strsignal(WTERMSIG(result)) : "");
    return is_good;
}

int main(int argc, char **argv)
{
    unsigned instructions = argc > 1 ? (unsigned)strtoul(argv[1], NULL, 10) : INSTRUCTIONS;
    bool is_good = true;
    setvbuf(stdout, NULL, _IONBF, 0);
    puts("seconds to      parse analyse prove instrument");
    for (const shape *s = shapes; s < shapes + shape_count; s++)
        if (argc < 3 || text_is(argv[2], s->name))
            is_good &= scales((job){s, instructions, argc == 1});
    return !is_good;
}
