/* Without PTX, any aligned word of a kernel's arguments may be a pointer. This is the path of most
 * of a framework's launches, so it allocates nothing and calls no driver function. */
#include "runtime/guarded/guarded.h"

#include "runtime/guarded/canaries.h"
#include "runtime/guarded/recent.h"
#include "runtime/memory/aliases.h"
#include "runtime/objects/events.h"
#include "runtime/objects/pointers.h"
#include "runtime/objects/regions.h"

enum { FREE_STACKS = 2048, STACKS_OF_A_KERNEL = 4, WORD_BYTES = 8 };

/* A bit for each 4 GiB of addresses that has held a buffer, which rules out nearly every number. */
enum { ZONE_SHIFT = 32, ZONES = 1 << 16, ADDRESS_BITS = 57 };
static uint64_t zones[ZONES / 64];

ON(buffer_allocated, object *o, __attribute__((unused)) CUstream stream)
{
    for (uint64_t zone = o->start >> ZONE_SHIFT; zone <= o->end >> ZONE_SHIFT; zone++)
        zones[zone % ZONES / 64] |= 1ULL << zone % 64;
}

static bool may_point(uint64_t word)
{
    uint64_t zone = word >> ZONE_SHIFT;
    return zone - 1 < 1ULL << (ADDRESS_BITS - ZONE_SHIFT) &&
           zones[zone % ZONES / 64] >> zone % 64 & 1;
}

typedef struct {
    context *context;
    recent_launch *record;
    bool is_guarded;
    uint64_t generation; /* of the objects */
    uint64_t previous_base;
} argument_search;

static void remember_pointer(recent_launch *l, uint64_t base, unsigned argument)
{
    if (l->pointer_count == RECENT_POINTERS)
        return;
    for (unsigned i = 0; i < l->pointer_count; i++)
        if (l->pointers[i] == base)
            return;
    l->arguments[l->pointer_count] = (uint16_t)argument;
    l->pointers[l->pointer_count++] = base;
}

/* The kernel may never follow the pointer, so this is no error. Each buffer is mentioned once. */
static void warn_of_freed(const recent_launch *l, object *o, unsigned argument, bool is_in_struct)
{
    if (o->was_passed_freed)
        return;
    o->was_passed_freed = true;
    finding f = {KIND_USE_AFTER_FREE,         .doubtful = true,
                 .is_inferred = true,         .address = o->base,
                 .object.argument = argument, .kernel = l->kernel};
    f.detail = is_in_struct ? "a guarded kernel was given a struct that holds a freed buffer's "
                              "address, which may be only a stale word in its padding"
                            : "a guarded kernel was given a freed buffer, and may have used it";
    findings_report_call(f, o, l->stack);
}

/* Frameworks leave most of their large structs unset, and free stream-ordered memory all the time.
 */
static void note_freed(argument_search *search, object *o, unsigned argument, bool is_in_struct)
{
    if ((is_in_struct && o->source == FROM_POOL) || known_object_at(o->base) != o)
        return;
    search->record->has_freed_buffer = true;
    remember_pointer(search->record, o->base, argument);
    if (search->is_guarded)
        warn_of_freed(search->record, o, argument, is_in_struct);
}

/* All that a launch needs of a live buffer, so that it need not read its record. */
typedef struct {
    uint64_t base, size_bytes;
    uint64_t generation;
    unsigned long long context_id;
    canary *canary; /* or NULL */
} known_buffer;

/* A pool hands out many addresses within few buffers, so these are remembered by the page. */
static const known_buffer *live_buffer_at(argument_search *search, uint64_t word, unsigned argument,
                                          bool is_in_struct)
{
    enum { REMEMBERED = 512, PAGE_SHIFT = 21 };
    static known_buffer remembered[REMEMBERED];
    known_buffer *b = &remembered[(word >> PAGE_SHIFT) % REMEMBERED];
    context *c = search->context;
    if (word - b->base < b->size_bytes && b->generation == search->generation &&
        b->context_id == c->id)
        return b;
    object *o = objects_find(word);
    if (!o || word - o->base > o->size_bytes)
        return NULL;
    if (o->state != STATE_LIVE) {
        note_freed(search, o, argument, is_in_struct);
        return NULL;
    }
    canary *k = canaries_find(c, o, search->record->stream);
    bool may_get_one = !o->canary && (o->source == FROM_POOL || !c->canaries);
    *b = (known_buffer){o->base, o->size_bytes, may_get_one ? 0 : search->generation, c->id, k};
    return b;
}

/* Only an alias keeps a freed block's address from the pool's next blocks. */
static void note_freed_stand_in(const argument_search *search, uint64_t word, unsigned argument)
{
    region *r = alias_origin(word) != word ? region_at(word) : NULL;
    if (r && r->object.state != STATE_LIVE && !graphs_own_memory_at(word))
        warn_of_freed(search->record, &r->object, argument, false);
}

static void note_word(argument_search *search, uint64_t word, unsigned argument, bool is_in_struct)
{
    const known_buffer *b = live_buffer_at(search, word, argument, is_in_struct);
    if (b && search->is_guarded && !is_in_struct)
        note_freed_stand_in(search, word, argument);
    if (!b || b->base == search->previous_base)
        return;
    recent_launch *l = search->record;
    context *c = search->context;
    search->previous_base = b->base;
    remember_pointer(l, b->base, argument);
    if (b->canary)
        canaries_note_use(c, b->canary, l->stream,
                          &(suspect){l->kernel, l->stack, argument, c->unchecked_launches});
}

/* NULL if the launch lacks it. */
static const char *value_of(parameter_place place, size_t index, const launch_request *request,
                            str packed)
{
    if (request->parameters)
        return request->parameters[index];
    bool is_given = packed.at && place.offset_bytes + place.size_bytes <= packed.length;
    return is_given ? packed.at + place.offset_bytes : NULL;
}

static void search_arguments(argument_search *search, const parameter_layout *layout,
                             const launch_request *request)
{
    str packed = request->parameters ? (str){0} : launch_packed_parameters(request);
    for (unsigned i = 0; i < layout->places.count; i++) {
        parameter_place place = layout->places.at[i];
        const char *value = value_of(place, i, request, packed);
        for (uint32_t at = -place.offset_bytes % WORD_BYTES;
             value && at + WORD_BYTES <= place.size_bytes; at += WORD_BYTES) {
            uint64_t word;
            memcpy(&word, value + at, sizeof word);
            if (may_point(word))
                note_word(search, word, i + 1, place.size_bytes > WORD_BYTES);
        }
    }
}

bool guarded_wants_stack(const context *c, const kernel *k)
{
    return c->unchecked_launches < FREE_STACKS || settings()->blocking_launches ||
           (k && k->searches < STACKS_OF_A_KERNEL);
}

uint64_t guarded_note_launch(context *c, kernel *k, route taken, const launch_request *request,
                             CUstream stream, const host_stack *stack)
{
    bool is_guarded = taken == ROUTE_GUARDED;
    if (is_guarded)
        canaries_start(c);
    recent_launch *record = recent_add(c, k ? k->name : NULL, stack, stream);
    if (k && request) {
        const parameter_layout *layout = kernel_parameters(k, request->handle, c);
        k->searches++;
        search_arguments(&(argument_search){c, record, is_guarded, objects_generation()}, layout,
                         request);
    }
    return c->unchecked_launches;
}
