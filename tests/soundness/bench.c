/* The host's side of the launches. */
#include "soundness/bench.h"

#include "ptx/parse.h"

#include <setjmp.h>

#include <cmocka.h>

enum { STORAGE_BYTES = (1 << WINDOW_BITS) + 64, VARIABLE_BYTES = 1 << 20, RANGE_BITS = 5 };
enum { BUFFER_LEVEL = 2 };

/* Mapped as a whole. */
typedef struct {
    _Alignas(64) range_entry ranges[1 << RANGE_BITS];
    _Alignas(64) uint8_t storage[BUFFER_COUNT][STORAGE_BYTES];
    _Alignas(256) uint8_t variables[VARIABLE_BYTES];
    device_state state;
    mailbox mail;
} device;

struct bench {
    device *device;
    exec_memory *memory;
    size_t variable_bytes;
    VEC(exec_program *) programs;
};

/* Loaded indices are mostly small, whatever their width. */
static void fill_inputs(device *dev)
{
    dice d = {1};
    for (size_t i = 0; i < STORAGE_BYTES; i++) {
        dev->storage[OBJECT_IN_0][i] = i % 4 ? 0 : roll(&d, 40);
        dev->storage[OBJECT_IN_1][i] = one_in(&d, 3) ? 0xFF : one_in(&d, 2) ? roll(&d, 256) : 0;
    }
}

bench *bench_create(void)
{
    bench *b = heap_alloc(sizeof *b);
    b->device = aligned_alloc(_Alignof(device), sizeof(device));
    assert_non_null(b->device);
    memset(b->device, 0, sizeof(device));
    b->memory = exec_memory_create();
    exec_memory_map(b->memory, (uintptr_t)b->device, sizeof(device), true);
    b->device->state.ranges = (uintptr_t)b->device->ranges + RANGE_BITS;
    b->device->state.mail = &b->device->mail;
    fill_inputs(b->device);
    return b;
}

void bench_clear(bench *b)
{
    while (b->programs.count)
        exec_program_destroy(VEC_POP(b->programs));
    b->variable_bytes = 0;
}

void bench_destroy(bench *b)
{
    bench_clear(b);
    VEC_FREE(b->programs);
    exec_memory_destroy(b->memory);
    free(b->device);
    free(b);
}

static void *place(const ptx_symbol *variable, uint64_t size_bytes, unsigned align_bytes,
                   void *self)
{
    (void)variable, (void)align_bytes;
    bench *b = self;
    uint8_t *at = b->device->variables + b->variable_bytes;
    b->variable_bytes += ALIGN_UP(size_bytes, 256);
    return b->variable_bytes <= VARIABLE_BYTES ? memset(at, 0, size_bytes) : NULL;
}

exec_program *bench_load(bench *b, arena *mem, str ptx)
{
    ptx_module *m;
    exec_program *loaded = NULL;
    diag d;
    if (ptx_parse_lazily(mem, ptx, &m, &d) != ST_OK ||
        exec_program_load(m, place, b, &loaded, &d) != ST_OK)
        fail_msg("%s", d.message);
    VEC_PUSH(NULL, b->programs, loaded);
    return loaded;
}

kernel_arguments bench_arguments(const bench *b, const scenario *s)
{
    kernel_arguments a = {.wide_number = s->wide_number};
    for (int i = 0; i < BUFFER_COUNT; i++)
        a.buffers[i] = (uintptr_t)b->device->storage[i] + (1 << (WINDOW_BITS - 1)) + s->skew[i];
    a.end = a.buffers[0] + s->end_bytes;
    memcpy(a.numbers, s->numbers, sizeof a.numbers);
    return a;
}

bool scenario_room(const scenario *s, uint32_t offset_bytes, reach *room)
{
    if (offset_bytes > offsetof(kernel_arguments, end))
        return false;
    if (offset_bytes < offsetof(kernel_arguments, end))
        *room = s->rooms[offset_bytes / sizeof(uint64_t)];
    else
        *room = (reach){s->rooms[0].before + s->end_bytes, s->rooms[0].after - s->end_bytes};
    return room->before >= 0 && room->after >= 0;
}

/* A skewed pointer is not split, since an aligned access could lie across it. */
bool scenario_has_base(const scenario *s, uint32_t offset_bytes)
{
    reach room;
    size_t buffer = offset_bytes / sizeof(uint64_t);
    return scenario_room(s, offset_bytes, &room) &&
           (!room.before || (s->is_pool && buffer < BUFFER_COUNT && !s->skew[buffer]));
}

bool scenario_is_real(const scenario *s)
{
    bool is_real = s->grid[0] <= MAX_BLOCKS_RUN;
    for (int i = 0; i < OBJECT_COUNT; i++)
        is_real &= s->rooms[i].before <= WINDOW_REACH && s->rooms[i].after <= WINDOW_REACH;
    return is_real;
}

