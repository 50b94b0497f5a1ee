/* Holds lifted code to what the random kernels of tests/soundness really do. The assembler compiles
 * each for one architecture, and its PTX runs on the CPU device.
 *
 * LIFT_KERNELS sets how many kernels are tried, LIFT_SEED the first one's seed and LIFT_SM their
 * architecture. LIFT_KEEP names a folder that keeps the last one, and shows each difference.
 *
 * A few seeds in a thousand fail because the assembler departs from the PTX: it unrolls a loop as
 * if its counter could not overflow, and gives `bfi` no mask if the field passes the word's end. */
#include "base/file.h"
#include "lift/interpreter.h"
#include "ptx/parse.h"
#include "soundness/scenarios.h"

#include <inttypes.h>
#include <setjmp.h>
#include <stdio.h>

#include <cmocka.h>

enum { KERNELS = 60, LAUNCHES = 8, DECLARED_BYTES = 16 };
static const unsigned architectures[] = {90, 80, 90, 100, 90, 120, 90, 89};

typedef struct {
    uint64_t failed_kernels, faulty_sites, safe_sites, proved_sites, proved_from_ptx;
    uint64_t launches, lost_launches, compared, agreeing, rooted_runs, rootless_runs;
} totals;

typedef struct {
    uint64_t seed;
    unsigned sm;
    dice dice;
    arena *mem;
    bench *bench;
    totals *totals;
    const char *folder;

    random_kernel kernel;
    exec_program *reference;
    scenario now;
    const account *truth;
    cubin file;
    lifted lifted;
    unsigned *lines; /* by site; 0 for one that is no access of the generator's */
    const program *source;
    const site *originals[CHECKSUM_LINE]; /* by line */
    tally seen[MAX_ACCESSES][OBJECT_COUNT];
    bool has_failed;
} trial;

static void note_failure(trial *t, unsigned line, const char *what)
{
    if (t->has_failed)
        return;
    fprintf(stderr, "seed %" PRIu64 " for sm_%u: access %u %s\n", t->seed, t->sm, line, what);
    scenario_print(&t->now);
    t->has_failed = true;
    t->totals->failed_kernels++;
}

static void fit_scenario(trial *t, unsigned object_count)
{
    scenario_open(&t->now, object_count);
    t->truth = run_reference(t->bench, t->reference, &t->now, NULL);
    scenario_fit(&t->now, object_count, t->truth, t->kernel.access_count, &t->dice);
}

/* ---- Compiling ---- */

static str write_module(trial *t, const char *functions, const char *body)
{
    int64_t sizes[OBJECT_COUNT];
    for (object_id object = 0; object < OBJECT_COUNT; object++)
        sizes[object] = t->reference ? t->now.rooms[object].after : DECLARED_BYTES;
    return kernel_module(t->mem, functions, body, sizes);
}

static bool is_number(uint32_t offset_bytes, const void *context)
{
    return context && offset_bytes >= offsetof(kernel_arguments, wide_number);
}

static status compile_and_lift(trial *t, str text, diag *d)
{
    const char *source = arena_printf(t->mem, "%s/k.ptx", t->folder);
    const char *binary = arena_printf(t->mem, "%s/k.cubin", t->folder);
    str bytes;
    status st = file_replace(source, text, d);
    /* NOLINTNEXTLINE(cert-env33-c): the command is our own. */
    if (st == ST_OK && system(arena_printf(t->mem, "'%s' -w -lineinfo -arch=sm_%u '%s' -o '%s'",
                                           PTXAS, t->sm, source, binary)))
        return DIAG(d, ST_SYSTEM, "the assembler failed");
    if (st != ST_OK || (st = file_read(t->mem, binary, &bytes, d)) != ST_OK ||
        (st = cubin_open(t->mem, bytes, &t->file, d)) != ST_OK ||
        (st = lifted_decode(t->mem, &t->file, "k", &t->lifted, d)) != ST_OK ||
        (st = lifted_lift(t->mem, &t->lifted, d)) != ST_OK)
        return st;
    return lifted_analyse(t->mem, &t->lifted, &(argument_hints){is_number, t}, d);
}

static bool is_spare(const site *s)
{
    return s->root && s->root->symbol && text_starts_with(s->root->symbol->name, SPARE_PREFIX);
}

