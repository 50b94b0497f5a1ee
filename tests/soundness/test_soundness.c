/* Holds proofs and twins to what random kernels really do.
 *
 * SOUNDNESS_KERNELS sets how many kernels each test tries, and SOUNDNESS_SEED the first one's seed.
 * A failure prints the seed, the launch and the kernel. */
#include "prove/verdicts/verdicts.h"
#include "ptx/parse.h"
#include "soundness/scenarios.h"

#include <inttypes.h>
#include <setjmp.h>
#include <stdio.h>

#include <cmocka.h>

enum { SERIES = 4, SERIES_LENGTH = 6, TWIN_LAUNCHES = 6, TECHNIQUE_SETS = 32 };

typedef struct {
    uint64_t launches, sites_run, sites_safe, proved, remembered;
    uint64_t twin_runs, valid_runs, faulty_sites, rootless_kernels, failed_kernels;
} totals;

typedef struct {
    uint64_t seed;
    dice dice;
    arena *mem;
    bench *bench;
    totals *totals;
    random_kernel kernel;
    exec_program *reference;
    str text;
    scenario now;
    bool has_failed;
} trial;

/* Only a kernel's first failure is told. */
__attribute__((format(printf, 2, 3))) static void complain(trial *t, const char *format, ...)
{
    if (t->has_failed)
        return;
    t->has_failed = true;
    strbuf message = {0};
    va_list args;
    va_start(args, format);
    strbuf_vprintf(&message, format, args);
    va_end(args);
    fprintf(stderr, "seed %" PRIu64 ": %s\n", t->seed, message.at);
    strbuf_free(&message);
    if (t->totals->failed_kernels++)
        return;
    scenario_print(&t->now);
    fputs(t->text.at, stderr);
}

static void fit_objects(trial *t, unsigned count)
{
    scenario_open(&t->now, count);
    const account *seen = run_reference(t->bench, t->reference, &t->now, NULL);
    scenario_fit(&t->now, count, seen, t->kernel.access_count, &t->dice);
}

/* The declared objects keep their sizes. */
static void start_series(trial *t)
{
    scenario next = scenario_create(&t->dice);
    memcpy(next.rooms, t->now.rooms, sizeof next.rooms);
    t->now = next;
    fit_objects(t, FIRST_DECLARED);
}

static void start_trial(trial *t, bool may_call)
{
    int64_t sizes[OBJECT_COUNT];
    for (int i = 0; i < OBJECT_COUNT; i++)
        sizes[i] = 16;
    t->kernel = kernel_generate(t->mem, &t->dice, may_call);
    t->reference =
        bench_load(t->bench, t->mem, kernel_module(t->mem, "", t->kernel.reference_body, sizes));
    t->now = scenario_create(&t->dice);
    fit_objects(t, OBJECT_COUNT);
    for (int i = 0; i < OBJECT_COUNT; i++)
        sizes[i] = t->now.rooms[i].after;
    t->text = kernel_module(t->mem, t->kernel.functions, t->kernel.body, sizes);
}

static bool is_number(uint32_t offset_bytes, const void *context)
{
    (void)context;
    return offset_bytes >= offsetof(kernel_arguments, wide_number);
}

static program *analyse(trial *t)
{
    ptx_module *m = NULL;
    diag d;
    if (ptx_parse(t->mem, t->text, &m, &d) != ST_OK)
        fail_msg("seed %" PRIu64 ": %s", t->seed, d.message);
    return program_analyse(m, &(argument_hints){is_number});
}

