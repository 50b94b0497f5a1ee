/* A launch asks about every word that may be a pointer, with caches that the program has just
 * emptied. So the keys lie side by side, in two levels of sorted arrays that are searched without a
 * branch, and no record is read. */
#include "runtime/objects/footprints.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

enum { LEAF_RANGES = 32, HALF_LEAF = LEAF_RANGES / 2 };

typedef struct {
    uint64_t start;
    void *record;
} leaf_entry;

typedef struct footprint_leaf {
    size_t count; /* never 0 in an index */
    uint64_t ends[LEAF_RANGES];
    leaf_entry entries[LEAF_RANGES];
} leaf;

/* The first of the rising ends that lies above the address; or the last. */
static size_t first_above(const uint64_t *ends, size_t count, uint64_t address)
{
    size_t first = 0;
    for (; count > 1; count -= count / 2)
        first += ends[first + count / 2 - 1] <= address ? count / 2 : 0;
    return first;
}

void *footprints_find(const footprint_index *index, uint64_t start, uint64_t end)
{
    if (!index->count || start >= end || start >= VEC_LAST(index->ends))
        return NULL;
    const leaf *l = index->leaves.at[first_above(index->ends.at, index->ends.count, start)];
    const leaf_entry *found = &l->entries[first_above(l->ends, l->count, start)];
    return found->start < end ? found->record : NULL;
}

void footprints_visit(const footprint_index *index, void (*visit)(void *record))
{
    VEC_EACH (l, index->leaves)
        for (size_t i = 0; i < (*l)->count; i++)
            visit((*l)->entries[i].record);
}

/* The ranges of `from`, from `first` on, go to `to` at `place`. */
static void move_tail(leaf *to, size_t place, leaf *from, size_t first)
{
    size_t count = from->count - first;
    memmove(&to->ends[place], &from->ends[first], count * sizeof *to->ends);
    memmove(&to->entries[place], &from->entries[first], count * sizeof *to->entries);
    from->count = first;
    to->count = place + count;
}

static void move_leaves(footprint_index *index, size_t place, size_t first, size_t count)
{
    memmove(&index->ends.at[place], &index->ends.at[first], count * sizeof *index->ends.at);
    memmove(&index->leaves.at[place], &index->leaves.at[first], count * sizeof(leaf *));
}

static leaf *insert_leaf(footprint_index *index, size_t place)
{
    size_t later_count = index->leaves.count - place;
    VEC_PUSH(NULL, index->ends, 0);
    VEC_PUSH(NULL, index->leaves, NULL);
    move_leaves(index, place + 1, place, later_count);
    return index->leaves.at[place] = heap_alloc(sizeof(leaf));
}

static void delete_leaf(footprint_index *index, size_t place)
{
    free(index->leaves.at[place]);
    index->ends.count = --index->leaves.count;
    move_leaves(index, place, place + 1, index->leaves.count - place);
}

static void note_end(footprint_index *index, size_t place)
{
    const leaf *l = index->leaves.at[place];
    index->ends.at[place] = l->ends[l->count - 1];
}

/* The place of a leaf with room, in which a range that starts there belongs. */
static size_t leaf_to_add_to(footprint_index *index, uint64_t start)
{
    if (!index->count)
        insert_leaf(index, 0);
    size_t place = first_above(index->ends.at, index->ends.count, start);
    leaf *l = index->leaves.at[place];
    if (l->count < LEAF_RANGES)
        return place;
    move_tail(insert_leaf(index, place + 1), 0, l, HALF_LEAF);
    note_end(index, place);
    note_end(index, place + 1);
    return start < index->ends.at[place] ? place : place + 1;
}

void footprints_add(footprint_index *index, uint64_t start, uint64_t end, void *record)
{
    assert(start < end);
    size_t place = leaf_to_add_to(index, start);
    leaf *l = index->leaves.at[place];
    size_t at = start < index->ends.at[place] ? first_above(l->ends, l->count, start) : l->count;
    assert(at == l->count || end <= l->entries[at].start);
    move_tail(l, at + 1, l, at);
    l->ends[at] = end;
    l->entries[at] = (leaf_entry){start, record};
    note_end(index, place);
    index->count++;
}

void footprints_remove(footprint_index *index, uint64_t address)
{
    size_t place = first_above(index->ends.at, index->ends.count, address);
    leaf *l = index->leaves.at[place];
    size_t at = first_above(l->ends, l->count, address);
    assert(l->entries[at].start <= address && address < l->ends[at]);
    move_tail(l, at, l, at + 1);
    index->count--;
    leaf *next = place + 1 < index->leaves.count ? index->leaves.at[place + 1] : NULL;
    if (next && l->count + next->count <= HALF_LEAF) {
        move_tail(l, l->count, next, 0);
        delete_leaf(index, place + 1);
    }
    if (l->count)
        note_end(index, place);
    else
        delete_leaf(index, place);
}
