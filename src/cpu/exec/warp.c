/* The interpreter: runs one warp's paths through branches, calls and exits. */
#include "cpu/exec/lanes.h"
#include "cpu/exec/paths.h"
#include "cpu/exec/program.h"
#include "cpu/exec/spin.h"

enum {
    /* A turn is short, so that the warps of a grid-stride loop go through memory side by side. It
     * is longer for a warp whose lanes have parted, since one of them may hold a lock. */
    TURN_BUDGET = 1024,
    CONVERGED_LOOP_COST = 64,
    DIVERGED_LOOP_COST = 1,
    MAX_CALL_DEPTH = 1 << 16 /* for recursion that uses no stack */
};

/* Why a path stopped running. */
typedef enum { STOP_PATH, STOP_MEETING, STOP_TURN, STOP_SPIN } stop_reason;

/* ---- Frames ---- */

static size_t frame_bytes(const routine *r)
{
    return sizeof(frame) + r->register_bytes + r->observer_bytes;
}

static uint64_t *frame_row(frame *f, unsigned row)
{
    return (uint64_t *)(f + 1) + (size_t)row * WARP_LANES;
}

static frame *frame_create(warp *w, const routine *r, frame *caller, const uop *resume)
{
    frame *f = worker_take(w->worker, frame_bytes(r));
    *f = (frame){.routine = r, .caller = caller, .resume = resume};
    if (r->observer_bytes)
        memset((uint8_t *)(f + 1) + r->register_bytes, 0, r->observer_bytes);
    if (caller) {
        f->depth = caller->depth + 1;
        f->sibling = caller->callees;
        caller->callees = f;
    }
    return f;
}

static void frame_leave(warp *w, frame *f, lane_mask lanes)
{
    f->lanes &= ~lanes;
    if (f->lanes)
        return;
    if (f->caller) {
        frame **link = &f->caller->callees;
        while (*link != f)
            link = &(*link)->sibling;
        *link = f->sibling;
    }
    pool_give(&w->worker->memory, f, frame_bytes(f->routine));
}

/* ---- Calls and exits ---- */

/* Lanes that make the same call share a frame even if they come apart, so that they can meet. */
static void call_routine(warp *w, const uop *u, const routine *r, lane_mask lanes)
{
    frame *caller = w->frame, *f = caller->callees;
    if (caller->depth >= MAX_CALL_DEPTH)
        warp_fault(w, u, first_lane(lanes), EXEC_ILLEGAL_ADDRESS, "stack overflow");
    while (f && (f->resume != u + 1 || f->routine != r))
        f = f->sibling;
    if (!f)
        f = frame_create(w, r, caller, u + 1);
    f->lanes |= lanes;
    row_merge(frame_row(f, ROW_STACK), frame_row(caller, ROW_STACK), lanes);
    row_merge(frame_row(f, ROW_ARGUMENTS), row_at(w, u->from[1]), lanes);
    paths_add(w, (path){f, r->code, lanes, PATH_READY});
}

static void call(warp *w, const uop *u, lane_mask lanes)
{
    const uint64_t *addresses = row_at(w, u->from[0]);
    while (lanes) {
        uint64_t address = addresses[first_lane(lanes)];
        const routine *r = intmap_get(&warp_grid(w)->kernel->routines, address);
        if (!r || r->function->is_kernel)
            warp_fault(w, u, first_lane(lanes), EXEC_INVALID_PC, "no function lies at 0x%llx",
                       (unsigned long long)address);
        lane_mask same = lanes & row_find(addresses, address);
        call_routine(w, u, r, same);
        lanes &= ~same;
    }
}

static void return_from(warp *w, frame *f, lane_mask lanes)
{
    paths_add(w, (path){f->caller, f->resume, lanes, PATH_READY});
    frame_leave(w, f, lanes);
}

static void exit_from(warp *w, frame *f, lane_mask lanes)
{
    while (f) {
        frame *caller = f->caller;
        frame_leave(w, f, lanes);
        f = caller;
    }
    w->alive &= ~lanes;
    if (!warp_grid(w)->saw_exit)
        warp_grid(w)->saw_exit = true;
    if (!w->alive && w->stack)
        pool_give(&w->worker->memory, w->stack, (size_t)warp_grid(w)->stack_bytes * WARP_LANES);
    barriers_note_exit(w, lanes);
}

