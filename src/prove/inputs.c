/* Forms of what a launch supplies: thread indices, arguments, and the addresses of objects.
 * Addresses are unknowns, so that one proof serves all buffers that are large enough. */
#include "prove/calls.h"

enum { MAX_MERGED_ROOTS = 32, WINDOW_BITS = 30, ADDRESS_BITS = 57, RANK_SHIFT = 24 };
enum { SHARED_START_ALIGNMENT = 128 };   /* of dynamic shared memory, if there is no other */
enum { WGMMA_SHARED_BYTES = 228 << 10 }; /* in a multiprocessor of sm_90a */

static const form *unknown_number(evaluator *e, wide lo, wide hi)
{
    return lo == hi ? form_constant(e->a, lo) : form_new_atom(e->a, (atom){.range = {lo, hi}});
}

static const form *unknown_address(evaluator *e, ptx_space space, wide align_bytes)
{
    bool is_small = space != SPACE_GLOBAL && space != SPACE_CONST;
    const form *units = unknown_number(
        e, space == SPACE_GLOBAL, POW2(is_small ? WINDOW_BITS : ADDRESS_BITS) / align_bytes + 1);
    return form_scale(e->a, units, align_bytes);
}

const form *add_drift(evaluator *e, const form *x, int64_t per_step)
{
    if (!per_step)
        return x;
    if (!e->step)
        e->step = unknown_number(e, 0, e->result->steps);
    return form_combine(e->a, x, per_step, e->step);
}

static const form *evaluate_input(evaluator *e, int index)
{
    if (e->inputs[index])
        return e->inputs[index];
    const proof_input *input = &e->launch->inputs[index];
    number_set set = input->numbers;
    e->result->uses[index].was_read = true;
    if (input->is_pointer && !input->is_exact)
        return e->inputs[index] = unknown_address(e, SPACE_GLOBAL, input->align_bytes);
    wide steps = set.lo == set.hi ? 0 : ((wide)set.hi - set.lo) / set.stride;
    const form *above = form_scale(e->a, unknown_number(e, 0, steps), set.stride);
    return e->inputs[index] = add_drift(e, form_offset(e->a, above, set.lo), input->number_drift);
}

int find_input(const prover *p, uint32_t offset_bytes, uint32_t width_bytes)
{
    VEC_EACH (slot, p->slots)
        if (slot->offset_bytes == offset_bytes && slot->width_bytes == width_bytes)
            return GRID_INPUTS + (int)(slot - p->slots.at);
    return -1;
}

const form *evaluate_argument(evaluator *e, uint32_t offset_bytes, uint32_t width_bytes)
{
    int index = e->launch ? find_input(e->prover, offset_bytes, width_bytes) : -1;
    return index < 0 ? NULL : evaluate_input(e, index);
}

static const form *block_id(evaluator *e, int axis)
{
    if (e->block_ids[axis])
        return e->block_ids[axis];
    const form *count = e->launch ? evaluate_input(e, axis) : NULL;
    const form *id = unknown_number(e, 0, count ? count->range.hi - 1 : INT32_MAX - 1);
    if (id->count)
        atom_of(e->a, id->terms[0].atom)->facts = cond_below(e->a, id, count);
    return e->block_ids[axis] = id;
}

static const form *thread_index(evaluator *e, uint32_t count, uint32_t stride)
{
    atom index = {ATOM_THREAD, {0, count - 1}, .divisor = stride};
    return count == 1 ? form_constant(e->a, 0) : form_new_atom(e->a, index);
}

static const form *thread_id(evaluator *e, int axis)
{
    uint32_t stride = 1;
    for (int lower = 0; e->launch && lower < axis; lower++)
        stride *= e->launch->block[lower];
    if (!e->threads[axis])
        e->threads[axis] =
            thread_index(e, e->launch ? e->launch->block[axis] : MAX_BLOCK_THREADS, stride);
    return e->threads[axis];
}

const form *evaluate_special(evaluator *e, ptx_special special, int axis)
{
    if (special == SPECIAL_LANEID)
        return e->lane ? e->lane : (e->lane = thread_index(e, WARP_THREADS, 1));
    if (special == SPECIAL_TID)
        return thread_id(e, axis);
    if (special == SPECIAL_CTAID)
        return block_id(e, axis);
    if (!e->launch)
        return NULL;
    if (special == SPECIAL_NTID)
        return form_constant(e->a, e->launch->block[axis]);
    if (special == SPECIAL_NCTAID)
        return evaluate_input(e, axis);
    if (special != SPECIAL_DYNAMIC_SMEM_SIZE)
        return NULL;
    return add_drift(e, form_constant(e->a, e->launch->shared_bytes), e->launch->shared_drift);
}

