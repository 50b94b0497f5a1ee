/* A balanced tree of footprints, and a queue that bounds how many freed objects are remembered. */
#include "runtime/objects/objects.h"

#include "runtime/objects/range_table.h"
#include "runtime/objects/regions.h"
#include "runtime/host/order.h"

#include <assert.h>
#include <search.h>

enum { REMEMBERED_FREES = 1 << 16, RECENT_FINDS = 64 };

static void *tree;
static uint64_t generation;
static object *oldest_freed, *newest_freed;
static size_t freed_count;
static bool has_lost_frees;
static object *recent[RECENT_FINDS]; /* spares most launches the walk down the tree */

int objects_compare_footprints(const void *a, const void *b)
{
    const object *x = a, *y = b;
    return x->end <= y->start ? -1 : x->start >= y->end;
}

object *objects_find_overlap(uint64_t start, uint64_t end)
{
    object key;
    key.start = start;
    key.end = end;
    object **found = start < end ? tfind(&key, &tree, objects_compare_footprints) : NULL;
    return found ? *found : NULL;
}

object *objects_find(uint64_t address)
{
    object **slot = &recent[(address >> 9) * RANGE_HASH_FACTOR % (1ULL << 32) * RECENT_FINDS >> 32];
    if (*slot && (*slot)->start <= address && address < (*slot)->end)
        return *slot;
    object *found = objects_find_overlap(address, address + 1);
    return found ? (*slot = found) : NULL;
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
    assert(!o->is_held);
    range_tables_remove(o);
    order_forget(o);
    if (o->state != STATE_LIVE)
        unlink_freed(o);
    else
        record_release(o);
    for (size_t i = 0; i < RECENT_FINDS; i++)
        recent[i] = recent[i] == o ? NULL : recent[i];
    tdelete(o, &tree, objects_compare_footprints);
    generation++;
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
    assert(model->start <= model->base && model->base + model->size_bytes <= model->end);
    for (object *old; (old = objects_find_overlap(model->start, model->end));) {
        if (old->is_held)
            return NULL;
        objects_forget(old);
    }
    object *o = memcpy(heap_alloc(sizeof *o), model, sizeof *o);
    o->born = range_table_uses();
    if (!tsearch(o, &tree, objects_compare_footprints)) {
        free(o);
        return NULL;
    }
    range_tables_add(o);
    record_allocation(o);
    generation++;
    return o;
}

void objects_mark_freed(object *o, object_state state, const host_stack *stack)
{
    record_release(o);
    /* Mappings that touch are one object, which may end while a part of its memory stays. */
    regions_forget_within(o->base, o->base + o->size_bytes, o->kind == OBJECT_MAPPED);
    o->state = state;
    o->freed = stack;
    generation++;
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

static void collect(const void *node, VISIT when, void *list)
{
    if (when == postorder || when == leaf)
        VEC_PUSH(NULL, *(object_list *)list, *(object *const *)node);
}

object_list objects_all(void)
{
    object_list all = {0};
    twalk_r(tree, collect, &all);
    return all;
}

uint64_t objects_generation(void)
{
    return generation;
}

void objects_outdate_decisions(void)
{
    generation++;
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