static proof_launch describe_launch(trial *t, const prover *p)
{
    const scenario *s = &t->now;
    kernel_arguments arguments = bench_arguments(t->bench, s);
    proof_launch launch = {ARENA_ARRAY(t->mem, proof_input, GRID_INPUTS + p->slots.count),
                           {s->block[0], s->block[1], 1},
                           s->rooms[OBJECT_DYNAMIC].after};
    for (int axis = 0; axis < GRID_INPUTS; axis++) {
        int64_t size = axis < 2 ? s->grid[axis] : 1;
        launch.inputs[axis].numbers = (number_set){size, size, 1};
    }
    proof_input *input = launch.inputs + GRID_INPUTS;
    VEC_EACH (slot, p->slots) {
        int64_t value = 0;
        memcpy(&value, (char *)&arguments + slot->offset_bytes, slot->width_bytes);
        value = slot->may_point ? value : (int32_t)value;
        input->numbers = (number_set){value, value, 1};
        input->is_pointer = scenario_room(s, slot->offset_bytes, &input->room);
        input->align_bytes = input->is_pointer ? MIN(value & -value, 16) : 0;
        input++;
    }
    return launch;
}

static tally tally_of(const account *truth, unsigned line)
{
    tally sum = {INT64_MAX, INT64_MIN};
    for (int i = 0; line < CHECKSUM_LINE && i < OBJECT_COUNT; i++) {
        const tally *part = &truth->tallies[line - 1][i];
        sum = (tally){MIN(sum.lowest, part->lowest),
                      MAX(sum.highest, part->highest),
                      sum.runs + part->runs,
                      sum.outside + part->outside,
                      sum.misaligned + part->misaligned,
                      sum.faulty + part->faulty};
    }
    return sum;
}

static unsigned check_routine(trial *t, const char *source, const routine *r, const proof *result,
                              const account *truth)
{
    unsigned proved = 0;
    VEC_EACH (s, r->sites) {
        if (s->root && s->root->symbol && text_starts_with(s->root->symbol->name, SPARE_PREFIX))
            continue;
        tally seen = tally_of(truth, s->instr->loc->line);
        site_needs needs = result->needs[s->id];
        if (seen.outside && !(needs & NEEDS_BOUNDS))
            complain(t, "%s holds access %u to be in bounds, but it spans %" PRId64 " to %" PRId64,
                     source, s->instr->loc->line, seen.lowest, seen.highest);
        if (seen.misaligned && !(needs & NEEDS_ALIGNMENT))
            complain(t, "%s holds access %u to be aligned", source, s->instr->loc->line);
        proved += seen.runs && !needs;
    }
    return proved;
}

/* Returns how many of the sites that ran were proved. */
static unsigned check_proof(trial *t, const char *source, const program *p, const proof *result,
                            const account *truth)
{
    unsigned proved = 0;
    VEC_EACH (r, p->routines)
        proved += check_routine(t, source, *r, result, truth);
    return proved;
}

static void check_launch(trial *t, const prover *p, verdict_memory *memory)
{
    const account *truth = run_reference(t->bench, t->reference, &t->now, NULL);
    proof_launch launch = describe_launch(t, p);
    proof alone;
    prove(p, &launch, &alone);
    t->totals->proved += check_proof(t, "the launch's proof", p->program, &alone, truth);
    proof_free(&alone);
    const proof *remembered = &verdicts_find(memory, &launch)->proof;
    t->totals->remembered += check_proof(t, "the verdict", p->program, remembered, truth);
    check_proof(t, "the proof for all launches", p->program, &verdicts_find(memory, NULL)->proof,
                truth);
    t->totals->launches++;
    for (unsigned line = 1; line <= t->kernel.access_count; line++) {
        tally seen = tally_of(truth, line);
        t->totals->sites_run += seen.runs != 0;
        t->totals->sites_safe += seen.runs && !seen.faulty;
    }
}

/* Within a series one input drifts, and the objects mostly stay, until they are too small. */
static void try_proofs(trial *t)
{
    const prover *p = prover_create(analyse(t));
    verdict_memory *memory = verdicts_create(p);
    for (int series = 0; series < SERIES; series++) {
        drift by = drift_create(&t->dice);
        for (int i = 0; i < SERIES_LENGTH; i++) {
            check_launch(t, p, memory);
            if (!one_in(&t->dice, 4))
                scenario_advance(&t->now, by);
            if (one_in(&t->dice, 2))
                fit_objects(t, one_in(&t->dice, 3) ? FIRST_DECLARED : BUFFER_COUNT);
            if (one_in(&t->dice, 12))
                t->now.skew[roll(&t->dice, BUFFER_COUNT)] ^= 4;
        }
        start_series(t);
    }
    verdicts_destroy(memory);
}

