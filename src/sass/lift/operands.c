/* Reads and writes the operands of the instruction that is being lifted. */
#include "sass/lift/accesses.h"

enum { MAX_KNOWN_BRANCHES = 4 };

/* The branches that lead straight here may settle a guarded write. */
static node *value_in_block(const lifter *l, node *x)
{
    const block *b = l->piece->flow;
    for (unsigned i = 0; i < MAX_KNOWN_BRANCHES && x->op == N_SELECT && b->index > 1; i++) {
        const piece *above = piece_of(l, b->dominator);
        if (b->preds.count == 1 && above->condition && edge_predicate(b->dominator, b).kind)
            x = value_given(x, above->condition, b != b->dominator->fallthrough);
        b = b->dominator;
    }
    return x;
}

node *read_slot(lifter *l, unsigned slot)
{
    return value_in_block(l, value_given(l->piece->values[slot], l->guard, true));
}

static unsigned slot_of(const lifter *l, sass_register reg, unsigned word)
{
    return sass_is_real(reg) && reg.number + word < SASS_NO_REGISTER
               ? l->register_slots[reg.file][reg.number + word]
               : 0;
}

node *read_register(lifter *l, sass_register reg, unsigned word)
{
    bool is_predicate = is_predicate_file(reg.file);
    if (!sass_is_real(reg))
        return is_predicate ? l->g->always : l->g->zero;
    unsigned slot = slot_of(l, reg, word);
    return slot ? read_slot(l, slot) : node_unknown(l->g, is_predicate ? 1 : 32);
}

static node *read_constant(lifter *l, const sass_operand *x, unsigned word)
{
    node *index = read_register(l, x->reg, 0);
    if (index->op == N_CONSTANT)
        return read_bank(l, x->bank, index->value + x->value + word * WORD_BYTES, WORD_BYTES);
    add_unknown_access(l);
    return node_unknown(l->g, 32);
}

node *read_word(lifter *l, const sass_operand *x, unsigned word)
{
    if (x->is_part || x->is_absolute || is_predicate_operand(x))
        return node_unknown(l->g, 32);
    switch (x->kind) {
    case OPERAND_REGISTER:
        return read_register(l, x->reg, word);
    case OPERAND_IMMEDIATE:
        return make_word(l->g, (uint64_t)x->value >> 32 * word);
    case OPERAND_CONSTANT:
        return read_constant(l, x, word);
    case OPERAND_SPECIAL:
        return read_special(l, x->name);
    default:
        return node_unknown(l->g, 32);
    }
}

unsigned count_numbers(const lifter *l)
{
    unsigned count = 0;
    while (count < l->use_count && !is_predicate_operand(l->uses[count]))
        count++;
    return count;
}

node *read_plain(lifter *l, unsigned use, unsigned word)
{
    return use < l->use_count ? read_word(l, l->uses[use], word) : node_unknown(l->g, 32);
}

node *read_number(lifter *l, unsigned use)
{
    node *x = read_plain(l, use, 0);
    return is_negated(l, use) ? make(l->g, N_SUB, l->g->zero, x) : x;
}

node *read_predicate(lifter *l, const sass_operand *x)
{
    if (!x || !is_predicate_operand(x))
        return node_unknown(l->g, 1);
    node *p = read_register(l, x->reg, 0);
    return x->is_negated ? make_not(l->g, p) : p;
}

void write_slot(lifter *l, unsigned slot, node *value)
{
    if (slot && l->slot_bits.at[slot] == value->bits)
        VEC_PUSH(l->scratch, l->results, ((slot_value){slot, value}));
}

void write_register(lifter *l, sass_register reg, unsigned word, node *value)
{
    write_slot(l, slot_of(l, reg, word), value);
}

void write_result(lifter *l, unsigned word, node *value)
{
    for (unsigned i = 0; i < l->def_count; i++) {
        if (!is_predicate_operand(l->defs[i])) {
            if (!l->defs[i]->is_part)
                write_register(l, l->defs[i]->reg, word, value);
            return;
        }
    }
}
