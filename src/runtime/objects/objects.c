/* An index of footprints, and a queue that bounds how many freed objects are remembered. */
#include "runtime/objects/objects.h"

#include "runtime/objects/events.h"
#include "runtime/objects/range_table.h"
#include "runtime/objects/regions.h"

enum { REMEMBERED_FREES = 1 << 16 };

static footprint_index footprints;
static uint64_t generation, watched_generation;
static _Thread_local objects_watch *watch;
static object *oldest_freed, *newest_freed;
static size_t freed_count;
static bool has_lost_frees;

object *objects_find_overlap(uint64_t start, uint64_t end)
{
    assert_lock(true);
    object *o = footprints_find(&footprints, start, end);
    if (watch && o)
        o->is_watched = true;
    else if (watch)
        watch->is_broad = true;
    return o;
}

static void note_change(const object *o)
{
    generation++;
    watched_generation += o->is_watched;
}

object *objects_find(uint64_t address)
{
    return objects_find_overlap(address, address + 1);
}

static void unlink_freed(object *o)
{
    *(o->older ? &o->older->newer : &oldest_freed) = o->newer;
    *(o->newer ? &o->newer->older : &newest_freed) = o->older;
    o->older = o->newer = NULL;
    freed_count--;
}

static void link_freed(object *o)
{
    o->older = newest_freed;
    *(newest_freed ? &newest_freed->newer : &oldest_freed) = o;
    newest_freed = o;
    freed_count++;
}

void objects_forget(object *o)
{
    assert_lock(true);
    assert(!o->is_held);
    range_tables_remove(o);
    RAISE(object_forgotten, o);
    if (o->state != STATE_LIVE)
        unlink_freed(o);
    else
        RAISE(object_freed, o);
    footprints_remove(&footprints, o->start);
    note_change(o);
    free(o);
}

void objects_forget_dead(uint64_t start, uint64_t end)
{
    for (object *o;
         (o = objects_find_overlap(start, end)) && o->state != STATE_LIVE && !o->is_held;)
        objects_forget(o);
}

object *objects_add(const object *model)
{
    assert_lock(true);
    assert(object_lies_in_footprint(model));
    if (model->start >= model->end)
        return NULL;
    for (object *old; (old = objects_find_overlap(model->start, model->end));) {
        if (old->is_held)
            return NULL;
        objects_forget(old);
    }
    object *o = memcpy(heap_alloc(sizeof *o), model, sizeof *o);
    o->born = range_table_uses();
    footprints_add(&footprints, o->start, o->end, o);
    range_tables_add(o);
    RAISE(object_made, o);
    generation++;
    return o;
}

void objects_mark_freed(object *o, object_state state, const host_stack *stack)
{
    assert_lock(true);
    RAISE(object_freed, o);
    /* Mappings that touch are one object, which may end while a part of its memory stays. */
    regions_forget_within(o->base, o->base + o->size_bytes, o->kind == OBJECT_MAPPED);
    o->state = state;
    o->freed = stack;
    note_change(o);
    if (freed_count >= REMEMBERED_FREES) {
        object *oldest = oldest_freed;
        if (oldest->is_held) {
            unlink_freed(oldest);
            link_freed(oldest);
        } else {
            objects_forget(oldest);
            has_lost_frees = true;
        }
    }
    link_freed(o);
}

bool objects_have_lost_frees(void)
{
    return has_lost_frees;
}

object_list footprints_list(const footprint_index *index)
{
    assert_lock(true);
    object_list all = {0};
    uint64_t from = 0;
    for (object *o; (o = footprints_find(index, from, UINT64_MAX)); from = o->end)
        VEC_PUSH(NULL, all, o);
    return all;
}

object_list objects_all(void)
{
    if (watch)
        watch->is_broad = true;
    return footprints_list(&footprints);
}

uint64_t objects_generation(void)
{
    if (watch)
        watch->is_broad = true;
    return generation;
}

void objects_outdate_decisions(void)
{
    generation++;
    watched_generation++;
}

void objects_watch_start(objects_watch *w)
{
    *w = (objects_watch){generation, watched_generation};
    watch = w;
}

void objects_watch_stop(void)
{
    watch = NULL;
}

bool objects_watch_is_current(const objects_watch *w)
{
    return w->is_broad ? w->generation == generation : w->watched_generation == watched_generation;
}

finding_object object_describe(arena *mem, const object *o)
{
    if (!o)
        return (finding_object){0};
    return (finding_object){.kind = o->kind,
                            .base = o->base,
                            .size_bytes = o->size_bytes,
                            .name = o->name,
                            .allocated = stack_frames(mem, o->allocated),
                            .freed = stack_frames(mem, o->freed)};
}

void findings_report_call(finding f, const object *o, const host_stack *stack)
{
    arena *mem = arena_create();
    unsigned argument = f.object.argument;
    f.count = 1;
    f.object = object_describe(mem, o);
    f.object.argument = argument;
    f.host = stack_frames(mem, stack);
    channel_send_finding(&f);
    arena_destroy(mem);
}
