/* synccheck as a tool. Its proof depends on nothing of a launch but the width of its blocks. */
#include "instrument/sync/pass.h"
#include "runtime/tools/shared_room.h"

enum { LANES = 32 };

typedef struct {
    launch_plan *plans[2];   /* by whether the rows of a block are whole warps */
    uint64_t fitting_launch; /* the last that had room for the twin's shared memory */
} sync_kernel;

/* ---- Planning ---- */

static launch_plan *cannot_follow(const char *what)
{
    channel_send_note("synccheck cannot follow kernels that %s", what);
    return NULL;
}

static bool has_room(const tool_launch *launch, sync_kernel *own)
{
    const launch_request *r = launch->request;
    uint64_t key = (uint64_t)r->shared_bytes + 1;
    bool must_be_resident = r->is_cooperative || launch->kernel->flags.may_poll;
    if (own->fitting_launch == key && !must_be_resident)
        return true;
    bool fits = shared_room_is_left(launch, (shared_demand){SYNC_STATE_BYTES, r->shared_bytes});
    own->fitting_launch = fits ? key : 0;
    return fits;
}

static launch_plan *plan_launch(tool_launch *launch)
{
    kernel *k = launch->kernel;
    if (k->machine)
        return cannot_follow("have no PTX");
    if (!k->tool_data[TOOL_SYNCCHECK])
        k->tool_data[TOOL_SYNCCHECK] = ARENA_NEW(k->mem, sync_kernel);
    sync_kernel *own = k->tool_data[TOOL_SYNCCHECK];
    uint32_t width = launch->request->block[0];
    launch_plan **plan = &own->plans[width % LANES == 0];
    if (!*plan) {
        bool proves = settings()->proofs == PROOFS_ON;
        sync_watches watches = sync_watches_needed(k->program, proves ? width : SYNC_WITHOUT_PROOF);
        launch_plan model = {.needs = &watches, .need_count = 1, .needs_twin = watches};
        *plan = kernel_plan_of(k, TOOL_SYNCCHECK, model);
    }
    if ((*plan)->needs_twin && !has_room(launch, own))
        return cannot_follow("leave no room in shared memory");
    return *plan;
}

static status make_pass(twin_draft *draft, const launch_plan *plan, twin_pass **out, diag *d)
{
    (void)d;
    sync_watches watches = plan ? *plan->needs : sync_watches_needed(draft->program, 1);
    *out = sync_pass_create(draft->program, watches);
    return ST_OK;
}

/* ---- Reports ---- */

static const char *detail_for(arena *mem, const sync_details *d)
{
    switch ((sync_misuse)d->misuse) {
    case MISUSE_PLACES:
        return "the threads of a block are at different barriers";
    case MISUSE_BYPASS:
        return arena_printf(mem, "thread (%u,%u,%u) goes round this barrier, and on to other work",
                            d->other_thread[0], d->other_thread[1], d->other_thread[2]);
    case MISUSE_HANG:
        return "all threads of the block wait at barriers that can never open, so the kernel was "
               "stopped";
    case MISUSE_OWN_LANE:
        return arena_printf(mem, "the mask 0x%08x leaves out the calling lane", d->mask);
    case MISUSE_LANES_WAIT:
        return arena_printf(
            mem, "the mask 0x%08x names lanes 0x%08x, which wait for this thread at a barrier",
            d->mask, d->lanes);
    case MISUSE_LANES_PASS:
        return arena_printf(mem,
                            "the mask 0x%08x names lanes 0x%08x, which do not come to this call",
                            d->mask, d->lanes);
    default:
        return arena_printf(mem,
                            "this shuffle reads lane %d, which is not in its mask or not running, "
                            "and the result is stored",
                            __builtin_ctz(d->lanes));
    }
}

static bool explain(const tool_report *report, finding *f)
{
    const device_report *r = report->sent;
    sync_details d;
    memcpy(&d, r->details, sizeof d);
    f->kind = KIND_BARRIER_MISUSE;
    f->access = ACCESS_NONE;
    f->detail = detail_for(report->mem, &d);
    const place_record *other =
        d.other_place ? twin_place_record((r->place & ~(uint64_t)UINT32_MAX) | d.other_place)
                      : NULL;
    if (!other)
        return true;
    f->other = (other_place){
        .is_known = true, .has_thread = true, .source = other->source, .site = d.other_place};
    memcpy(f->other.thread, d.other_thread, sizeof f->other.thread);
    memcpy(f->other.block, f->block, sizeof f->other.block);
    return true;
}

ON(tools_wanted, tool_set *set)
{
    static const tool_operations operations = {
        .polls = true, .plan = plan_launch, .make_pass = make_pass, .explain = explain};
    if (tool_is_chosen(TOOL_SYNCCHECK))
        set->operations[TOOL_SYNCCHECK] = &operations;
}
