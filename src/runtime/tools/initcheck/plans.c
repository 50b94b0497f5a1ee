/* From where a launch may meet unwritten bytes to the sites that its twin watches. */
#include "runtime/tools/initcheck/plans.h"

#include "instrument/initcheck/flow.h"

/* Past these, a kernel's next twin watches all of its pointers, and its next list assumes that all
 * are blank. */
enum { MAX_TWIN_PLANS = 4, MAX_WATCH_LISTS = 64 };

static site_watch watch_of(const kernel *k, const site *s, site_habit own, exposure e)
{
    bool is_read_or_write = own.is_followed_read || (site_writes(s) && site_writes_are_known(s));
    if (!is_read_or_write || !((own.pointers & e.blank) || (own.reaches_shared && e.has_shared)))
        return WATCH_NOTHING;
    bool is_one_range = s->extent == EXTENT_FIXED || ptx_opcode(s->instr) == OP_CP_ASYNC;
    if (!s->root || s->root->kind != ROOT_ARGUMENT || (own.pointers & (e.vague | OTHER_POINTERS)) ||
        !is_one_range || s->width_bytes > s->align_bytes || k->uses_function_pointers)
        return site_watch_anywhere(s);
    return WATCH_SPAN + __builtin_ctzll(own.pointers);
}

static site_watch *list_watches(arena *mem, kernel *k, exposure e)
{
    const program *p = k->program;
    site_watch *watches = arena_alloc(mem, p->site_count + 1);
    VEC_EACH (r, p->routines)
        VEC_EACH (s, (*r)->sites)
            watches[s->id] = watch_of(k, s, habits_of(k)->sites[s->id], e);
    watches[p->site_count] =
        (e.has_shared ? KEEPS_SHARED_SHADOW : 0) | (e.may_spoil ? SPOILS_GLOBAL : 0);
    return watches;
}

/* What it stores to becomes blank, and may be loaded again. False if the kernel is too large. */
static bool follow_taints(arena *mem, kernel *k, exposure *e, watch_list *out)
{
    const habits *h = habits_of(k);
    for (bool has_grown = !k->machine; has_grown;) {
        if (!(h->read & e->blank) && !e->has_shared)
            return true;
        const program_flow *all = flow_analyse(mem, k->program, list_watches(mem, k, *e));
        if (!all)
            return false;
        for (uint32_t i = 0; i < k->program->site_count; i++) {
            out->spoiled |= all->stores_taint[i] && e->may_spoil ? h->sites[i].pointers : 0;
            out->spoils_shared |= all->stores_taint[i] && h->sites[i].reaches_shared;
        }
        e->is_partial |= all->loses_taints;
        has_grown = out->spoiled & ~e->blank;
        e->blank |= out->spoiled | (out->spoiled ? OTHER_POINTERS : 0);
    }
    return true;
}

static launch_plan *plan_with(arena *mem, kernel *k, exposure e, watch_list *out)
{
    const program *p = k->program;
    site_watch *watches = list_watches(mem, k, e);
    launch_plan model = {watches, p->site_count + 1, p->allocates, e.is_partial};
    out->needs_table = p->allocates;
    for (uint32_t i = 0; i < p->site_count; i++) {
        model.needs_twin |= watches[i] != WATCH_NOTHING;
        out->needs_table |= watches[i] == WATCH_ANY && habits_of(k)->sites[i].pointers;
        out->spans |= watches[i] >= WATCH_SPAN ? UINT64_C(1) << (watches[i] - WATCH_SPAN) : 0;
    }
    return kernel_plan_of(k, TOOL_INITCHECK, model);
}

static exposure widened(exposure e)
{
    e.blank = 2 * OTHER_POINTERS - 1;
    e.vague = e.vague ? e.blank : 0;
    return e;
}

static bool is_same(exposure a, exposure b)
{
    return a.blank == b.blank && a.vague == b.vague && a.has_shared == b.has_shared &&
           a.may_spoil == b.may_spoil && a.is_partial == b.is_partial;
}

static watch_list make_list(kernel *k, exposure asked)
{
    watch_list made = {asked};
    arena *mem = arena_create();
    if (follow_taints(mem, k, &asked, &made)) {
        asked.may_spoil = made.spoiled;
        bool is_idle = !asked.has_shared && !asked.blank;
        bool has_many = k->plans[TOOL_INITCHECK].count > MAX_TWIN_PLANS;
        made.plan = plan_with(mem, k, has_many && !is_idle ? widened(asked) : asked, &made);
    } else {
        channel_send_note("the kernel %s is too large for initcheck to follow", k->name);
    }
    arena_destroy(mem);
    return made;
}

const watch_list *watch_list_for(kernel *k, exposure asked)
{
    habits *h = habits_of(k);
    VEC_EACH (list, h->watch_lists)
        if (is_same((*list)->asked, asked))
            return *list;
    if (h->watch_lists.count >= MAX_WATCH_LISTS && asked.blank && !is_same(asked, widened(asked)))
        return watch_list_for(k, widened(asked));
    watch_list made = make_list(k, asked);
    VEC_PUSH(k->mem, h->watch_lists, arena_copy(k->mem, &made, sizeof made));
    return VEC_LAST(h->watch_lists);
}
