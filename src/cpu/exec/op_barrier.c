/* The barriers of a block and of a cluster. As in the hardware, a warp first gathers its lanes and
 * then arrives at a block's barrier as a whole, and threads that exit stop being waited for. */
#include "cpu/exec/decode.h"
#include "cpu/exec/spin.h"

/* ---- Blocks ---- */

static void open_if_complete(block *b, barrier *bar)
{
    bool has_count = bar->expected_warps && bar->arrived_warps >= bar->expected_warps;
    bool has_all =
        bar->waiting_warps && (uint32_t)__builtin_popcount(bar->waiting_warps) == b->live_warps;
    if (!has_count && !has_all)
        return;
    EACH_LANE (index, bar->waiting_warps) {
        warp *w = &b->warps[index];
        w->blocked = false;
        w->votes = bar->votes;
        w->voters = bar->voters;
    }
    *bar = (barrier){0};
}

/* from[2] is the barrier, from[3] its number of threads, and from[4] a vote. Waits if `mode` is
 * set. It runs once for each place where some of the warp's lanes are. */
static void step_barrier(warp *w, const uop *u, lane_mask lanes)
{
    unsigned lane = first_lane(lanes);
    barrier *bar = &w->block->barriers[row_at(w, u->from[2])[lane] % BLOCK_BARRIERS];
    if (u->from[4]) {
        bar->votes += (uint32_t)__builtin_popcount(*predicate_at(w, u->from[4]) & lanes);
        bar->voters += (uint32_t)__builtin_popcount(lanes);
    }
    w->at_barrier |= lanes;
    if (w->at_barrier != w->alive)
        return;
    w->at_barrier = 0;
    bar->expected_warps = ((uint32_t)row_at(w, u->from[3])[lane] + WARP_LANES - 1) / WARP_LANES;
    bar->arrived_warps++;
    if (u->mode) {
        bar->waiting_warps |= lane_bit(w->index);
        w->blocked = true;
    }
    open_if_complete(w->block, bar);
}

bool uop_is_block_barrier(const uop *u)
{
    return u->step == step_barrier;
}

VECTOR_STEP(step_votes, mode ? w->voters - w->votes : w->votes)

static slot emit_vote(decoder *dc)
{
    slot vote = input_as(dc, dc->instr->operand_count - 1, TY_PRED);
    return vote ? vote : emit_logic(dc, 0, 0, 0);
}

static void decode_reduction(decoder *dc)
{
    slot threads = has_operand(dc, 3) ? input_as(dc, 2, TY_U32) : 0;
    slot which = input_as(dc, 1, TY_U32), vote = emit_vote(dc);
    EMIT_COLLECTIVE(dc, step_barrier, constant(dc, ALL_LANES), 0, which, threads, vote)->mode =
        true;
    bool all = modifier(dc, "and");
    slot count = COMPUTE_AS(dc, step_votes, TY_U32, all, 0);
    if (modifier(dc, "popc")) {
        set_result(dc, count);
        return;
    }
    slot none = emit_equals(dc, count, TY_U32, 0);
    set_result(dc, modifier(dc, "or") ? emit_logic(dc, ~LOGIC_A, none, 0) : none);
}

/* ---- Clusters ---- */

static void advance_if_complete(cluster *c)
{
    if (c->arrived_threads && c->arrived_threads >= c->live_threads) {
        c->arrived_threads = 0;
        c->phase = ~c->phase;
    }
}

/* The lanes whose last arrival still awaits others. */
static lane_mask lanes_ahead(const warp *w, lane_mask lanes)
{
    return lanes & (w->cluster_phase ^ w->block->cluster->phase);
}

static void step_cluster_arrive(warp *w, const uop *u, lane_mask lanes)
{
    (void)u;
    cluster *c = w->block->cluster;
    w->cluster_phase = (w->cluster_phase & ~lanes) | (~c->phase & lanes);
    c->arrived_threads += (uint32_t)__builtin_popcount(lanes);
    advance_if_complete(c);
}

static void step_cluster_test(warp *w, const uop *u, lane_mask lanes)
{
    predicate_write(w, u->to[0], lanes, lanes_ahead(w, lanes));
    if (lanes_ahead(w, lanes))
        spin_ask_to_yield(w);
}

static void decode_cluster_barrier(decoder *dc)
{
    modifiers_of_memory(dc);
    if (modifier(dc, "arrive")) {
        EMIT(dc, step_cluster_arrive, 0);
    } else if (modifier(dc, "wait")) {
        code_label again = label_create(dc), skip = label_create(dc);
        if (dc->guard)
            emit_jump(dc, skip, dc->guard, ~dc->guard_flip);
        label_place(dc, again);
        emit_jump(dc, again, TEST_AS(dc, step_cluster_test, TY_PRED, 0, 0), 0);
        label_place(dc, skip);
    }
}

void barriers_note_exit(warp *w, lane_mask lanes)
{
    block *b = w->block;
    cluster *c = b->cluster;
    c->live_threads -= (uint32_t)__builtin_popcount(lanes);
    if (c->arrived_threads) {
        c->arrived_threads -= (uint32_t)__builtin_popcount(lanes_ahead(w, lanes));
        advance_if_complete(c);
    }
    if (w->alive)
        return;
    b->live_warps--;
    for (barrier *bar = b->barriers; bar < b->barriers + BLOCK_BARRIERS; bar++)
        open_if_complete(b, bar);
}

/* ---- Warps ---- */

static void step_meet(warp *w, const uop *u, lane_mask lanes)
{
    (void)w, (void)u, (void)lanes;
}

void emit_converge(decoder *dc)
{
    modifier(dc, "sync");
    modifier(dc, "aligned");
    EMIT_COLLECTIVE(dc, step_meet, constant(dc, ALL_LANES));
}

void decode_barrier(decoder *dc)
{
    modifier(dc, "cta");
    modifier(dc, "aligned");
    if (dc->op != OP_BAR && dc->op != OP_BARRIER) {
        decode_reduction(dc);
    } else if (modifier(dc, "cluster")) {
        decode_cluster_barrier(dc);
    } else if (modifier(dc, "warp") && modifier(dc, "sync")) {
        EMIT_COLLECTIVE(dc, step_meet, input_as(dc, 0, TY_B32));
    } else {
        slot which = input_as(dc, 0, TY_U32);
        slot threads = has_operand(dc, 1) ? input_as(dc, 1, TY_U32) : 0;
        EMIT_COLLECTIVE(dc, step_barrier, constant(dc, ALL_LANES), 0, which, threads)->mode =
            MODIFIER_AMONG(dc, "arrive", "sync") != 0;
    }
}
