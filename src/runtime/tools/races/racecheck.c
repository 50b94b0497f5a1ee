/* racecheck as a tool: proves what it can of a launch, and has a twin watch the other sites. */
#include "runtime/tools/races/racecheck.h"

#include "runtime/core/events.h"
#include "runtime/tools/races/launches.h"

/* The last of a kernel's plans that need a twin watches every site, and so serves any launch. */
enum { MAX_TWIN_PLANS = 4 };

typedef struct {
    launch_plan *plan;
    shadow_use use;
} race_plan;

typedef struct {
    const race_facts *facts;
    alias_memory *aliases;
    const outline *outline;
    const char *obstacle; /* why no twin can follow it; or NULL */
    bool has_unseen_accesses;
    VEC(race_plan *) plans;
    race_plan *widest;
} race_kernel;

static const char *find_obstacle(const program *p)
{
    VEC_EACH (r, p->routines) {
        if ((*r)->f->is_child)
            return "launch kernels";
        PTX_EACH_INSTR (instr, (*r)->f)
            if (sync_kind_of(instr) == SYNC_UNKNOWN)
                return "may synchronise through instructions that it does not know";
    }
    return NULL;
}

/* Of a copy through a tensor map, only the side in shared memory is known. Texels are not followed.
 */
static bool has_unseen_accesses(const program *p, const site_strength *strengths)
{
    VEC_EACH (r, p->routines) {
        VEC_EACH (s, (*r)->sites) {
            ptx_op op = ptx_opcode(s->instr);
            if (strengths[s->id] == STRENGTH_UNKNOWN || s->extent == EXTENT_BOX || op == OP_SUST)
                return true;
        }
    }
    return false;
}

static race_kernel *study_kernel(kernel *k)
{
    race_kernel *own = k->tool_data[TOOL_RACECHECK];
    if (own)
        return own;
    own = k->tool_data[TOOL_RACECHECK] = ARENA_NEW(k->mem, race_kernel);
    own->facts = race_facts_find(k->program);
    own->aliases = aliases_create(k, own->facts);
    own->outline = outline_create(k, own->facts);
    own->obstacle = find_obstacle(k->program);
    own->has_unseen_accesses = has_unseen_accesses(k->program, race_strengths(own->facts));
    return own;
}

static void forget_kernel(kernel *k)
{
    aliases_destroy(((race_kernel *)k->tool_data[TOOL_RACECHECK])->aliases);
    streams_forget_kernel(k);
}

/* ---- Planning ---- */

static race_plan *plan_for_needs(kernel *k, race_kernel *own, site_needs *needs)
{
    launch_plan model = {.needs = needs,
                         .need_count = k->program->site_count,
                         .is_partial = own->has_unseen_accesses};
    for (uint32_t i = 0; i < model.need_count; i++)
        model.needs_twin |= needs[i] != 0;
    launch_plan *plan = kernel_plan_of(k, TOOL_RACECHECK, model);
    VEC_EACH (known, own->plans)
        if ((*known)->plan == plan)
            return *known;
    race_plan made = {plan, shadow_use_of(k, needs)};
    VEC_PUSH(k->mem, own->plans, arena_copy(k->mem, &made, sizeof made));
    return VEC_LAST(own->plans);
}

static site_needs *needs_of_all(arena *mem, const program *p, const site_strength *strengths)
{
    site_needs *needs = ARENA_ARRAY(mem, site_needs, p->site_count + 1);
    for (uint32_t i = 0; i < p->site_count; i++)
        needs[i] = is_watchable(strengths[i]) ? NEEDS_ALL : 0;
    return needs;
}

static race_plan *widest_plan(kernel *k, race_kernel *own)
{
    if (!own->widest)
        own->widest =
            plan_for_needs(k, own, needs_of_all(k->mem, k->program, race_strengths(own->facts)));
    return own->widest;
}

