/* The life of blanks, which follows that of objects. */
#include "runtime/tools/initcheck/blanks.h"

#include "runtime/core/tool_choice.h"
#include "runtime/objects/events.h"
#include "runtime/objects/regions.h"
#include "runtime/objects/writes.h"

enum { REMEMBERED_SHADOWS = 1 << 16, MOST_USES_PER_SCAN = 1 << 10 };

typedef struct {
    uint32_t serial;
    object_kind kind;
    uint64_t base, size_bytes;
    const char *name;
    const host_stack *allocated;
} shadow_record;

static footprint_index blanks;
static uint64_t generation = 1, births;
static shadow_record *records; /* by serial number, modulo their count */
static uint32_t last_serial;
static question suspension;
static bool are_mappings_exposed;

bool blanks_exist(void)
{
    return blanks.count;
}

blank *blank_overlapping(uint64_t start, uint64_t end)
{
    return blanks.count && start < end ? footprints_find(&blanks, start, end) : NULL;
}

blank *blank_at(uint64_t address)
{
    return blank_overlapping(address, address + 1);
}

uint64_t blanks_generation(void)
{
    return generation;
}

uint64_t blanks_births(void)
{
    return births;
}

static void end_blank(blank *b)
{
    footprints_remove(&blanks, b->base);
    store_retire(store_if_open(b->context), &b->shadow);
    VEC_FREE(b->gaps);
    free(b);
    generation++;
}

static void end_within(uint64_t start, uint64_t end)
{
    for (blank *b; (b = blank_overlapping(start, end));)
        end_blank(b);
}

/* We do not see what the host or another process writes, nor how a graph reuses its own memory. */
static bool is_followed(const object *o, const object *buffer)
{
    if (!buffer || buffer->state != STATE_LIVE || buffer->source == FROM_PEER ||
        buffer->is_exposed || !o->size_bytes || o->size_bytes >> SOURCE_NUMBER_SHIFT)
        return false;
    if (!o->is_region)
        return o->kind == OBJECT_DEVICE;
    bool is_own_mapping = buffer->kind == OBJECT_MAPPED && !are_mappings_exposed;
    return (buffer->kind == OBJECT_DEVICE || is_own_mapping) && !any_stream_is_capturing() &&
           !graphs_own_memory_at(o->base);
}

static blank *begin_blank(const object *o)
{
    const object *buffer = o->is_region ? objects_find(o->base) : o;
    end_within(o->base, o->base + o->size_bytes);
    if (!is_followed(o, buffer) || question_answer(suspension) == ANSWER_PENDING)
        return NULL;
    blank *b = heap_alloc(sizeof *b);
    *b = (blank){o->base, o->size_bytes, o, buffer->context, .uses_per_scan = 1};
    footprints_add(&blanks, b->base, b->base + b->size_bytes, b);
    generation++;
    births++;
    return b;
}

static void begin_unwritten(const object *o)
{
    blank *b = tool_is_chosen(TOOL_INITCHECK) ? begin_blank(o) : NULL;
    if (b)
        VEC_PUSH(NULL, b->gaps, ((gap){b->base, b->base + b->size_bytes}));
}

ON(buffer_allocated, object *o, __attribute__((unused)) CUstream stream)
{
    begin_unwritten(o);
}

ON(region_handed_out, const object *o)
{
    begin_unwritten(o);
}

/* A pool's buffer is not followed, but its blocks are. */
ON(object_made, const object *o)
{
    if (o->is_region)
        end_within(o->start, o->end);
}

ON(object_freed, const object *o)
{
    blank *b = blank_at(o->base);
    if (b && b->object == o)
        end_blank(b);
}

blank *blank_to_spoil(uint64_t address)
{
    blank *b = blank_at(address);
    const region *r = b ? NULL : region_at(address);
    const object *o = r ? &r->object : objects_find(address);
    if (!b && o && o->state == STATE_LIVE && object_holds(o, address, 1) &&
        (r || !region_overlapping(o->start, o->end))) {
        b = begin_blank(o);
        objects_outdate_decisions();
    }
    if (b)
        b->scan = 0;
    return b;
}

bool blank_is_fresh(const blank *b)
{
    return b->gaps.count == 1 && b->gaps.at->end - b->gaps.at->start == b->size_bytes;
}

void blanks_suspend(question until)
{
    suspension = until;
}

/* ---- Writing ---- */

/* A twin that is already running may be waiting for this very write. */
void blank_forgive(blank *b, CUstream stream)
{
    store *s = b->shadow.address ? store_if_open(b->context) : NULL;
    if (s)
        store_clear(s, stream, b->shadow);
    end_blank(b);
}

void blanks_forgive_all(CUstream stream)
{
    for (blank *b; (b = blank_overlapping(0, UINT64_MAX));)
        blank_forgive(b, stream);
    heaps_forgive(stream);
}

ON(anything_written, CUstream stream)
{
    blanks_forgive_all(stream);
}

