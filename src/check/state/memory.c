/* Snapshots of memory: a persistent trie from object ids to their states. */
#include "check/state/memory.h"

enum { DIGIT_BITS = 3, FANOUT = 1 << DIGIT_BITS, TOP_SHIFT = 18 };

/* At the last level a child is a slot. */
struct memory {
    const void *child[FANOUT];
};

static const void *child_of(const memory *node, unsigned digit)
{
    return node ? node->child[digit] : NULL;
}

static slot initial_slot(object *o)
{
    return (slot){o, o->initial, term_const(0)};
}

slot memory_get(const memory *m, object *o)
{
    const void *node = m;
    for (int shift = TOP_SHIFT; shift >= 0; shift -= DIGIT_BITS)
        node = child_of(node, (o->id >> shift) % FANOUT);
    return node ? *(const slot *)node : initial_slot(o);
}

static const void *put_below(const memory *node, int shift, const slot *s)
{
    if (shift < 0)
        return arena_copy(term_arena(), s, sizeof *s);
    memory *copy = ARENA_NEW(term_arena(), memory);
    if (node)
        *copy = *node;
    unsigned digit = (s->object->id >> shift) % FANOUT;
    copy->child[digit] = put_below(copy->child[digit], shift - DIGIT_BITS, s);
    return copy;
}

const memory *memory_put(const memory *m, slot s)
{
    return put_below(m, TOP_SHIFT, &s);
}

static const slot *merge_slots(term *condition, const slot *a, const slot *b)
{
    object *o = a ? a->object : b->object;
    slot left = a ? *a : initial_slot(o), right = b ? *b : initial_slot(o);
    slot merged = {o, content_merge(condition, left.content, right.content),
                   term_ite(condition, left.freed, right.freed)};
    return arena_copy(term_arena(), &merged, sizeof merged);
}

static const void *merge_below(term *condition, const void *a, const void *b, int shift,
                               bool is_dynamic)
{
    /* An object that only one side allocated cannot be reached on the other. */
    if (a == b || (is_dynamic && (!a || !b)))
        return a ? a : b;
    if (shift < 0)
        return merge_slots(condition, a, b);
    memory *node = ARENA_NEW(term_arena(), memory);
    for (unsigned digit = 0; digit < FANOUT; digit++)
        node->child[digit] =
            merge_below(condition, child_of(a, digit), child_of(b, digit), shift - DIGIT_BITS,
                        is_dynamic || (shift == TOP_SHIFT && digit));
    return node;
}

const memory *memory_merge(term *condition, const memory *a, const memory *b)
{
    return merge_below(condition, a, b, TOP_SHIFT, false);
}

static void changes_below(const void *after, const void *before, int shift, uint32_t id,
                          uint32_t id_limit, slots *out)
{
    if (after == before || !after || id >= id_limit)
        return;
    if (shift < 0) {
        VEC_PUSH(NULL, *out, *(const slot *)after);
        return;
    }
    for (unsigned digit = 0; digit < FANOUT; digit++)
        changes_below(child_of(after, digit), child_of(before, digit), shift - DIGIT_BITS,
                      id | digit << shift, id_limit, out);
}

void memory_changes(const memory *after, const memory *before, uint32_t id_limit, slots *out)
{
    changes_below(after, before, TOP_SHIFT, 0, id_limit, out);
}