typedef struct {
    exec_program *code;
    twin_layout layout;
    unsigned techniques_off;
    bool uses_proof;
} twin;

static bool is_plain(uint32_t offset_bytes, void *launch)
{
    return scenario_has_base(launch, offset_bytes);
}

/* For the present launch. */
static twin make_twin(trial *t, unsigned techniques_off, bool uses_proof)
{
    twin made = {.techniques_off = techniques_off, .uses_proof = uses_proof};
    program *p = analyse(t);
    proof result = {0};
    if (uses_proof) {
        const prover *pr = prover_create(p);
        proof_launch launch = describe_launch(t, pr);
        prove(pr, &launch, &result);
    }
    bounds_config config = {.needs = result.needs,
                            .no_loop_checks = techniques_off & 1,
                            .no_block_checks = techniques_off & 2,
                            .no_merged_checks = techniques_off & 4,
                            .no_speculation = techniques_off & 8,
                            .is_plain = techniques_off & 16 ? NULL : is_plain};
    instrument_options options = {.context = &t->now};
    strbuf text = {0};
    diag d;
    if (bounds_instrument(&config, p, options, &made.layout, &text, &d) != ST_OK)
        fail_msg("seed %" PRIu64 ": %s", t->seed, d.message);
    made.code = bench_load(t->bench, t->mem, str_of(arena_strndup(t->mem, text.at, text.length)));
    strbuf_free(&text);
    proof_free(&result);
    return made;
}

static bool outcomes_equal(outcome a, outcome b)
{
    return a.checksum == b.checksum && a.output_hash == b.output_hash;
}

static void check_twin(trial *t, const twin *tw, const account *truth, outcome wanted)
{
    const char *name = arena_printf(t->mem, "the twin (techniques off: %u, proof: %d)",
                                    tw->techniques_off, tw->uses_proof);
    uint64_t faults[CHECKSUM_LINE];
    outcome got;
    diag d;
    if (!run_twin(t->bench, tw->code, &tw->layout, &t->now, &got, faults, &d))
        complain(t, "%s failed: %s", name, d.message);
    for (unsigned line = 1; line <= CHECKSUM_LINE; line++) {
        tally seen = tally_of(truth, line);
        if (faults[line - 1] != seen.faulty)
            complain(t,
                     "%s reports access %u %" PRIu64 " times, not %u; it spans %" PRId64
                     " to %" PRId64,
                     name, line, faults[line - 1], seen.faulty, seen.lowest, seen.highest);
        t->totals->faulty_sites += seen.faulty != 0;
    }
    if (!outcomes_equal(got, wanted))
        complain(t, "%s gives another result", name);
    t->totals->twin_runs++;
}

/* This also shows that the reference does what the original does. */
static void check_original(trial *t, exec_program *original, outcome wanted)
{
    outcome got;
    diag d;
    if (!run_original(t->bench, original, &t->now, &got, &d))
        complain(t, "the original failed: %s", d.message);
    if (!outcomes_equal(got, wanted))
        complain(t, "the original gives another result than the reference");
    t->totals->valid_runs++;
}

/* Such an access is judged by its address, through tables that only the runtime keeps. */
static bool lacks_a_root(const program *p)
{
    VEC_EACH (s, p->routines.at[0]->sites)
        if (!s->root)
            return true;
    return false;
}

/* The hardware drops the high half of a local address, so a check may or may not look at it. */
static bool has_huge_local_offset(const account *truth)
{
    for (int n = 0; n < MAX_ACCESSES; n++) {
        const tally *local = &truth->tallies[n][OBJECT_LOCAL];
        if (local->lowest < INT32_MIN || local->highest > INT32_MAX)
            return true;
    }
    return false;
}

