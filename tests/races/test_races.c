/* Holds racecheck's proof and its twins to the races that random kernels really have. SEED and
 * KERNELS in the environment choose which are tried. */
#include "instrument/bounds/pass.h"
#include "instrument/races/pass.h"
#include "prove/races/races.h"
#include "ptx/parse.h"
#include "races/racy_kernel.h"

#include <inttypes.h>
#include <setjmp.h>
#include <stdio.h>

#include <cmocka.h>

enum { PAGES = 2048, BUFFER_BYTES = ELEMENTS * ELEMENT_BYTES, EXTRA_BYTES = 512 };

/* Mapped as a whole. */
typedef struct {
    _Alignas(256) uint8_t buffers[3 * BUFFER_BYTES];
    _Alignas(256) uint8_t variables[4096];
    uint32_t indices[MAX_BLOCKS * MAX_THREADS], results[MAX_BLOCKS * MAX_THREADS];
    device_state state;
    mailbox mail;
    sync_object objects[1 << SYNC_OBJECT_BITS];
    race_cell pages[PAGES * PAGE_CELLS];
    uint64_t page_keys[PAGES];
} device;

typedef struct {
    device *device;
    exec_memory *memory;
    size_t variable_bytes;
    uint32_t generation;

    arena *mem;
    str text;
    exec_launch launch;
    racy_arguments arguments;
} bench;

typedef struct {
    unsigned kernels, racy, found, clean, proved, failed;
} totals;

static void *place(const ptx_symbol *variable, uint64_t size_bytes, unsigned align_bytes,
                   void *self)
{
    (void)variable, (void)align_bytes;
    bench *b = self;
    uint8_t *at = b->device->variables + b->variable_bytes;
    b->variable_bytes += ALIGN_UP(size_bytes, 256);
    return b->variable_bytes <= sizeof b->device->variables ? memset(at, 0, size_bytes) : NULL;
}

static ptx_module *parse(const bench *b, str text)
{
    ptx_module *m;
    diag d;
    if (ptx_parse(b->mem, text, &m, &d) != ST_OK)
        fail_msg("%s", d.message);
    return m;
}

static void run(bench *b, str text, const void *arguments, const exec_observer *observer)
{
    exec_program *loaded = NULL;
    diag d;
    b->variable_bytes = 0;
    if (exec_program_load(parse(b, text), place, b, &loaded, &d) != ST_OK)
        fail_msg("%s", d.message);
    if (observer)
        exec_program_observe(loaded, observer);
    else
        *(twin_link *)exec_program_variable(loaded, TWIN_LINK_NAME, NULL) =
            (twin_link){.state = &b->device->state};
    b->launch.arguments = arguments;
    if (exec_run(exec_program_kernel(loaded, "k"), &b->launch, &d) != EXEC_OK)
        fail_msg("%s\n%s", d.message, b->text.at);
    exec_program_destroy(loaded);
}

/* The second buffer may be the first, or overlap it. */
static void roll_launch(bench *b, dice *d)
{
    static const uint32_t shapes[][2] = {{32, 1}, {64, 1}, {96, 1}, {128, 1}, {16, 4}, {32, 4}};
    static const uint64_t distances[] = {0, ELEMENT_BYTES, 4096};
    const uint32_t *shape = ROLL_AMONG(d, shapes);
    uint64_t first = (uintptr_t)b->device->buffers;
    b->launch = (exec_launch){.grid = {1 + roll(d, MAX_BLOCKS), 1, 1},
                              .block = {shape[0], shape[1], 1},
                              .dynamic_shared_bytes = BUFFER_BYTES,
                              .memory = b->memory,
                              .max_workers = 1};
    b->arguments = (racy_arguments){{first, first + 2 * (uint64_t)BUFFER_BYTES},
                                    (uintptr_t)b->device->indices,
                                    (uintptr_t)b->device->results,
                                    1 + roll(d, 3)};
    if (one_in(d, 4))
        b->arguments.buffers[1] = first + ROLL_AMONG(d, distances);
    bool collides = one_in(d, 2);
    for (size_t i = 0; i < COUNT_OF(b->device->indices); i++)
        b->device->indices[i] = collides && one_in(d, 20) ? roll(d, 64) : i ^ 5;
    b->text = racy_kernel_generate(b->mem, d, shape);
}

static proof_input input_of(int64_t value, bool is_pointer)
{
    return (proof_input){
        {value, value, 1}, is_pointer, .align_bytes = 4, .room = {0, BUFFER_BYTES}};
}

static void prove_launch(const bench *b, const program *p, proof *out)
{
    const prover *plain = prover_create(p);
    proof_input *inputs = ARENA_ARRAY(b->mem, proof_input, GRID_INPUTS + plain->slots.count);
    slot_alias *aliases = ARENA_ARRAY(b->mem, slot_alias, plain->slots.count);
    int64_t distance = (int64_t)(b->arguments.buffers[1] - b->arguments.buffers[0]);
    for (int axis = 0; axis < GRID_INPUTS; axis++)
        inputs[axis] = input_of(b->launch.grid[axis], false);
    for (uint32_t i = 0; i < plain->slots.count; i++) {
        argument_slot slot = plain->slots.at[i];
        int64_t value = 0;
        memcpy(&value, (const char *)&b->arguments + slot.offset_bytes, slot.width_bytes);
        inputs[GRID_INPUTS + i] = input_of(value, slot.may_point);
        aliases[i] = (slot_alias){.first = i, .is_pointer = slot.may_point};
        if (i && slot.offset_bytes == sizeof(uint64_t) && distance < BUFFER_BYTES)
            aliases[i] = (slot_alias){distance, 0, .is_pointer = true, .is_distance_known = true};
    }
    proof_launch launch = {inputs, .shared_bytes = BUFFER_BYTES};
    memcpy(launch.block, b->launch.block, sizeof launch.block);
    prove(race_prover_create(b->mem, plain, race_facts_find(p), aliases), &launch, out);
}