const form *window_of_space(evaluator *e, ptx_space space)
{
    if (space == SPACE_GLOBAL)
        return form_constant(e->a, 0);
    if (!e->windows[space])
        e->windows[space] = form_scale(e->a, unknown_number(e, 0, POW2(ADDRESS_BITS - 8)), 256);
    return e->windows[space];
}

bool collect_fixed_roots(const evaluator *e, const root *r, root_list *out)
{
    const roots *all = &e->routine->roots;
    root_list seen = {0};
    const passed_value *passed = r->kind == ROOT_LOADED ? find_passed(e, r->value) : NULL;
    if (passed && passed->base) {
        *out = passed->fixed;
        return true;
    }
    VEC_PUSH(e->a->mem, seen, r);
    for (size_t i = 0; i < seen.count; i++) {
        r = seen.at[i];
        if (!r || (!root_is_fixed(r) && (r->kind != ROOT_MERGE || r->value->previous)) ||
            i == MAX_MERGED_ROOTS)
            return false;
        if (root_is_fixed(r)) {
            VEC_PUSH(e->a->mem, *out, r);
            continue;
        }
        root_list inputs = {0};
        root_inputs(e->a->mem, all, r, &inputs);
        VEC_EACH (input, inputs) {
            size_t at = 0;
            while (at < seen.count && seen.at[at] != *input)
                at++;
            if (at == seen.count)
                VEC_PUSH(e->a->mem, seen, *input);
        }
    }
    return true;
}

/* Stands for whichever base was chosen, so all that is known of it is what they all share. */
static const form *merged_base(evaluator *e, const root *r)
{
    root_list fixed = {0};
    if (!collect_fixed_roots(e, r, &fixed) || !fixed.count)
        return NULL;
    wide unit = POW2(8);
    interval range = {ATOM_LIMIT, -ATOM_LIMIT};
    VEC_EACH (one, fixed) {
        const form *base = base_of_root(e, *one);
        if (!base)
            return NULL;
        unit = wide_gcd(wide_gcd(unit, form_term_gcd(base)), base->constant);
        range = interval_hull(range, base->range);
    }
    atom units = {.range = {range.lo / unit, range.hi / unit}, .born = r->value->block->index};
    return form_scale(e->a, form_new_atom(e->a, units), unit);
}

static const form *stack_base(evaluator *e, const root *r)
{
    ptx_operand frame = {
        .kind = OPND_SYMBOL, .symbol = r->symbol, .value = (int64_t)r->offset_bytes};
    return evaluate_operand(e, &frame, 64);
}

/* A matrix descriptor keeps only the low bits of an address. So where there are such, it matters
 * that those bits hold all of a variable's offset. */
static const form *variable_base(evaluator *e, const root *r)
{
    wide align_bytes = ptx_symbol_alignment(r->symbol), size_bytes = r->size_bytes;
    if (r->symbol->space == SPACE_SHARED && !e->prover->has_static_shared)
        align_bytes = MAX(align_bytes, SHARED_START_ALIGNMENT);
    if (r->symbol->space != SPACE_SHARED || !e->prover->has_matrices)
        return unknown_address(e, r->symbol->space, align_bytes);
    if (!size_bytes && e->launch && !e->launch->shared_drift)
        size_bytes = e->launch->shared_bytes;
    if (!e->rank)
        e->rank = form_scale(e->a, unknown_number(e, 0, POW2(WINDOW_BITS - RANK_SHIFT)),
                             POW2(RANK_SHIFT));
    wide last = MAX(WGMMA_SHARED_BYTES - size_bytes, 0) / align_bytes;
    return form_combine(e->a, e->rank, align_bytes, unknown_number(e, 0, last + 1));
}

const form *base_of_root(evaluator *e, const root *r)
{
    const form **base = &e->bases[r->id];
    if (*base)
        return *base;
    if (r->kind == ROOT_ARGUMENT)
        *base = evaluate_argument(e, r->offset_bytes, 8);
    else if (r->kind == ROOT_VARIABLE)
        *base = variable_base(e, r);
    else if (r->kind == ROOT_STACK)
        *base = stack_base(e, r);
    else if (r->kind == ROOT_LOADED && find_passed(e, r->value))
        *base = find_passed(e, r->value)->base;
    else if (r->kind == ROOT_MERGE)
        *base = merged_base(e, r);
    return *base;
}