/* An access that lands in another listed buffer may be taken for one through a biased pointer. */
static bool may_reach_other_buffer(const account *truth)
{
    for (int n = 0; n < MAX_ACCESSES; n++)
        for (const tally *part = truth->tallies[n]; part < truth->tallies[n] + BUFFER_COUNT; part++)
            if (part->lowest < -WINDOW_REACH || part->highest > WINDOW_REACH)
                return true;
    return false;
}

static void try_twins(trial *t)
{
    if (lacks_a_root(analyse(t))) {
        t->totals->rootless_kernels++;
        return;
    }
    exec_program *original = bench_load(t->bench, t->mem, t->text);
    for (int i = 0; i < TWIN_LAUNCHES; i++, start_series(t)) {
        outcome wanted;
        const account *truth = run_reference(t->bench, t->reference, &t->now, &wanted);
        uint64_t faults = 0;
        for (unsigned line = 1; line <= t->kernel.access_count; line++)
            faults += tally_of(truth, line).faulty;
        t->now.lists_ranges = !may_reach_other_buffer(truth);
        t->now.has_arena = one_in(&t->dice, 2);
        t->now.is_pool = t->now.lists_ranges && one_in(&t->dice, 2);
        t->now.lists_pools = one_in(&t->dice, 2);
        if (t->kernel.loads_pointers && !t->now.lists_ranges)
            continue;
        if (!scenario_is_real(&t->now) || truth->ran_out_of_fuel || faults >= STREAK_LIMIT ||
            has_huge_local_offset(truth))
            continue;
        if (!faults)
            check_original(t, original, wanted);
        for (int variant = 0; variant < 4; variant++) {
            twin tw = make_twin(t, variant < 2 ? 0 : roll(&t->dice, TECHNIQUE_SETS), variant == 1);
            check_twin(t, &tw, truth, wanted);
        }
    }
}

static uint64_t setting(const char *name, uint64_t otherwise)
{
    const char *text = getenv(name);
    return text ? strtoull(text, NULL, 10) : otherwise;
}

static totals try_kernels(void (*try_one)(trial *), uint64_t count)
{
    totals sums = {0};
    bench *b = bench_create();
    uint64_t first = setting("SOUNDNESS_SEED", 1);
    count = setting("SOUNDNESS_KERNELS", count);
    for (uint64_t seed = first; seed < first + count; seed++) {
        trial t = {seed, {seed << 32}, arena_create(), b, &sums};
        start_trial(&t, try_one == try_proofs);
        try_one(&t);
        bench_clear(b);
        arena_destroy(t.mem);
    }
    bench_destroy(b);
    print_message("%" PRIu64 " kernels, of which %" PRIu64 " failed\n", count, sums.failed_kernels);
    return sums;
}

static void what_is_proved_is_safe(void **state)
{
    (void)state;
    totals sums = try_kernels(try_proofs, PROOF_KERNELS);
    print_message("%" PRIu64 " launches ran %" PRIu64 " sites; %" PRIu64 " were safe, %" PRIu64
                  " proved alone and %" PRIu64 " by a verdict\n",
                  sums.launches, sums.sites_run, sums.sites_safe, sums.proved, sums.remembered);
    assert_int_equal(sums.failed_kernels, 0);
    assert_true(sums.sites_run - sums.sites_safe > sums.sites_run / 10);
    assert_true(sums.proved > sums.sites_safe / 2);
    assert_true(sums.remembered > sums.sites_safe / 3);
}

static void twins_report_exactly_the_faults(void **state)
{
    (void)state;
    totals sums = try_kernels(try_twins, TWIN_KERNELS);
    print_message("%" PRIu64 " runs of twins met %" PRIu64 " faulty sites; %" PRIu64
                  " launches were valid; %" PRIu64 " kernels lacked a root and were left out\n",
                  sums.twin_runs, sums.faulty_sites, sums.valid_runs, sums.rootless_kernels);
    assert_int_equal(sums.failed_kernels, 0);
    assert_true(sums.valid_runs > 0 && sums.faulty_sites > sums.twin_runs / 2);
}

/* An argument is a pattern for the tests' names. */
int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(what_is_proved_is_safe),
                                       cmocka_unit_test(twins_report_exactly_the_faults)};
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
