/* Follows copies, memsets and the writes of libraries. A copy of unwritten bytes is unwritten. */
#include "runtime/tools/initcheck/blanks.h"

#include "runtime/host/copies.h"
#include "runtime/objects/writes.h"

/* Past this, a shadow is cheaper than the list. */
enum { MAX_GAPS = 16 };

static uint64_t end_of(const memory_write *w, row_layout rows)
{
    uint64_t last_plane =
        saturating_multiply_add(w->depth - 1, rows.plane_pitch_bytes, rows.address);
    uint64_t last_row = saturating_multiply_add(w->height - 1, rows.pitch_bytes, last_plane);
    return saturating_multiply_add(1, w->width_bytes, last_row);
}

static bool is_dense(const memory_write *w)
{
    return end_of(w, w->to) - w->to.address <= w->width_bytes * w->height * w->depth;
}

static bool holds(const blank *b, const memory_write *w, row_layout rows)
{
    return b && b->base <= rows.address && end_of(w, rows) <= b->base + b->size_bytes;
}

/* The blank whose unwritten bytes it may copy; or NULL. */
static blank *source_of(const memory_write *w)
{
    blank *b = w->from.address ? blank_at(w->from.address) : NULL;
    if (!b || !blank_heed_scan(b) || !holds(b, w, w->from))
        return NULL;
    VEC_EACH (g, b->gaps)
        if (g->start < end_of(w, w->from) && w->from.address < g->end)
            return b;
    return b->shadow.address ? b : NULL;
}

static bit_box bits_of(const blank *b, row_layout rows)
{
    return (bit_box){b->shadow.address, blank_bit(b, rows.address), rows.pitch_bytes,
                     rows.plane_pitch_bytes};
}

static void write_shadow(store *s, blank *to, const memory_write *w, bit_box from)
{
    CUstream stream = store_stream_for(s, w->stream);
    to->has_changed = true;
    if (store_copy_bits(s, stream, bits_of(to, w->to), from,
                        (box_extent){w->width_bytes, w->height, w->depth}))
        blank_note_use(to, w->stream);
    else
        blank_forgive(to, w->stream);
}

/* Returns whether it has. A blank of another context keeps its own shadow. */
static bool copy_shadow(store *s, const memory_write *w)
{
    blank *from = s && w->stream ? source_of(w) : NULL;
    if (!from || (from->context && from->context != s->context) ||
        !blank_get_shadow(from, s, w->stream))
        return false;
    blank *to = blank_to_spoil(w->to.address);
    if (!holds(to, w, w->to) || !blank_get_shadow(to, s, w->stream))
        return false;
    write_shadow(s, to, w, bits_of(from, w->from));
    return true;
}

static bool wants_shadow(const blank *b, const memory_write *w)
{
    return holds(b, w, w->to) && (!is_dense(w) || b->gaps.count >= MAX_GAPS);
}

/* Where there can be no shadow, all between the rows counts as written. */
static void write_into(store *s, blank *b, memory_write w)
{
    gap all = {MAX(w.to.address, b->base), MIN(end_of(&w, w.to), b->base + b->size_bytes)};
    if (!holds(b, &w, w.to))
        w = write_of_bytes(all.start, all.end - all.start, w.stream);
    if (b->shadow.address)
        s = store_if_open(b->context);
    if (is_dense(&w) && all.end - all.start == b->size_bytes)
        blank_forgive(b, w.stream);
    else if (!b->shadow.address && (!s || !wants_shadow(b, &w)))
        b->gaps.count < MAX_GAPS ? blank_fill_gaps(b, all) : blank_forgive(b, w.stream);
    else if (blank_get_shadow(b, s, w.stream))
        write_shadow(s, b, &w, ALL_BITS_CLEAR);
}

static store *store_for(const memory_write *w)
{
    HELD context *c = context_hold(context_current());
    bool is_wanted =
        wants_shadow(blank_at(w->to.address), w) || (source_of(w) && objects_find(w->to.address));
    return c && is_wanted && w->may_unlock ? store_open(c) : store_if_open(c);
}

ON(memory_written, const memory_write *w)
{
    if (!blanks_exist() || !w->to.address || !w->width_bytes || !w->height || !w->depth)
        return;
    store *s = store_for(w);
    if (copy_shadow(s, w))
        return;
    uint64_t from = w->to.address;
    for (blank *b; (b = blank_overlapping(from, end_of(w, w->to)));) {
        from = b->base + b->size_bytes;
        write_into(s, b, *w);
    }
}