static void analyse_source(trial *t, str text)
{
    ptx_module *m = NULL;
    assert_int_equal(ptx_parse(t->mem, text, &m, &(diag){0}), ST_OK);
    t->source = program_analyse(m, &(argument_hints){is_number, t});
    VEC_EACH (r, t->source->routines)
        VEC_EACH (s, (*r)->sites)
            if (!is_spare(s) && s->instr->loc->line < CHECKSUM_LINE)
                t->originals[s->instr->loc->line] = s;
}

/* The assembler drops the lanes of a load that are not used, and joins neighbours. */
static bool is_as_written(const trial *t, const site *s)
{
    const site *original = t->originals[t->lines[s->id]];
    return original && s->width_bytes == original->width_bytes && s->role == original->role;
}

static void find_lines(trial *t)
{
    const cubin_lines *table = cubin_read_lines(t->mem, &t->lifted.kernel);
    t->lines = ARENA_ARRAY(t->mem, unsigned, t->lifted.sites->count);
    VEC_EACH (s, *t->lifted.sites) {
        cubin_sources at =
            cubin_source_at(t->mem, table, (s->instr->origin - 1) * SASS_INSTR_BYTES);
        if (at.count && at.at[0].line <= t->kernel.access_count && !is_spare(s))
            t->lines[s->id] = at.at[0].line;
    }
}

static const described_launch *describe(trial *t)
{
    const scenario *s = &t->now;
    kernel_arguments arguments = bench_arguments(t->bench, s);
    described_launch *launch = ARENA_NEW(t->mem, described_launch);
    *launch = (described_launch){
        {s->grid[0], s->grid[1], 1}, {s->block[0], s->block[1], 1}, s->rooms[OBJECT_DYNAMIC].after};
    memcpy(launch->bytes, &arguments, sizeof arguments);
    for (size_t word = 0; word < sizeof arguments / sizeof(uint64_t); word++)
        launch->is_pointer[word] = scenario_room(s, word * sizeof(uint64_t), &launch->rooms[word]);
    return launch;
}

/* ---- Proofs ---- */

/* Machine code holds shared and local accesses only to the block's and the thread's memory. */
static bool is_told_apart(object_id object)
{
    return object < BUFFER_COUNT || object == OBJECT_VARIABLE;
}

/* The low bits of a copy's source address carry its size, so the machine cannot see that the
 * address was misaligned. */
static bool is_garbled(const trial *t, unsigned line, object_id object)
{
    return t->originals[line]->extent == EXTENT_OPERAND &&
           t->truth->tallies[line - 1][object].misaligned;
}

/* The assembler may copy an access. If every copy is proved, so is the access. */
static void check_proof_of_line(trial *t, const proof *result, const proof *of_source,
                                unsigned line, object_id object)
{
    const tally *truth = &t->truth->tallies[line - 1][object];
    site_needs needs = 0;
    bool has_site = false, is_narrowed = false;
    VEC_EACH (s, *t->lifted.sites) {
        if (t->lines[s->id] == line) {
            needs |= result->needs[s->id];
            has_site |= is_as_written(t, s);
            is_narrowed |= s->width_bytes < t->originals[line]->width_bytes;
        }
    }
    if (!has_site || is_narrowed || !truth->runs || is_garbled(t, line, object))
        return;
    if (truth->outside && is_told_apart(object) && !(needs & NEEDS_BOUNDS))
        note_failure(t, line, "is proved to be in bounds");
    if (truth->misaligned && !needs)
        note_failure(t, line, "is proved to be aligned");
    t->totals->faulty_sites += truth->faulty != 0;
    t->totals->safe_sites += !truth->faulty;
    t->totals->proved_sites += !truth->faulty && !needs;
    bool was_proved = !truth->faulty && !of_source->needs[t->originals[line]->id];
    t->totals->proved_from_ptx += was_proved;
    if (was_proved && needs && getenv("LIFT_KEEP"))
        fprintf(stderr, "seed %" PRIu64 ": access %u is proved only from PTX\n", t->seed, line);
}

static void check_proof(trial *t, const described_launch *launch)
{
    proof result, of_source;
    launch_prove(t->mem, launch, t->source, 0, &of_source);
    launch_prove(t->mem, launch, t->lifted.program, t->lifted.kernel.shared_bytes, &result);
    for (unsigned line = 1; line <= t->kernel.access_count; line++)
        for (object_id object = 0; object < OBJECT_COUNT; object++)
            check_proof_of_line(t, &result, &of_source, line, object);
    proof_free(&of_source);
    proof_free(&result);
}

