/* Records every access of a launch with the barriers that its thread has passed, and compares all
 * pairs. The barriers' groups nest, so two accesses are ordered only by one that holds both
 * threads.
 */
#include "races/racy_kernel.h"

typedef enum { OF_HALF_WARP, OF_WARP, OF_GROUP, OF_BLOCK, LEVELS } level;

typedef struct {
    uint32_t passed[LEVELS]; /* barriers that hold at least so many threads */
} progress;

typedef struct {
    uint64_t address; /* in shared memory, with the block's number above it */
    uint32_t size_bytes, block, thread, line;
    bool writes, is_atomic, is_for_block;
    progress when;
} event;

static VEC(event) events;
static progress threads[MAX_BLOCKS][MAX_THREADS];

static const exec_study *study(arena *mem, ptx_function *f)
{
    uint32_t count = 0;
    PTX_EACH_INSTR (instr, f)
        instr->index = count++;
    exec_study *s = ARENA_NEW(mem, exec_study);
    s->probes = ARENA_ARRAY(mem, exec_probe, count);
    PTX_EACH_INSTR (instr, f)
        s->probes[instr->index].note = instr;
    return s;
}

static void *begin(const ptx_function *kernel, const exec_launch *launch)
{
    (void)kernel, (void)launch;
    events.count = 0;
    return memset(threads, 0, sizeof threads);
}

static level level_of(const ptx_instr *barrier)
{
    if (ptx_has(barrier, "warp"))
        return barrier->operands->kind == OPND_INT ? OF_WARP : OF_HALF_WARP;
    return barrier->operand_count > 1 ? OF_GROUP : OF_BLOCK;
}

static void step(void *observation, const exec_step *e)
{
    (void)observation;
    for (unsigned lane = 0; ptx_opcode(e->place.instr) == OP_BAR && lane < EXEC_LANES; lane++)
        for (level l = 0; (e->active >> lane & 1) && l <= level_of(e->place.instr); l++)
            threads[e->place.block][e->place.warp * EXEC_LANES + lane].passed[l]++;
}

static void note_access(void *observation, const exec_access *e)
{
    (void)observation;
    const ptx_instr *instr = e->place.instr;
    uint32_t thread = e->place.warp * EXEC_LANES + e->lane;
    if (!instr->loc || !instr->loc->line)
        return;
    VEC_PUSH(NULL, events,
             ((event){e->address + (e->space == SPACE_GLOBAL ? 0 : (e->place.block + 1) << 56),
                      e->size_bytes, e->place.block, thread, instr->loc->line, e->writes,
                      ptx_opcode(instr) == OP_RED, ptx_has(instr, "cta"),
                      threads[e->place.block][thread]}));
}

static void note_value(void *observation, const exec_value *e)
{
    (void)observation, (void)e;
}

static void end(void *observation)
{
    (void)observation;
}

const exec_observer truth_observer = {study, begin, step, note_value, note_access, end};

static bool is_race(const event *a, const event *b)
{
    if (!a->writes && !b->writes)
        return false;
    if (a->block != b->block)
        return !a->is_atomic || !b->is_atomic || a->is_for_block || b->is_for_block;
    level common = 0;
    while (common < OF_BLOCK && (a->thread ^ b->thread) >= 16U << common)
        common++;
    return a->thread != b->thread && !(a->is_atomic && b->is_atomic) &&
           a->when.passed[common] == b->when.passed[common];
}

static int by_address(const void *a, const void *b)
{
    uint64_t first = ((const event *)a)->address, second = ((const event *)b)->address;
    return (first > second) - (first < second);
}

race_table truth_of_last_launch(void)
{
    race_table table = {0};
    if (events.count)
        qsort(events.at, events.count, sizeof *events.at, by_address);
    VEC_EACH (a, events) {
        const event *last = &VEC_LAST(events);
        for (const event *b = a + 1; b <= last && b->address < a->address + a->size_bytes; b++) {
            if (is_race(a, b)) {
                table.with[a->line] |= 1 << b->line;
                table.with[b->line] |= 1 << a->line;
            }
        }
    }
    VEC_FREE(events);
    return table;
}