ON(buffer_exposed, uint64_t address)
{
    object *o = objects_find(address);
    if (!o)
        return;
    o->is_exposed = true;
    for (blank *b; (b = blank_overlapping(o->start, o->end));)
        blank_forgive(b, NULL);
}

ON(mappings_exposed, void)
{
    uint64_t from = 0;
    are_mappings_exposed = true;
    for (blank *b; (b = blank_overlapping(from, UINT64_MAX));) {
        const object *buffer = objects_find(b->base);
        from = b->base + b->size_bytes;
        if (buffer && buffer->kind == OBJECT_MAPPED)
            blank_forgive(b, NULL);
    }
}

void blank_fill_gaps(blank *b, gap written)
{
    __typeof__(b->gaps) left = {0};
    VEC_EACH (g, b->gaps) {
        if (g->start < written.start)
            VEC_PUSH(NULL, left, ((gap){g->start, MIN(g->end, written.start)}));
        if (g->end > written.end)
            VEC_PUSH(NULL, left, ((gap){MAX(g->start, written.end), g->end}));
    }
    VEC_FREE(b->gaps);
    b->gaps = left;
    if (!left.count)
        end_blank(b);
}

/* ---- Shadows ---- */

static void remember(blank *b)
{
    records = records ? records : heap_alloc(REMEMBERED_SHADOWS * sizeof *records);
    b->serial = last_serial = (last_serial + 1) % (1 << SOURCE_NUMBER_BITS);
    records[b->serial % REMEMBERED_SHADOWS] = (shadow_record){
        b->serial, b->object->kind, b->base, b->size_bytes, b->object->name, b->object->allocated};
}

finding_object blank_describe(arena *mem, uint32_t serial)
{
    const shadow_record *r = records ? &records[serial % REMEMBERED_SHADOWS] : NULL;
    if (!r || r->serial != serial)
        return (finding_object){0};
    return (finding_object){r->kind, r->base, r->size_bytes, r->name,
                            .allocated = stack_frames(mem, r->allocated)};
}

static bool make_shadow(blank *b, store *s)
{
    uint64_t bits = ALIGN_UP(blank_bit(b, b->base + b->size_bytes), SHADOW_WORD_BITS);
    bool is_all_set = b->gaps.count == 1 && b->gaps.at->end - b->gaps.at->start == bits;
    b->context = s->context;
    b->shadow = store_allocate(s, bits / 8, is_all_set ? UINT8_MAX : 0);
    bool is_made = b->shadow.address;
    for (size_t i = 0; is_made && !is_all_set && i < b->gaps.count; i++) {
        gap g = b->gaps.at[i];
        is_made = store_copy_bits(s, s->stream, (bit_box){b->shadow.address, blank_bit(b, g.start)},
                                  ALL_BITS_SET, (box_extent){g.end - g.start, 1, 1});
    }
    VEC_FREE(b->gaps);
    remember(b);
    return is_made;
}

bool blank_get_shadow(blank *b, store *s, CUstream stream)
{
    bool is_foreign = !s || (b->context && b->context != s->context);
    if (!is_foreign && (b->shadow.address || make_shadow(b, s)))
        return true;
    blank_forgive(b, stream);
    return false;
}

ON(memory_is_short, context *c)
{
    store *s = store_if_open(c);
    if (!s)
        return;
    uint64_t from = 0;
    for (blank *b; (b = blank_overlapping(from, UINT64_MAX));) {
        from = b->base + b->size_bytes;
        if (b->shadow.address && b->context == c) {
            channel_send_note("the program ran short of memory, so initcheck gave up its shadows");
            blank_forgive(b, NULL);
        }
    }
    store_give_back(s);
}

ON(context_ended, context *c)
{
    uint64_t from = 0;
    for (blank *b; (b = blank_overlapping(from, UINT64_MAX));) {
        from = b->base + b->size_bytes;
        if (b->context == c)
            end_blank(b);
    }
}

/* ---- Scans ---- */

void blank_note_use(blank *b, CUstream stream)
{
    store *s = b->shadow.address ? store_if_open(b->context) : NULL;
    CUdeviceptr found;
    if (!s || ++b->uses < b->uses_per_scan || !b->has_changed || b->scan ||
        store_stream_for(s, stream) != stream || !(b->scan = question_open(b->context, &found)))
        return;
    if (store_find_bits(s, stream, b->shadow, found))
        question_close(b->scan, stream);
    b->has_changed = false;
    b->uses = 0;
}

bool blank_heed_scan(blank *b)
{
    answer found = b->scan ? question_answer(b->scan) : ANSWER_PENDING;
    if (found == ANSWER_UNSET) {
        end_blank(b);
        return false;
    }
    if (found == ANSWER_SET)
        b->uses_per_scan = MIN(2 * b->uses_per_scan, MOST_USES_PER_SCAN);
    b->has_changed |= found == ANSWER_LOST;
    b->scan = found == ANSWER_PENDING ? b->scan : 0;
    return true;
}
