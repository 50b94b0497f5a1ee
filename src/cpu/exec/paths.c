/* Keeps a warp's paths merged, picks the next to run, and matches up collectives. */
#include "cpu/exec/paths.h"

#include "cpu/exec/lanes.h"

#include <assert.h>

void paths_add(warp *w, path p)
{
    if (!p.lanes)
        return;
    for (path *other = w->paths; other < w->paths + w->path_count; other++) {
        if (other->pc == p.pc && other->frame == p.frame &&
            (other->state == PATH_WAITING) == (p.state == PATH_WAITING)) {
            other->lanes |= p.lanes;
            other->state = p.state;
            return;
        }
    }
    assert(w->path_count < WARP_LANES);
    w->paths[w->path_count++] = p;
}

static path remove_path(warp *w, path *p)
{
    path removed = *p;
    *p = w->paths[--w->path_count];
    return removed;
}

/* A path in a callee has yet to come back to those in its caller. */
static bool is_behind(const path *a, const path *b)
{
    if (a->frame->depth != b->frame->depth)
        return a->frame->depth > b->frame->depth;
    return (uintptr_t)a->pc < (uintptr_t)b->pc;
}

bool paths_take_next(warp *w, path *next)
{
    path *best = NULL;
    for (path *p = w->paths; p < w->paths + w->path_count; p++)
        if (p->state == PATH_READY && (!best || is_behind(p, best)))
            best = p;
    if (best)
        *next = remove_path(w, best);
    return best != NULL;
}

const uop *paths_horizon(const warp *w, const frame *f)
{
    const uop *horizon = f->routine->end;
    for (const path *p = w->paths; p < w->paths + w->path_count; p++)
        if (p->state == PATH_READY && p->frame == f)
            horizon = MIN(horizon, p->pc);
    return horizon;
}

bool paths_end_yields(warp *w)
{
    bool any = false;
    for (path *p = w->paths; p < w->paths + w->path_count; p++) {
        if (p->state == PATH_YIELDED) {
            p->state = PATH_READY;
            any = true;
        }
    }
    return any;
}

VECTORISED static lane_mask all_named(const uint64_t *masks, lane_mask lanes)
{
    uint64_t named = 0;
    FOR_ALL_LANES (lane)
        named |= masks[lane] & lane_fill(lanes, lane);
    return (lane_mask)named;
}

bool collective_arrive(warp *w, const path *p)
{
    const uop *u = p->pc;
    const uint64_t *partners = row_at(w, u->from[0]);
    if (u->from[1])
        row_merge(w->exchange, row_at(w, u->from[1]), p->lanes);
    if (p->lanes == w->alive || !(all_named(partners, p->lanes) & w->alive & ~p->lanes)) {
        w->present = p->lanes;
        u->step(w, u, p->lanes);
        return true;
    }
    EACH_LANE (lane, p->lanes)
        w->partners[lane] = (lane_mask)partners[lane] | lane_bit(lane);
    paths_add(w, (path){p->frame, u, p->lanes, PATH_WAITING});
    return false;
}

/* The given lanes may be at different copies of the instruction, even in different functions. */
static void complete(warp *w, lane_mask lanes)
{
    w->present = lanes;
    while (lanes) {
        path *p = w->paths;
        while (!(p->lanes & lanes))
            p++;
        path done = {p->frame, p->pc, p->lanes & lanes, PATH_READY};
        p->lanes &= ~lanes;
        if (!p->lanes)
            remove_path(w, p);
        lanes &= ~done.lanes;
        warp_enter(w, done.frame);
        done.pc->step(w, done.pc, done.lanes);
        done.pc++;
        paths_add(w, done);
    }
}

/* The lanes that wait at the same kind of collective as `p`, with all their partners. */
static lane_mask matched_lanes(const warp *w, const path *p)
{
    lane_mask waiting = 0, matched = 0;
    for (const path *other = w->paths; other < w->paths + w->path_count; other++)
        if (other->state == PATH_WAITING && other->pc->step == p->pc->step)
            waiting |= other->lanes;
    for (lane_mask left = p->lanes; left;) {
        lane_mask partners = w->partners[first_lane(left)] & w->alive, agreeing = 0;
        EACH_LANE (lane, partners & waiting)
            if ((w->partners[lane] & w->alive) == partners)
                agreeing |= lane_bit(lane);
        if (agreeing == partners)
            matched |= partners;
        left &= ~agreeing;
    }
    return matched;
}

void collectives_settle(warp *w)
{
    for (uint32_t i = 0; i < w->path_count;) {
        lane_mask matched = w->paths[i].state == PATH_WAITING ? matched_lanes(w, &w->paths[i]) : 0;
        complete(w, matched);
        i = matched ? 0 : i + 1;
    }
}

void collectives_force(warp *w)
{
    const path *best = NULL;
    for (const path *p = w->paths; p < w->paths + w->path_count; p++)
        if (!uop_is_block_barrier(p->pc) && (!best || is_behind(p, best)))
            best = p;
    assert(best); /* lanes that all wait at barriers do match */
    complete(w, best->lanes);
}
