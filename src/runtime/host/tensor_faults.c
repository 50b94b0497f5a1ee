/* Holds back the verdict on a tensor map until there is evidence that it is used. */
#include "runtime/host/tensor_maps.h"

#include "base/map.h"
#include "runtime/host/copies.h"
#include "runtime/objects/range_table.h"

/* The bounds of a stale map end in one of STALE_MAPS ranges above STALE_START, which tells it from
 * the others. A range is larger than any box. */
enum { STALE_START = 1 << 28, STALE_RANGE_BYTES = 1 << 20, STALE_MAPS = 256 };

typedef struct {
    finding note;
    bool is_settled;
} suspicion;

typedef struct {
    tensor tensor;
    unsigned long long context_id;
    arena *mem;
    finding fault; /* as it was at the launch */
} watched_map;

static watched_map watched[MISFIT_MAPS];
static size_t watched_count;
static intmap suspicions; /* from the stack of the call that encoded a map */
static arena *suspicion_mem;
static uint64_t stale_addresses[STALE_MAPS];
static size_t stale_count;

static host_access extent_of(tensor t)
{
    return (host_access){t.address, 0, t.size_bytes, ACCESS_READ, .is_held_to_regions = true};
}

/* A program may describe all of an address range, and map more of it as the tensor grows. */
bool tensor_overruns_buffer(tensor t)
{
    object *o;
    finding_kind kind;
    return host_access_is_faulty(extent_of(t), &o, &kind) && (!o || o->kind != OBJECT_MAPPED);
}

static bool is_stale(tensor t)
{
    object *o;
    finding_kind kind;
    return host_access_is_faulty((host_access){t.address, 0, 1}, &o, &kind) &&
           kind == KIND_USE_AFTER_FREE;
}

/* A stack may be NULL, which is no key. */
static uint64_t key_of(tensor t)
{
    return (uintptr_t)t.misfit_stack + 1;
}

static finding describe_overrun(arena *mem, tensor t)
{
    finding f = {.access = ACCESS_READ,
                 .address = t.address,
                 .size_bytes = t.size_bytes,
                 .count = 1,
                 .api = t.misfit_api,
                 .host = stack_frames(mem, t.misfit_stack)};
    object *o;
    host_access_is_faulty(extent_of(t), &o, &f.kind);
    f.object = object_describe(mem, o);
    return f;
}

void tensor_suspect(tensor t)
{
    if (intmap_get(&suspicions, key_of(t)))
        return;
    arena *mem = suspicion_mem = suspicion_mem ? suspicion_mem : arena_create();
    suspicion *s = ARENA_NEW(mem, suspicion);
    s->note = describe_overrun(mem, t);
    s->note.doubtful = true;
    s->note.count = 0;
    s->note.detail = "this tensor map does not fit its buffer, but no kernel was seen to copy "
                     "through it unchanged";
    intmap_put(&suspicions, key_of(t), s);
}

static bool is_same_map(const tensor *a, const tensor *b)
{
    return a->address == b->address && a->misfit_stack == b->misfit_stack &&
           memcmp(a->axes, b->axes, sizeof a->axes) == 0;
}

static void describe_misfit(misfit_map *map, const watched_map *w)
{
    const finding_object *buffer = &w->fault.object;
    const tensor *t = &w->tensor;
    bool starts_inside = t->address - buffer->base < buffer->size_bytes;
    int64_t room_bytes =
        starts_inside ? (int64_t)(buffer->base + buffer->size_bytes - t->address) : 0;
    *map = (misfit_map){.last_start_bytes = room_bytes - t->axes[0].stride_bytes};
    memcpy(map->axes, t->axes, sizeof map->axes);
}

uint32_t tensor_watch(context *c, tensor t)
{
    suspicion *s = intmap_get(&suspicions, key_of(t));
    diag ignored;
    if (!s || !t.axes[0].length || context_prepare_for_twins(c, false, &ignored) != ST_OK)
        return 0;
    s->is_settled = true;
    size_t number = 0;
    while (number < MISFIT_MAPS && !is_same_map(&watched[number].tensor, &t))
        number++;
    if (number == MISFIT_MAPS || watched[number].context_id != c->id) {
        tensor_collect(c);
        watched_map *w = &watched[number = watched_count++ % MISFIT_MAPS];
        if (w->mem)
            arena_destroy(w->mem);
        *w = (watched_map){.tensor = t, .context_id = c->id, .mem = arena_create()};
        w->fault = describe_overrun(w->mem, t);
        describe_misfit(&c->mail->misfits[number], w);
    }
    return number + 1;
}

void tensor_collect(context *c)
{
    for (size_t i = 0; i < MIN(watched_count, MISFIT_MAPS); i++)
        if (watched[i].context_id == c->id &&
            __atomic_exchange_n(&c->mail->misfits[i].is_reached, 0, __ATOMIC_ACQUIRE))
            channel_send_finding(&watched[i].fault);
}

/* A library that uses stand-ins does so from many places, and one note serves for all. */
__attribute__((destructor)) static void send_open_suspicion(void)
{
    LOCKED;
    finding note = {0};
    for (size_t i = 0; i < suspicions.capacity; i++) {
        const suspicion *s = suspicions.slots[i].value;
        if (!s || s->is_settled)
            continue;
        note = note.count ? note : s->note;
        note.count++;
    }
    if (note.count)
        channel_send_finding(&note);
}

static size_t number_stale_map(uint64_t address)
{
    for (size_t i = 0; i < STALE_MAPS; i++)
        if (stale_addresses[i] == address)
            return i;
    size_t number = stale_count++ % STALE_MAPS;
    stale_addresses[number] = address;
    return number;
}

bounds tensor_bounds(tensor t)
{
    int64_t start = 0;
    if (t.box_bytes && is_stale(t))
        start = STALE_START + (int64_t)number_stale_map(t.address) * STALE_RANGE_BYTES;
    return (bounds){start, start + t.box_bytes};
}

/* The check was of the copy's shared side, which it reads if it writes the tensor. */
void tensor_explain(arena *mem, finding *f)
{
    uint64_t number = (f->size_bytes - STALE_START) / STALE_RANGE_BYTES;
    if (number >= MIN(stale_count, STALE_MAPS) || !f->space || !text_is(f->space, "shared"))
        return;
    f->kind = KIND_USE_AFTER_FREE;
    f->detail = "the tensor map has outlived its buffer";
    f->access = f->access == ACCESS_READ ? ACCESS_WRITE : ACCESS_READ;
    f->space = "global";
    f->address = stale_addresses[number];
    f->size_bytes %= STALE_RANGE_BYTES;
    f->object = object_describe(mem, objects_find(f->address));
}