static bool run(bench *b, exec_program *p, const scenario *s, const void *arguments, outcome *out,
                diag *d)
{
    uint8_t *outputs = (uint8_t *)&b->device->storage + OBJECT_OUT_0 * STORAGE_BYTES;
    uint32_t *checksum = exec_program_variable(p, "checksum", NULL);
    exec_launch launch = {.grid = {MIN(s->grid[0], MAX_BLOCKS_RUN), s->grid[1], 1},
                          .block = {s->block[0], s->block[1], 1},
                          .dynamic_shared_bytes = MIN(s->rooms[OBJECT_DYNAMIC].after, WINDOW_REACH),
                          .arguments = arguments,
                          .memory = b->memory,
                          .max_workers = 1};
    *checksum = 0;
    memset(outputs, 0, 2 * STORAGE_BYTES);
    exec_result result = exec_run(exec_program_kernel(p, "k"), &launch, d);
    if (out)
        *out = (outcome){*checksum, hash_bytes(outputs, 2 * STORAGE_BYTES)};
    return result == EXEC_OK;
}

const account *run_reference(bench *b, exec_program *reference, const scenario *s, outcome *out)
{
    account *truth = exec_program_variable(reference, "account", NULL);
    *truth = (account){.grid_width = s->grid[0]};
    for (int i = 0; i < OBJECT_COUNT; i++) {
        truth->limits[i].lowest = -s->rooms[i].before;
        truth->limits[i].highest = s->rooms[i].after;
        for (int n = 0; n < MAX_ACCESSES; n++)
            truth->tallies[n][i] = (tally){INT64_MAX, INT64_MIN};
    }
    kernel_arguments arguments = bench_arguments(b, s);
    diag d;
    if (!run(b, reference, s, &arguments, out, &d))
        fail_msg("the reference failed: %s", d.message);
    return truth;
}

bool run_original(bench *b, exec_program *original, const scenario *s, outcome *out, diag *d)
{
    kernel_arguments arguments = bench_arguments(b, s);
    return run(b, original, s, &arguments, out, d);
}

typedef struct {
    kernel_arguments own;
    call_origin origin;
    bounds passed[sizeof(kernel_arguments) / sizeof(uint64_t)];
} twin_arguments;

static twin_arguments add_bounds(const bench *b, const twin_kernel *k, const scenario *s)
{
    twin_arguments a = {bench_arguments(b, s)};
    for (size_t i = 0; i < k->argument_offsets.count; i++) {
        int64_t at;
        reach room;
        memcpy(&at, (const char *)&a.own + k->argument_offsets.at[i], sizeof at);
        if (!scenario_room(s, k->argument_offsets.at[i], &room))
            continue;
        if (scenario_has_base(s, k->argument_offsets.at[i]))
            a.passed[i] =
                (bounds){at, at + room.after, BOUNDS_FIRM | (room.before ? BOUNDS_ADJOINS : 0),
                         room.after / 4, room.before};
        else
            a.passed[i] = (bounds){at - room.before, at + room.after};
    }
    return a;
}

static void list_range(device *dev, int64_t lo, int64_t hi)
{
    unsigned shift = range_cell_shift(BUFFER_LEVEL);
    for (int64_t cell = lo >> shift; lo < hi && cell <= (hi - 1) >> shift; cell++) {
        uint32_t at = range_first_entry((uint64_t)cell << shift, BUFFER_LEVEL, RANGE_BITS);
        while (dev->ranges[at].lo)
            at = (at + 1) % COUNT_OF(dev->ranges);
        dev->ranges[at] = (range_entry){lo, hi};
    }
}

static twin_link list_buffers(device *dev, const scenario *s, const kernel_arguments *a)
{
    memset(dev->ranges, 0, sizeof dev->ranges);
    dev->state.range_levels = 1 << BUFFER_LEVEL;
    for (int i = 0; s->lists_ranges && i < BUFFER_COUNT; i++) {
        int64_t at = (int64_t)a->buffers[i], lo = at - s->rooms[i].before;
        int64_t base = !s->lists_pools && scenario_has_base(s, i * sizeof(uint64_t)) ? at : lo;
        list_range(dev, lo, base);
        list_range(dev, base, at + s->rooms[i].after);
    }
    uint64_t region = (uintptr_t)dev >> ARENA_CLASS_BITS;
    return (twin_link){.state = &dev->state,
                       .arena = s->has_arena ? (region - BUFFER_LEVEL) << ARENA_CLASS_BITS : 0};
}

bool run_twin(bench *b, exec_program *twin, const twin_layout *layout, const scenario *s,
              outcome *out, uint64_t faults[CHECKSUM_LINE], diag *d)
{
    device *dev = b->device;
    twin_arguments arguments = add_bounds(b, &layout->kernels.at[0], s);
    *(twin_link *)exec_program_variable(twin, TWIN_LINK_NAME, NULL) =
        list_buffers(dev, s, &arguments.own);
    bool has_ended = run(b, twin, s, &arguments, out, d);
    memset(faults, 0, CHECKSUM_LINE * sizeof *faults);
    for (size_t i = 0; i < MAX_REPORTS; i++) {
        device_report *r = &dev->mail.reports[i];
        if (r->kind && r->kind < FAULT_DOUBTFUL)
            faults[layout->places.at[(uint32_t)r->place - 1].loc->line - 1] +=
                dev->state.report_counts[i];
        r->kind = 0;
    }
    dev->state = (device_state){dev->state.ranges, .mail = &dev->mail};
    return has_ended;
}
