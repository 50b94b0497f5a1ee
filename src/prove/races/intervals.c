/* A forward data flow. Barriers count only if all threads pass the same ones in the same order. */
#include "prove/races/intervals.h"

#include "analysis/meetings.h"
#include "analysis/memory_model.h"

static bool is_barrier(const ptx_instr *instr)
{
    return sync_kind_of(instr) == SYNC_BLOCK && !instr->guard.kind;
}

static uint64_t loop_bit(const loop *l)
{
    return l->index < MAX_PACED_LOOPS ? 1ULL << l->index : 0;
}

static uint64_t loops_holding(const block *b)
{
    uint64_t bits = 0;
    for (const loop *l = b->loop; l; l = l->parent)
        bits |= loop_bit(l);
    return bits;
}

static uint64_t loops_paced_by(const block *b)
{
    uint64_t bits = 0;
    for (const loop *l = b->loop; l; l = l->parent) {
        bool is_on_every_path = true;
        VEC_EACH (latch, l->latches)
            is_on_every_path &= block_dominates(b, *latch);
        bits |= is_on_every_path ? loop_bit(l) : 0;
    }
    return bits;
}

typedef struct {
    const cfg *g;
    barrier_interval *before; /* by instruction */
    barrier_interval *after;  /* by block */
    uint64_t paced;
    unsigned barrier_count;
} flow;

/* Returns whether anything changed. */
static bool flow_through(flow *f, const block *b)
{
    barrier_interval now = {.starts = !b->index}, old = f->after[b->index];
    VEC_EACH (pred, b->preds) {
        barrier_interval in = f->after[(*pred)->index];
        now = (barrier_interval){now.starts | in.starts, now.early | in.early, now.late | in.late};
    }
    if (block_is_header(b)) {
        now.early |= loop_bit(b->loop);
        now.late &= ~loop_bit(b->loop);
    }
    BLOCK_EACH_INSTR (instr, b) {
        f->before[instr->index] = now;
        if (!is_barrier(instr))
            continue;
        now = (barrier_interval){1ULL << ++f->barrier_count % 64, .late = loops_holding(b)};
        f->paced |= loops_paced_by(b);
    }
    f->after[b->index] = now;
    return memcmp(&now, &old, sizeof now) != 0;
}

barrier_interval *intervals_find(arena *mem, const program *p, const routine *kernel)
{
    const cfg *g = &kernel->cfg;
    barrier_interval *found = ARENA_ARRAY(mem, barrier_interval, kernel->sites.count + 1);
    for (size_t i = 0; i < kernel->sites.count; i++)
        found[i].starts = 1;
    if (g->is_irreducible || callees_meet(p, MEETING_OF_BLOCK) ||
        !meetings_agree(kernel, (agreement_terms){MEETING_OF_BLOCK}))
        return found;
    flow f = {g, heap_alloc(g->instr_count * sizeof *found),
              heap_alloc(g->blocks.count * sizeof *found)};
    for (bool changed = true; changed;) {
        changed = false;
        f.barrier_count = 0;
        VEC_EACH (b, g->blocks)
            changed |= flow_through(&f, *b);
    }
    for (size_t i = 0; i < kernel->sites.count; i++) {
        const site *s = &kernel->sites.at[i];
        found[i] = f.before[s->instr->index];
        found[i].early &= f.paced & loops_holding(s->block);
        found[i].late &= f.paced & loops_holding(s->block);
    }
    free(f.before);
    free(f.after);
    return found;
}