/* ---- Addresses ---- */

/* Both shared objects count as one here. */
static object_id object_of(const root *r)
{
    if (r->kind == ROOT_ARGUMENT)
        return r->offset_bytes / sizeof(uint64_t) % BUFFER_COUNT;
    if (r->symbol->space == SPACE_GLOBAL)
        return OBJECT_VARIABLE;
    return r->symbol->space == SPACE_SHARED ? OBJECT_SHARED : OBJECT_LOCAL;
}

static bool lies_within(const tally *t, int64_t first, int64_t end)
{
    return t->runs && t->lowest <= first && end <= t->highest;
}

/* The assembler may also join accesses, so any of them will do. */
static bool was_really_touched(const trial *t, object_id object, int64_t first, int64_t end)
{
    bool has_first = false, has_last = false;
    for (unsigned n = 0; n < t->kernel.access_count; n++) {
        const tally *real = &t->truth->tallies[n][object];
        has_first |= lies_within(real, first, first);
        has_last |= lies_within(real, end, end);
    }
    return has_first && has_last;
}

/* As the reference does: a faulty load gives zeros, and another wraps around in the window. */
static void load_input(const trial *t, object_id object, const landing *at, uint8_t *bytes)
{
    reach room = t->now.rooms[object];
    uint32_t width_bytes = t->originals[t->lines[at->site->id]]->width_bytes;
    if (at->offset_bytes < -room.before || at->offset_bytes > room.after - width_bytes ||
        at->address % width_bytes)
        return;
    int64_t folded =
        (int64_t)((uint64_t)at->offset_bytes << (64 - WINDOW_BITS)) >> (64 - WINDOW_BITS);
    memcpy(bytes, (const void *)(uintptr_t)(at->address - at->offset_bytes + folded),
           at->size_bytes);
}

static bool note_landing(void *context, const landing *at, uint8_t *bytes)
{
    trial *t = context;
    unsigned line = t->lines[at->site->id];
    if (line)
        ++*(at->root ? &t->totals->rooted_runs : &t->totals->rootless_runs);
    if (!line || !at->root)
        return false;
    object_id object = object_of(at->root);
    int64_t first = at->offset_bytes;
    if (at->root->offset_bytes == offsetof(kernel_arguments, end))
        first += t->now.end_bytes;
    int64_t end = (int64_t)((uint64_t)first + at->size_bytes);
    if (is_garbled(t, line, object))
        return false;
    if (is_told_apart(object) && !was_really_touched(t, object, first, end))
        note_failure(t, line,
                     arena_printf(t->mem, "lands at %" PRId64 " of object %u", first, object));
    tally *seen = &t->seen[line - 1][object];
    if (is_as_written(t, at->site))
        *seen = (tally){seen->runs ? MIN(seen->lowest, first) : first,
                        seen->runs ? MAX(seen->highest, end) : end, seen->runs + 1};
    if (object >= OBJECT_OUT_0)
        return false;
    landing in_object = *at;
    in_object.offset_bytes = first;
    load_input(t, object, &in_object, bytes);
    return true;
}

/* The reference's later blocks stand for the last ones of the grid. */
static bool interpret_grid(trial *t, const described_launch *launch)
{
    const scenario *s = &t->now;
    uint32_t width = MIN(s->grid[0], MAX_BLOCKS_RUN), threads = s->block[0] * s->block[1];
    thread_run run = {t->lifted.program->routines.at[0], launch, t->lifted.kernel.shared_bytes,
                      .touch = note_landing, .context = t};
    for (uint32_t i = 0; i < width * s->grid[1] * threads; i++) {
        uint32_t x = i / threads % width;
        run.block_index[0] = x ? x + s->grid[0] - width : 0;
        run.block_index[1] = i / threads / width;
        run.thread_index[0] = i % s->block[0];
        run.thread_index[1] = i % threads / s->block[0];
        if (!thread_interpret(&run))
            return false;
    }
    return true;
}

