/* Plans a launch, by where it may meet unwritten bytes. */
#include "runtime/tools/initcheck/blanks.h"
#include "runtime/tools/initcheck/initcheck.h"

static void await_scans(const initcheck_launch *l, pointer_set pointers)
{
    EACH_POINTER (i, pointers) {
        blank *b = blank_at(l->pointers[i]);
        if (b && b->scan)
            question_await(b->scan);
        if ((b = blank_at(l->pointers[i])))
            blank_heed_scan(b);
    }
}

/* A kernel that loads its pointers is proved only if there is no blank at all. */
static void await_all_scans(void)
{
    for (blank *b; (b = blank_overlapping(0, UINT64_MAX)) && b->scan;) {
        uint64_t base = b->base;
        question_await(b->scan);
        if ((b = blank_at(base)) && blank_heed_scan(b))
            return;
    }
}

/* It may be the end of a blank, lie in the heap, or have been shifted out of its object. */
static bool is_vague(const kernel *k, uint64_t pointer)
{
    const blank *below = k->is_from_python ? NULL : blank_at(pointer - 1);
    if (below && below->base + below->size_bytes == pointer)
        return true;
    const object *o = objects_find(pointer);
    return pointer && (!o || pointer - o->base > o->size_bytes);
}

static bool has_other_writer(const initcheck_launch *l, const habits *h, size_t pointer)
{
    EACH_POINTER (i, h->written & ~(UINT64_C(1) << pointer))
        if (blank_at(l->pointers[i]) == blank_at(l->pointers[pointer]))
            return true;
    return false;
}

/* The blanks that it only writes, and as a launch did that left none of its own unwritten. */
static pointer_set find_filled(const tool_launch *launch, initcheck_launch *l, pointer_set outputs)
{
    const habits *h = habits_of(launch->kernel);
    pointer_set filled = 0;
    EACH_POINTER (i, outputs) {
        trial_key key = has_other_writer(l, h, i) ? 0 : trial_of_filling(launch, i);
        filled |= (pointer_set)trial_has_passed(key) << i;
        const blank *b = blank_at(l->pointers[i]);
        l->filling_keys[i] = b && blank_is_fresh(b) ? key : 0;
    }
    return filled;
}

static bool say_unseen(void)
{
    channel_send_note("initcheck does not follow some instructions, such as loads of matrices");
    return true;
}

static exposure expose_pointers(const tool_launch *launch, const initcheck_launch *l)
{
    const habits *h = habits_of(launch->kernel);
    pointer_set used = h->read | h->written | h->read_unseen;
    exposure e = {.may_spoil = !launch->request->is_in_graph};
    if (!blanks_exist() && !heap_has_shadow(launch->context) && !launch->kernel->program->allocates)
        return e;
    EACH_POINTER (i, used) {
        e.vague |= (pointer_set)is_vague(launch->kernel, l->pointers[i]) << i;
        e.blank |= (pointer_set)(blank_at(l->pointers[i]) != NULL) << i;
    }
    e.blank |= e.vague | (used & OTHER_POINTERS);
    e.is_partial = (e.blank & h->read_unseen) && say_unseen();
    return e;
}

/* Shared memory needs no shadow if it is always written before it is read, and with values. */
static void expose_shared(const tool_launch *launch, bool is_always_written, exposure *e)
{
    const habits *h = habits_of(launch->kernel);
    if (h->reads_shared_unseen)
        e->is_partial = say_unseen();
    if (!h->reads_shared ||
        (is_always_written && !watch_list_for(launch->kernel, *e)->spoils_shared))
        return;
    const char *obstacle = shared_shadow_obstacle(launch);
    e->has_shared = !obstacle;
    e->is_partial |= obstacle != NULL;
    if (obstacle)
        channel_send_note("initcheck does not follow the shared memory of some kernels: %s",
                          obstacle);
}

/* No twin can watch it, so all that it may write counts as written. */
static exposure without_shadows(const habits *h, initcheck_launch *l, exposure e, const char *what)
{
    bool may_miss = h->read & e.blank;
    if (may_miss)
        channel_send_note("initcheck does not see whether %s use the unwritten bytes that they "
                          "may load",
                          what);
    l->is_unwatched = e.blank;
    return (exposure){.is_partial = e.is_partial || may_miss};
}

static const watch_list *choose_watches(const tool_launch *launch, initcheck_launch *l)
{
    kernel *k = launch->kernel;
    const habits *h = habits_of(k);
    l->shared_key = trial_of_shared(launch);
    bool is_shared_written = trial_has_passed(l->shared_key);
    await_scans(l, h->read | h->written | h->read_unseen);
    if ((h->read | h->written) & OTHER_POINTERS)
        await_all_scans();
    exposure e = expose_pointers(launch, l);
    if (k->machine)
        e = without_shadows(h, l, e, "kernels without PTX");
    else if (launch->request->may_repeat)
        e = without_shadows(h, l, e, "kernels that a graph repeats by itself");
    if (e.blank && !(e.blank & (h->read | h->read_unseen | e.vague | OTHER_POINTERS))) {
        l->filled = find_filled(launch, l, e.blank);
        e.blank &= ~l->filled;
    }
    expose_shared(launch, is_shared_written, &e);
    const watch_list *list = watch_list_for(k, e);
    l->filled &= list->spoiled & OTHER_POINTERS ? 0 : ~list->spoiled;
    return list;
}

launch_plan *initcheck_plan(tool_launch *launch)
{
    kernel *k = launch->kernel;
    initcheck_launch *l = ARENA_NEW(arena_of(launch->mem), initcheck_launch);
    launch->state = l;
    for (size_t i = 0; i < habits_of(k)->pointer_offsets.count; i++)
        l->pointers[i] = pointer_value(k, launch->parameters, i);
    k->code->module->builders++;
    l->list = choose_watches(launch, l);
    bool uses_store = l->list->spans || l->list->needs_table;
    bool has_store = !uses_store || store_open(launch->context);
    k->code->module->builders--;
    l->births = blanks_births();
    launch->is_transient |= uses_store || l->is_unwatched || l->filled ||
                            (l->list->asked.has_shared && !trial_is_settled(l->shared_key));
    return has_store ? l->list->plan : NULL;
}