static uint32_t line_of(const ptx_loc *loc)
{
    return loc ? loc->line : 0;
}

static race_table collect_reports(device *dev, const twin_layout *layout)
{
    race_table reported = {0};
    for (device_report *r = dev->mail.reports; r < dev->mail.reports + MAX_REPORTS; r++) {
        if (!r->kind)
            continue;
        assert_int_equal(r->kind, FAULT_OF_TOOL);
        race_details details;
        memcpy(&details, r->details, sizeof details);
        reported.with[line_of(layout->places.at[(uint32_t)r->place - 1].loc)] |=
            1 << line_of(layout->places.at[details.other_place - 1].loc);
        r->kind = 0;
    }
    dev->state = (device_state){.mail = &dev->mail};
    return reported;
}

/* The pool is never cleared, as in a real run. */
static race_table run_twin(bench *b, program *p, const site_needs *needs)
{
    bounds_config none = {.needs = ARENA_ARRAY(b->mem, site_needs, p->site_count + 1)};
    twin_pass *passes[] = {races_pass_create(p, needs), bounds_pass(&none, p), NULL};
    twin_layout layout;
    strbuf text = {0};
    diag d;
    if (instrument(p, passes, &(instrument_options){0}, &layout, &text, &d) != ST_OK)
        fail_msg("%s", d.message);
    struct {
        racy_arguments own;
        uint8_t extra[EXTRA_BYTES];
    } arguments = {b->arguments};
    device *dev = b->device;
    race_launch data = {dev->page_keys,
                        dev->pages,
                        dev->objects,
                        .watched_bytes = INT64_MAX,
                        .page_count = PAGES,
                        .generation = ++b->generation,
                        .shared_slots = 1 + b->generation % MAX_BLOCKS,
                        .reports_same_value = true};
    memcpy(arguments.extra + layout.data.offset_bytes[TOOL_RACECHECK], &data, sizeof data);
    run(b, (str){text.at, text.length}, &arguments, NULL);
    strbuf_free(&text);
    return collect_reports(dev, &layout);
}

static bool has_any(const race_table *table)
{
    return memcmp(table, &(race_table){0}, sizeof *table) != 0;
}

static const char *try_kernel(bench *b, totals *sums)
{
    run(b, b->text, &b->arguments, &truth_observer);
    race_table truth = truth_of_last_launch();
    program *p = program_analyse(parse(b, b->text), NULL);
    proof result;
    prove_launch(b, p, &result);
    const char *failure = NULL;
    VEC_EACH (s, p->routines.at[0]->sites)
        if (!result.needs[s->id] && truth.with[line_of(s->instr->loc)])
            failure = arena_printf(b->mem, "the race at line %u was proved", s->instr->loc->line);
    race_table reported = run_twin(b, p, result.needs);
    for (unsigned line = 0; line < MAX_LINES; line++)
        if (reported.with[line] & ~truth.with[line])
            failure = arena_printf(b->mem, "the race at line %u is none", line);
    *(has_any(&truth) ? &sums->racy : &sums->clean) += 1;
    sums->found += has_any(&reported);
    sums->proved += !result.unproved_count;
    proof_free(&result);
    return failure;
}

static uint64_t setting(const char *name, uint64_t usual)
{
    const char *text = getenv(name);
    return text ? strtoull(text, NULL, 0) : usual;
}

static void races_are_found_and_none_is_made_up(void **state)
{
    (void)state;
    bench b = {aligned_alloc(_Alignof(device), sizeof(device)), exec_memory_create()};
    assert_non_null(b.device);
    memset(b.device, 0, sizeof(device));
    b.device->state.mail = &b.device->mail;
    exec_memory_map(b.memory, (uintptr_t)b.device, sizeof(device), true);
    totals sums = {0};
    for (uint64_t seed = setting("SEED", 1); sums.kernels < setting("KERNELS", 400); seed++) {
        b.mem = arena_create();
        roll_launch(&b, &(dice){seed});
        const char *failure = try_kernel(&b, &sums);
        if (failure)
            print_error("SEED=%" PRIu64 ": %s\n", seed, failure);
        if (failure && setting("KERNELS", 0) == 1)
            fputs(b.text.at, stderr);
        sums.failed += failure != NULL;
        sums.kernels++;
        arena_destroy(b.mem);
    }
    exec_memory_destroy(b.memory);
    free(b.device);
    print_message("%u kernels had races, and %u were reported; %u had none, and %u were proved\n",
                  sums.racy, sums.found, sums.clean, sums.proved);
    assert_int_equal(sums.failed, 0);
    assert_true(sums.found >= sums.racy - sums.racy / 200); /* a cell keeps only four accesses */
    assert_true(sums.racy > sums.kernels / 5 && sums.proved > sums.kernels / 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(races_are_found_and_none_is_made_up)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
