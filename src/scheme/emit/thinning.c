/* Two of CUSAFE's optimisations (its section 4.4): of recurring and of neighbouring checks. */
#include "scheme/emit/emitter.h"

/* A check's address, as a value and a constant. */
typedef struct {
    scheme_check *check;
    uintptr_t base; /* an SSA value, or a symbol */
    int64_t offset_bytes;
} position;

typedef VEC(position) position_list;

static position position_of(const emitter *e, scheme_check *c)
{
    const ssa *values = &e->routine->ssa;
    const ptx_operand *x = c->base;
    uint64_t offset = c->offset_bytes;
    for (const ptx_instr *from; (from = ssa_definition(ssa_of(values, x)));) {
        bool adds = ptx_opcode(from) == OP_ADD && from->operand_count == 3 &&
                    from->name->modifier_count == 1 && from->operands[2].kind == OPND_INT;
        if (!adds || !ssa_of(values, &from->operands[1]) || frame_at(values, &from->operands[1]))
            break;
        offset += from->operands[2].value;
        x = &from->operands[1];
    }
    if (x->kind == OPND_SYMBOL)
        return (position){c, (uintptr_t)x->symbol, (int64_t)(offset + x->value)};
    return (position){c, (uintptr_t)ssa_of(values, x), (int64_t)offset};
}

/* By base, and then in the order of the sites, in which a dominator comes first. */
static int compare_positions(const void *a, const void *b)
{
    const position *x = a, *y = b;
    return x->base != y->base ? (x->base > y->base) - (x->base < y->base)
                              : (x->check > y->check) - (x->check < y->check);
}

static position_list find_positions(emitter *e)
{
    position_list all = {0};
    VEC_EACH (c, e->checks)
        if (c->before && c->site->extent == EXTENT_FIXED && position_of(e, c).base)
            VEC_PUSH(e->w->mem, all, position_of(e, c));
    if (all.count)
        qsort(all.at, all.count, sizeof *all.at, compare_positions);
    return all;
}

static bool are_alike(const position *a, const position *b)
{
    const site *x = a->check->site, *y = b->check->site;
    return a->base == b->base && x->space == y->space && x->root == y->root;
}

static bool implies(const position *first, const position *later)
{
    const site *x = first->check->site, *y = later->check->site;
    return first->check->before && !x->instr->guard.kind && are_alike(first, later) &&
           first->offset_bytes == later->offset_bytes && x->width_bytes >= y->width_bytes &&
           block_dominates(x->block, y->block);
}

void remove_recurring_checks(emitter *e)
{
    position_list all = find_positions(e);
    for (size_t i = 0; i < all.count; i++)
        for (size_t j = i; j-- && all.at[j].base == all.at[i].base && all.at[i].check->before;)
            if (implies(&all.at[j], &all.at[i]))
                all.at[i].check->before = NULL;
}

/* Whether a thread that makes the first access is sure to make the other. */
static bool is_neighbour(const emitter *e, const position *first, const position *later)
{
    const site *x = first->check->site, *y = later->check->site;
    if (later->check->before != y->instr || !are_alike(first, later) || x->block != y->block ||
        x->instr->guard.kind || y->instr->guard.kind)
        return false;
    for (const ptx_instr *at = x->instr; at != y->instr; at = e->w->follows[at->index])
        if (ptx_opcode(at) == OP_CALL)
            return false;
    return true;
}

static int64_t end_of(const position *p)
{
    return p->offset_bytes + p->check->site->width_bytes;
}

/* The lowest and the highest are tested before any of the group runs. */
static void keep_ends(const emitter *e, position *first, const position *end)
{
    scheme_check lead = *first->check;
    position *ends[] = {first, first};
    for (position *p = first + 1; p < end && p->base == first->base; p++) {
        if (!is_neighbour(e, first, p))
            continue;
        ends[0] = p->offset_bytes < ends[0]->offset_bytes ? p : ends[0];
        ends[1] = end_of(p) > end_of(ends[1]) ? p : ends[1];
        p->check->before = NULL;
    }
    first->check->before = NULL;
    for (int i = 0; i < 2; i++)
        *ends[i]->check =
            (scheme_check){ends[i]->check->site, lead.before, lead.base,
                           lead.offset_bytes + ends[i]->offset_bytes - first->offset_bytes};
}

void remove_neighbouring_checks(emitter *e)
{
    position_list all = find_positions(e);
    VEC_EACH (p, all)
        if (p->check->before == p->check->site->instr)
            keep_ends(e, p, all.at + all.count);
}
