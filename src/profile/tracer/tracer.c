/* The library that the CPU device loads for `warpsan profile`: counts the events of each launch,
 * feeds the models, and adds the outcome to the kernel's file. */
#include "base/export.h"
#include "channel/event.h"
#include "profile/tracer/lookaside.h"
#include "profile/tracer/plan.h"

/* The allocations that one instruction of a warp has looked up. Its lanes share each look-up. */
typedef struct {
    const allocation *at[EXEC_LANES];
    unsigned count;
} coalescer;

/* What has been seen of the instruction under way. */
typedef struct {
    const void *frame;
    const ptx_instr *instr;
    uint32_t readers, writers; /* lanes; a tile or a bulk copy counts once, however it is moved */
    coalescer searched, checked;
} instr_state;

typedef struct {
    const char *kernel;
    live_set *live;
    const allocation *last_found;
    instr_state current;
    lookaside buffers[TRACE_MODE_COUNT];
    trace_counts counts;
} observation;

static const char *folder;

__attribute__((constructor)) static void find_folder(void)
{
    const char *path = getenv(RUN_VARIABLE);
    folder = path ? heap_strdup(path) : NULL;
}

/* ---- Look-ups ---- */

static const allocation *find(observation *o, uint64_t address)
{
    if (!o->last_found || !allocation_holds(o->last_found, address))
        o->last_found = live_set_find(o->live, address);
    return o->last_found;
}

static bool is_new(coalescer *c, const allocation *a)
{
    for (unsigned i = c->count; i--;)
        if (c->at[i] == a)
            return false;
    if (c->count < COUNT_OF(c->at))
        c->at[c->count++] = a;
    return true;
}

/* Blocks are dealt to the multiprocessors in turn. */
static void look_up(observation *o, const exec_place *place, trace_mode mode, const allocation *a,
                    lookup_kind kind)
{
    lookaside_look_up(&o->buffers[mode], place->block % TRACE_MULTIPROCESSORS, a, kind);
}

/* ---- Instructions and roots ---- */

static void start_instruction(observation *o, const exec_place *place)
{
    instr_state *s = &o->current;
    s->frame = place->frame;
    s->instr = place->instr;
    s->readers = s->writers = s->searched.count = s->checked.count = 0;
}

static void copy_row(root_row *rows, uint32_t to, uint32_t from, uint32_t lanes)
{
    for (unsigned lane = 0; lane < EXEC_LANES; lane++)
        if (lanes >> lane & 1)
            rows[to][lane] = rows[from][lane];
}

static void on_step(void *context, const exec_step *e)
{
    observation *o = context;
    const instr_plan *plan = e->place.note;
    start_instruction(o, &e->place);
    VEC_EACH (copy, plan->copies)
        copy_row(e->place.frame, copy->to, copy->from, e->lanes);
    uint64_t threads = plan->is_instruction ? __builtin_popcount(e->active) : 0;
    o->counts.instructions += threads;
    o->counts.hinted_instructions += plan->is_hinted ? threads : 0;
}

/* A pointer into no allocation has no tag, and GPUArmor does not look it up. */
static void load_roots(observation *o, const exec_value *e, uint64_t *row)
{
    coalescer searched = {.count = 0};
    for (unsigned lane = 0; lane < EXEC_LANES; lane++) {
        if (!(e->active >> lane & 1))
            continue;
        row[lane] = e->values[lane];
        const allocation *a = find(o, row[lane]);
        if (a && is_new(&searched, a))
            look_up(o, &e->place, TRACE_MODE_ROOTS, a, LOOKUP_BY_ADDRESS);
    }
}

static void on_value(void *context, const exec_value *e)
{
    const root_move *move = e->place.note;
    root_row *rows = e->place.frame;
    if (move->kind == MOVE_LOAD) {
        load_roots(context, e, rows[move->to]);
        return;
    }
    uint32_t chosen = move->kind == MOVE_SELECT ? e->truths : UINT32_MAX;
    copy_row(rows, move->to, move->from, e->active & chosen);
    copy_row(rows, move->to, move->otherwise, e->active & ~chosen);
}

/* ---- Accesses ---- */

/* Where the root is of no use, GPUArmor searches by the address just before it checks. */
static trace_root check_global(observation *o, const exec_access *e)
{
    const allocation *a = find(o, e->address);
    if (!a)
        return TRACE_ROOT_UNALLOCATED;
    const exec_place *place = &e->place;
    const instr_plan *plan = place->note;
    uint64_t root = ((root_row *)place->frame)[plan->root][e->lane];
    bool has_root = allocation_holds(a, root);
    if (!has_root && is_new(&o->current.searched, a))
        look_up(o, place, TRACE_MODE_ROOTS, a, LOOKUP_BY_ADDRESS);
    if (is_new(&o->current.checked, a)) {
        look_up(o, place, TRACE_MODE_ROOTS, a, LOOKUP_BY_LOCATION);
        look_up(o, place, TRACE_MODE_ADDRESSES, a, LOOKUP_BY_ADDRESS);
    }
    if (root == a->base)
        return TRACE_ROOT_BASE;
    return has_root && root != e->address ? TRACE_ROOT_INTERIOR : TRACE_ROOT_ADDRESS;
}

static trace_space space_of(const exec_access *e)
{
    switch (e->space) {
    case SPACE_SHARED:
    case SPACE_CLUSTER:
        return TRACE_SPACE_SHARED;
    case SPACE_LOCAL:
        return TRACE_SPACE_LOCAL;
    case SPACE_CONST:
        return TRACE_SPACE_CONSTANT;
    default:
        return TRACE_SPACE_GLOBAL;
    }
}

static void on_access(void *context, const exec_access *e)
{
    observation *o = context;
    /* Other warps may have run while this one's lanes gathered for a collective. */
    if (o->current.instr != e->place.instr || o->current.frame != e->place.frame)
        start_instruction(o, &e->place);
    trace_space space = space_of(e);
    access_counts *counts = &o->counts.spaces[space];
    counts->bytes += e->size_bytes;
    uint32_t *lanes = e->writes ? &o->current.writers : &o->current.readers;
    if (*lanes >> e->lane & 1)
        return;
    *lanes |= 1U << e->lane;
    ++*(!e->writes ? &counts->reads : e->reads ? &counts->atomics : &counts->writes);
    if (space == TRACE_SPACE_GLOBAL)
        o->counts.roots[check_global(o, e)]++;
}

/* ---- Launches ---- */

static void *on_begin(const ptx_function *kernel, const exec_launch *launch)
{
    observation *o = heap_alloc(sizeof *o);
    o->kernel = kernel->symbol->name;
    o->live = live_set_at(folder ? folder : "", launch->submitted_ns);
    return o;
}

static void on_end(void *context)
{
    observation *o = context;
    const lookaside *by_address = &o->buffers[TRACE_MODE_ADDRESSES];
    o->counts.launches = 1;
    o->counts.live = live_set_count(o->live);
    o->counts.touched = by_address->visitors.count;
    o->counts.working_set = by_address->working_set;
    for (int mode = 0; mode < TRACE_MODE_COUNT; mode++)
        lookaside_finish(&o->buffers[mode], o->counts.lookaside[mode]);
    run_block *run = channel_attach();
    if (run && !trace_store(folder, o->kernel, &o->counts))
        run->counters.unrecorded++;
    live_set_release(o->live);
    free(o);
}

EXPORT const exec_observer warpsan_observer = {plan_function, on_begin,  on_step,
                                               on_value,      on_access, on_end};
