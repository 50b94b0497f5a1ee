/* Hooks for texture and surface objects, and for the arrays behind them. */
#include "runtime/memory/textures.h"

#include "base/map.h"
#include "runtime/objects/range_table.h"

/* The driver hands a destroyed object's handle out again at once, so we destroy it only later. */
enum { QUARANTINED_HANDLES = 256, RANGE_COUNT = 64 };

/* What is known of an array's handle, which the driver also uses again. */
typedef struct array_record {
    uint64_t end_count;
    const host_stack *ended;
    const struct array_record *parent; /* of a mipmap's level */
    uint64_t parent_end_count;
} array_record;

typedef struct {
    uint64_t handle;
    bool is_surface, is_destroyed;
    const array_record *array; /* or NULL */
    uint64_t array_end_count;  /* when the object was made */
    uint64_t memory;           /* of a buffer that it reads; or 0 */
} texture;

typedef struct texture_set {
    uint64_t base;
    intmap by_address;
    VEC(uint64_t) unlisted_ends; /* objects that the range tables still list as live */
    bool has_reader;             /* of the table, among the work since the context was idle */
    uint64_t reviewed_generation;
    texture *quarantine[QUARANTINED_HANDLES];
    size_t destroyed_count;
} texture_set;

static intmap arrays;
static uint64_t used_ranges = 1; /* a bit for each; real addresses lie in the first */

static texture_set *set_of(context *c)
{
    if (!c->textures) {
        uint64_t range = ~used_ranges ? __builtin_ctzll(~used_ranges) : RANGE_COUNT - 1;
        used_ranges |= 1ULL << range;
        c->textures = heap_alloc(sizeof *c->textures);
        c->textures->base = range << TEXTURE_RANGE_BITS;
    }
    return c->textures;
}

uint64_t textures_base(context *c)
{
    return set_of(c)->base;
}

static uint64_t address_of(const texture_set *set, const texture *t)
{
    return texture_address(set->base, t->handle, t->is_surface);
}

static array_record *record_of_array(const void *handle)
{
    if (!intmap_get(&arrays, (uintptr_t)handle))
        intmap_put(&arrays, (uintptr_t)handle, heap_alloc(sizeof(array_record)));
    return intmap_get(&arrays, (uintptr_t)handle);
}

/* ---- Ends ---- */

static void end_object(texture_set *set, const texture *t, const host_stack *stack)
{
    object *o = objects_find(address_of(set, t));
    if (!o || o->state != STATE_LIVE)
        return;
    objects_mark_freed(o, STATE_FREED, stack);
    VEC_PUSH(NULL, set->unlisted_ends, o->base);
}

static void review(texture_set *set, const texture *t)
{
    const object *buffer = t->memory ? objects_find(t->memory) : NULL;
    if (t->array && t->array->end_count != t->array_end_count)
        end_object(set, t, t->array->ended);
    else if (t->memory && (!buffer || buffer->state != STATE_LIVE))
        end_object(set, t, buffer ? buffer->freed : NULL);
}

uint64_t texture_review(context *c, uint64_t handle, bool is_surface)
{
    texture_set *set = set_of(c);
    uint64_t address = texture_address(set->base, handle, is_surface);
    const texture *t = intmap_get(&set->by_address, address);
    if (t)
        review(set, t);
    return address;
}

/* A launch may still be waiting when the program destroys its texture, and that does it no harm. */
static void list_ends(const context *c, texture_set *set)
{
    set->has_reader &= c->has_unread_work;
    while (!set->has_reader && set->unlisted_ends.count) {
        object *o = objects_find(VEC_POP(set->unlisted_ends));
        if (o)
            range_tables_add(o);
    }
}

bool textures_prepare_table(context *c)
{
    texture_set *set = set_of(c);
    if (set->reviewed_generation != objects_generation())
        for (size_t i = 0; i < set->by_address.capacity; i++)
            if (set->by_address.slots[i].value)
                review(set, set->by_address.slots[i].value);
    set->reviewed_generation = objects_generation();
    list_ends(c, set);
    set->has_reader = true;
    return !set->unlisted_ends.count;
}

void textures_note_idle(context *c)
{
    if (c->textures) {
        c->textures->has_reader = false;
        list_ends(c, c->textures);
    }
}

void textures_end_with(context *c)
{
    texture_set *set = c->textures;
    if (!set)
        return;
    used_ranges &= ~(1ULL << (set->base >> TEXTURE_RANGE_BITS));
    for (size_t i = 0; i < set->by_address.capacity; i++)
        free(set->by_address.slots[i].value);
    intmap_free(&set->by_address);
    VEC_FREE(set->unlisted_ends);
    free(set);
}

void textures_explain(finding *f)
{
    bool is_surface = f->address & SURFACE_OFFSET;
    f->space = is_surface ? "surface" : "texture";
    f->address = f->object.base = f->address >> TEXTURE_SHIFT & TEXTURE_HANDLE_MASK;
    f->size_bytes = f->object.size_bytes = 0;
    f->object.kind = f->kind == KIND_USE_AFTER_FREE ? OBJECT_TEXTURE : OBJECT_NONE;
    if (f->object.kind && is_surface)
        f->object.kind = OBJECT_SURFACE;
    f->detail = f->object.kind ? "the object has been destroyed, or its memory has been freed"
                               : "the handle is that of no object in this context";
}

/* ---- Hooks ---- */