/* Where an object starts in shared memory or on the stack is the assembler's choice. */
static void compare_spans(trial *t, unsigned line, object_id object)
{
    const tally *real = &t->truth->tallies[line - 1][object];
    const tally *seen = &t->seen[line - 1][object == OBJECT_DYNAMIC ? OBJECT_SHARED : object];
    uint64_t span = (uint64_t)real->highest - real->lowest;
    if (!real->runs || !seen->runs || (!is_told_apart(object) && real->outside))
        return;
    bool agrees = (uint64_t)seen->highest - seen->lowest == span &&
                  (seen->lowest == real->lowest || !is_told_apart(object));
    t->totals->compared++;
    t->totals->agreeing += agrees;
    if (!agrees && getenv("LIFT_KEEP"))
        fprintf(stderr,
                "seed %" PRIu64 ": access %u of object %u spans %" PRId64 " to %" PRId64
                ", not %" PRId64 " to %" PRId64 "\n",
                t->seed, line, object, seen->lowest, seen->highest, real->lowest, real->highest);
}

static void check_addresses(trial *t, const described_launch *launch)
{
    memset(t->seen, 0, sizeof t->seen);
    t->totals->launches++;
    if (!interpret_grid(t, launch)) {
        t->totals->lost_launches++;
        if (getenv("LIFT_KEEP"))
            fprintf(stderr, "seed %" PRIu64 ": an unknown value decides\n", t->seed);
        return;
    }
    for (unsigned line = 1; line <= t->kernel.access_count; line++)
        for (object_id object = 0; object < OBJECT_COUNT; object++)
            compare_spans(t, line, object);
}

/* ---- Trials ---- */

/* The assembler takes every loop to end, so a launch with one that may not says nothing. */
static void try_launches(trial *t)
{
    for (int i = 0; i < LAUNCHES; i++) {
        t->truth = run_reference(t->bench, t->reference, &t->now, NULL);
        const described_launch *launch = describe(t);
        if (!t->truth->ran_out_of_fuel) {
            check_proof(t, launch);
            check_addresses(t, launch);
        }
        scenario next = scenario_create(&t->dice);
        memcpy(next.rooms, t->now.rooms, sizeof next.rooms);
        t->now = next;
        fit_scenario(t, FIRST_DECLARED);
    }
}

static void try_kernel(trial *t)
{
    diag d;
    t->kernel = kernel_generate(t->mem, &t->dice, true);
    t->reference = bench_load(t->bench, t->mem, write_module(t, "", t->kernel.reference_body));
    t->now = scenario_create(&t->dice);
    fit_scenario(t, OBJECT_COUNT);
    str text = write_module(t, t->kernel.functions, t->kernel.body);
    analyse_source(t, text);
    if (compile_and_lift(t, text, &d) != ST_OK) {
        note_failure(t, 0, d.message);
        return;
    }
    find_lines(t);
    try_launches(t);
}

static void lifted_kernels_do_what_their_ptx_does(void **state)
{
    (void)state;
    totals sums = {0};
    bench *b = bench_create();
    const char *folder = getenv("LIFT_KEEP") ? getenv("LIFT_KEEP") : SCRATCH_FOLDER;
    uint64_t first = chosen_number("LIFT_SEED", 1),
             end = first + chosen_number("LIFT_KERNELS", KERNELS);
    for (uint64_t seed = first; seed < end; seed++) {
        unsigned sm = chosen_number("LIFT_SM", architectures[seed % COUNT_OF(architectures)]);
        trial t = {seed, sm, {seed << 32}, arena_create(), b, &sums, folder};
        try_kernel(&t);
        bench_clear(b);
        arena_destroy(t.mem);
    }
    bench_destroy(b);
    print_message("%" PRIu64 " accesses were faulty and %" PRIu64 " safe, of which %" PRIu64
                  " were proved, and %" PRIu64 " from PTX\n%" PRIu64 " of %" PRIu64
                  " launches were followed; %" PRIu64 " of %" PRIu64 " spans agreed; %" PRIu64
                  " of %" PRIu64 " runs had no root\n",
                  sums.faulty_sites, sums.safe_sites, sums.proved_sites, sums.proved_from_ptx,
                  sums.launches - sums.lost_launches, sums.launches, sums.agreeing, sums.compared,
                  sums.rootless_runs, sums.rootless_runs + sums.rooted_runs);
    assert_int_equal(sums.failed_kernels, 0);
    assert_true(sums.faulty_sites > sums.safe_sites / 10);
    assert_true(sums.proved_sites > sums.proved_from_ptx * 9 / 10);
    assert_true(sums.lost_launches < sums.launches / 3);
    assert_true(sums.compared - sums.agreeing < sums.compared / 20);
    assert_true(sums.rootless_runs < sums.rooted_runs / 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(lifted_kernels_do_what_their_ptx_does)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