/* ---- Running ---- */

/* Sends the taken lanes to the branch's target, and leaves the others ready after it. */
static void take_branch(warp *w, path *p, lane_mask taken)
{
    paths_add(w, (path){p->frame, p->pc + 1, p->lanes & ~taken, PATH_READY});
    p->lanes = taken;
    p->pc = p->frame->routine->code + p->pc->immediate;
}

static stop_reason suspend(warp *w, path p, path_state state, stop_reason why)
{
    p.state = state;
    paths_add(w, p);
    return why;
}

/* Runs steps and untaken branches. Returns the lanes that run the micro-operation where it stops,
 * or none if it reached the horizon. */
static inline lane_mask run_straight(warp *w, path *p, const uop *horizon)
{
    const lane_mask lanes = p->lanes;
    const uop *u = p->pc;
    for (; u < horizon; u++) {
        lane_mask active = lanes & (*predicate_at(w, u->guard) ^ u->guard_flip);
        if (!active)
            continue;
        if (u->kind != UOP_STEP) {
            p->pc = u;
            return active;
        }
        u->step(w, u, active);
    }
    p->pc = u;
    return 0;
}

/* Runs a path, which is not among the warp's, until another should run. */
static stop_reason run_path(warp *w, path p, int *budget)
{
    warp_enter(w, p.frame);
    const uop *horizon = paths_horizon(w, p.frame);
    for (;;) {
        lane_mask active = run_straight(w, &p, horizon);
        if (!active)
            return suspend(w, p, PATH_READY, STOP_PATH);
        const uop *u = p.pc;
        switch ((uop_kind)u->kind) {
        case UOP_STEP:
        case UOP_BRANCH:
            horizon = active == p.lanes ? horizon : u + 1;
            take_branch(w, &p, active);
            break;
        case UOP_LOOP: {
            horizon = active == p.lanes ? horizon : u + 1;
            take_branch(w, &p, active);
            spin_verdict verdict = spin_judge(w);
            if (verdict == SPIN_YIELD_PATH)
                return suspend(w, p, PATH_YIELDED, STOP_PATH);
            if (verdict == SPIN_YIELD_WARP)
                return suspend(w, p, PATH_READY, STOP_SPIN);
            *budget -= w->path_count ? DIVERGED_LOOP_COST : CONVERGED_LOOP_COST;
            if (*budget <= 0)
                return suspend(w, p, PATH_READY, STOP_TURN);
            break;
        }
        case UOP_COLLECTIVE:
            if (!collective_arrive(w, &p))
                return STOP_MEETING;
            p.pc++;
            if (w->blocked)
                return suspend(w, p, PATH_READY, STOP_TURN);
            break;
        case UOP_CALL:
            call(w, u, active);
            return STOP_PATH;
        case UOP_RETURN:
            return_from(w, p.frame, active);
            return STOP_PATH;
        case UOP_EXIT:
            paths_add(w, (path){p.frame, u + 1, p.lanes & ~active, PATH_READY});
            exit_from(w, p.frame, active);
            return STOP_MEETING;
        }
    }
}

static void start(warp *w)
{
    const routine *entry = warp_grid(w)->kernel->entry;
    frame *f = frame_create(w, entry, NULL, NULL);
    f->lanes = w->alive;
    paths_add(w, (path){f, entry->code, w->alive, PATH_READY});
    w->started = true;
}

turn_outcome warp_run(warp *w)
{
    if (!w->started)
        start(w);
    int budget = TURN_BUDGET;

    while (w->alive && !w->blocked) {
        path next;
        if (!paths_take_next(w, &next)) {
            if (paths_end_yields(w))
                return TURN_SPUN;
            collectives_force(w);
            continue;
        }
        stop_reason why = run_path(w, next, &budget);
        if (why == STOP_MEETING)
            collectives_settle(w);
        else if (why != STOP_PATH)
            return why == STOP_SPIN ? TURN_SPUN : TURN_WORKED;
    }
    return TURN_WORKED;
}