static bool is_among_first(const race_kernel *own, const race_plan *plan)
{
    size_t twins = 0;
    for (race_plan *const *at = own->plans.at; *at != plan; at++)
        twins += (*at)->plan->needs_twin;
    return !plan->plan->needs_twin || twins + 1 < MAX_TWIN_PLANS;
}

/* For `--list-kernels`. */
static void note_doubts(kernel *k, const proof *p)
{
    for (uint32_t i = 0; i < k->program->site_count; i++)
        if (p->needs[i] && !k->doubts[i])
            k->doubts[i] = p->doubts[i] == DOUBT_EFFORT ? DOUBT_EFFORT : DOUBT_RACE;
}

static race_plan *choose_plan(kernel *k, race_kernel *own, const launch_inputs *inputs)
{
    if (settings()->proofs != PROOFS_ON && !k->machine)
        return widest_plan(k, own);
    verdict *v = verdicts_find(aliases_find_verdicts(own->aliases, inputs), &inputs->launch);
    if (!v->plan) {
        note_doubts(k, &v->proof);
        race_plan *exact = plan_for_needs(k, own, v->proof.needs);
        v->plan = is_among_first(own, exact) ? exact : widest_plan(k, own);
    }
    return v->plan;
}

static launch_plan *cannot_follow(const char *what)
{
    channel_send_note("racecheck cannot follow kernels that %s", what);
    return NULL;
}

/* A node needs a generation of its own at each replay. */
static launch_plan *plan_launch(tool_launch *launch)
{
    kernel *k = launch->kernel;
    race_kernel *own = study_kernel(k);
    if (k->prover->has_children)
        return cannot_follow(own->obstacle);
    launch_inputs inputs = launch_inputs_read(launch);
    const race_plan *chosen = choose_plan(k, own, &inputs);
    if (k->machine || (!chosen->plan->needs_twin && !k->uses_function_pointers))
        return chosen->plan;
    if (own->obstacle)
        return cannot_follow(own->obstacle);
    if (launch->request->may_repeat)
        return cannot_follow("a graph repeats by itself");
    shadow_order order = shadow_order_for(&chosen->use, launch, inputs.arguments);
    if (!shadow_reserve(launch->context, &order)) {
        channel_send_note("racecheck's shadow memory did not fit, so some launches went unchecked");
        return NULL;
    }
    launch->state = arena_copy(arena_of(launch->mem), &order.data, sizeof order.data);
    launch->is_transient = true;
    return chosen->plan;
}

/* ---- Twins ---- */

static status make_pass(twin_draft *draft, const launch_plan *plan, twin_pass **out, diag *d)
{
    (void)d;
    const program *p = draft->program;
    if (plan)
        *out = races_pass_create(p, plan->needs);
    else if (!find_obstacle(p))
        *out = races_pass_create(p, needs_of_all(draft->mem, p, strengths_find(draft->mem, p)));
    return ST_OK;
}

/* A joint twin may run a launch that was not planned for; its threads then find no pool. */
static void pass_arguments(tool_launch *launch, const twin *t, const twin_entry *entry, void *data)
{
    (void)t, (void)entry;
    if (!launch->state || launch->context->has_ended)
        return;
    memcpy(data, launch->state, sizeof(race_launch));
    shadow_hand_out(launch->context, data);
}

/* ---- Other launches ---- */

/* The nodes of a graph have no place in the order of the streams. */
static void before_launch(const tool_run *run)
{
    const race_kernel *own = run->kernel ? run->kernel->tool_data[TOOL_RACECHECK] : NULL;
    if (own && run->is_followed && !run->request->is_in_graph)
        streams_check_launch(own->outline, run);
}

ON(tools_wanted, tool_set *set)
{
    static const tool_operations operations = {.plan = plan_launch,
                                               .polls = true,
                                               .make_pass = make_pass,
                                               .pass_arguments = pass_arguments,
                                               .before_launch = before_launch,
                                               .explain = races_explain,
                                               .forget_kernel = forget_kernel};
    if (!tool_is_chosen(TOOL_RACECHECK))
        return;
    set->operations[TOOL_RACECHECK] = &operations;
    set->follows_streams = true;
}
