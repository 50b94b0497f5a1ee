/* A tree of mappings, each with a count of the held ranges that touch it. */
#include "scheme/backing.h"

#include "base/vec.h"

#include <search.h>

typedef struct {
    uint64_t start, end;
    size_t holders;
    VEC(uint64_t) alias_distances;
} piece;

static int compare_pieces(const void *a, const void *b)
{
    const piece *x = a, *y = b;
    return (x->start >= y->end) - (x->end <= y->start);
}

static piece *find_overlap(const backing *b, uint64_t start, uint64_t end)
{
    piece **found = start < end ? tfind(&(piece){start, end}, &b->pieces, compare_pieces) : NULL;
    return found ? *found : NULL;
}

static piece *piece_at(const backing *b, uint64_t address)
{
    return find_overlap(b, address, address + 1);
}

bool backing_maps(const backing *b, uint64_t address)
{
    return piece_at(b, address);
}

/* Maps from the granule of `address` up to `end`, or to the next piece. */
static piece *fill_gap(backing *b, uint64_t address, uint64_t end)
{
    uint64_t start = address - address % SCHEME_GRANULE_BYTES;
    end = ALIGN_UP(end, SCHEME_GRANULE_BYTES);
    for (const piece *next; (next = find_overlap(b, start, end));)
        end = next->start;
    if (b->before_map)
        b->before_map(b, start);
    if (!b->device->map(start, end - start))
        return NULL;
    piece *p = heap_alloc(sizeof *p);
    *p = (piece){start, end};
    tsearch(p, &b->pieces, compare_pieces);
    return p;
}

bool backing_hold(backing *b, uint64_t start, uint64_t end)
{
    for (uint64_t at = start; at < end;) {
        piece *p = piece_at(b, at);
        if (!p && !(p = fill_gap(b, at, end))) {
            backing_drop(b, start, at);
            return false;
        }
        p->holders++;
        at = p->end;
    }
    return true;
}

static void remove_piece(backing *b, piece *p)
{
    VEC_EACH (distance, p->alias_distances)
        b->device->unmap(p->start + *distance);
    b->device->unmap(p->start);
    tdelete(p, &b->pieces, compare_pieces);
    if (b->after_unmap)
        b->after_unmap(b, p->start);
    VEC_FREE(p->alias_distances);
    free(p);
}

void backing_drop(backing *b, uint64_t start, uint64_t end)
{
    while (start < end) {
        piece *p = piece_at(b, start);
        start = p->end;
        if (!--p->holders)
            remove_piece(b, p);
    }
}

static bool alias_piece(const backing *b, piece *p, uint64_t distance)
{
    VEC_EACH (known, p->alias_distances)
        if (*known == distance)
            return true;
    if (!b->device->alias(p->start + distance, p->start))
        return false;
    VEC_PUSH(NULL, p->alias_distances, distance);
    return true;
}

bool backing_alias(backing *b, uint64_t start, uint64_t end, uint64_t distance)
{
    for (; start < end; start = piece_at(b, start)->end)
        if (!alias_piece(b, piece_at(b, start), distance))
            return false;
    return true;
}

bool backing_grow(backing *b, growing_range *range, uint64_t size_bytes)
{
    uint64_t held_end = range->start + range->held_bytes;
    uint64_t end = ALIGN_UP(range->start + size_bytes, SCHEME_GRANULE_BYTES);
    if (end <= held_end)
        return true;
    if (!backing_hold(b, held_end, end))
        return false;
    b->device->clear(held_end, end - held_end);
    range->held_bytes = end - range->start;
    return true;
}