/* Memory that the program maps itself may be mapped anew under a texture. */
static uint64_t buffer_at(CUdeviceptr address)
{
    const object *o = objects_find(address);
    return o && o->kind != OBJECT_MAPPED && o->state != STATE_RELEASED ? address : 0;
}

static void describe_memory(texture *t, const CUDA_RESOURCE_DESC *resource)
{
    if (resource->resType == CU_RESOURCE_TYPE_LINEAR)
        t->memory = buffer_at(resource->res.linear.devPtr);
    else if (resource->resType == CU_RESOURCE_TYPE_PITCH2D)
        t->memory = buffer_at(resource->res.pitch2D.devPtr);
    else if (resource->resType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY)
        t->array = record_of_array(resource->res.mipmap.hMipmappedArray);
    else
        t->array = record_of_array(resource->res.array.hArray);
    const array_record *parent = t->array ? t->array->parent : NULL;
    if (parent && parent->end_count == t->array->parent_end_count)
        t->array = parent;
    t->array_end_count = t->array ? t->array->end_count : 0;
}

static CUresult after_create(CUresult result, const unsigned long long *handle, bool is_surface,
                             const CUDA_RESOURCE_DESC *resource)
{
    const host_stack *stack = result == CUDA_SUCCESS ? stack_capture() : NULL;
    LOCKED;
    context *c = result == CUDA_SUCCESS ? context_current() : NULL;
    if (c) {
        texture_set *set = set_of(c);
        texture *t = heap_alloc(sizeof *t);
        *t = (texture){.handle = *handle, .is_surface = is_surface};
        describe_memory(t, resource);
        uint64_t at = address_of(set, t);
        intmap_put(&set->by_address, at, t);
        objects_add(&(object){.base = at,
                              .size_bytes = 1,
                              .start = at,
                              .end = at + 1,
                              .kind = is_surface ? OBJECT_SURFACE : OBJECT_TEXTURE,
                              .context = c,
                              .allocated = stack});
    }
    return result;
}

HOOK(cuTexObjectCreate, (CUtexObject * out, const CUDA_RESOURCE_DESC *resource,
                         const CUDA_TEXTURE_DESC *sampling, const CUDA_RESOURCE_VIEW_DESC *view))
{
    return after_create(DRIVER(cuTexObjectCreate)(out, resource, sampling, view), out, false,
                        resource);
}

HOOK(cuSurfObjectCreate, (CUsurfObject * out, const CUDA_RESOURCE_DESC *resource))
{
    return after_create(DRIVER(cuSurfObjectCreate)(out, resource), out, true, resource);
}

/* Returns the one that leaves the quarantine for it; with a handle of 0 if none does. */
static texture quarantine(texture_set *set, texture *t)
{
    texture **place = &set->quarantine[set->destroyed_count++ % QUARANTINED_HANDLES];
    texture oldest = *place ? **place : (texture){0};
    if (*place)
        intmap_remove(&set->by_address, address_of(set, *place));
    free(*place);
    *place = t;
    t->is_destroyed = true;
    return oldest;
}

static CUresult destroy(uint64_t handle, bool is_surface)
{
    const host_stack *stack = stack_capture();
    texture due = {.handle = handle, .is_surface = is_surface};
    shim_lock();
    context *c = context_current();
    texture_set *set = c && !c->is_broken ? set_of(c) : NULL;
    texture *t = set ? intmap_get(&set->by_address, address_of(set, &due)) : NULL;
    bool is_ours = t && t->handle == handle;
    if (is_ours) {
        end_object(set, t, stack);
        list_ends(c, set);
        due = t->is_destroyed ? (texture){0} : quarantine(set, t);
    }
    shim_unlock();
    if (is_ours && !due.handle)
        return CUDA_SUCCESS;
    return due.is_surface ? DRIVER(cuSurfObjectDestroy)(due.handle)
                          : DRIVER(cuTexObjectDestroy)(due.handle);
}

HOOK(cuTexObjectDestroy, (CUtexObject handle))
{
    return destroy(handle, false);
}

HOOK(cuSurfObjectDestroy, (CUsurfObject handle))
{
    return destroy(handle, true);
}

/* The driver has waited for the device. */
static CUresult after_array_end(CUresult result, const void *handle)
{
    if (result != CUDA_SUCCESS || !handle)
        return result;
    const host_stack *stack = stack_capture();
    LOCKED;
    array_record *array = record_of_array(handle);
    *array = (array_record){.end_count = array->end_count + 1, .ended = stack};
    objects_outdate_decisions();
    context *c = context_current();
    if (c)
        textures_note_idle(c);
    return result;
}

HOOK(cuArrayDestroy, (CUarray array))
{
    return after_array_end(DRIVER(cuArrayDestroy)(array), array);
}

HOOK(cuMipmappedArrayDestroy, (CUmipmappedArray array))
{
    return after_array_end(DRIVER(cuMipmappedArrayDestroy)(array), array);
}

HOOK(cuMipmappedArrayGetLevel, (CUarray * out, CUmipmappedArray whole, unsigned level))
{
    CUresult result = DRIVER(cuMipmappedArrayGetLevel)(out, whole, level);
    LOCKED;
    if (result == CUDA_SUCCESS) {
        array_record *array = record_of_array(*out), *parent = record_of_array(whole);
        array->parent = parent;
        array->parent_end_count = parent->end_count;
    }
    return result;
}
