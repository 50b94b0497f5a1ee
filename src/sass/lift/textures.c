/* The texture unit bounds its own accesses, so all that can be wrong with one is its handle. */
#include "sass/lift/accesses.h"

enum { HANDLE_BYTES = 8 };

static const access models[SASS_OP_COUNT] = {
    [SASS_TEX] = {"tex", "_a"},   [SASS_TLD] = {"tex", "_a"},    [SASS_TLD4] = {"tex", "_a"},
    [SASS_TXD] = {"tex", "_a"},   [SASS_TXQ] = {"tex", "_a"},    [SASS_SULD] = {"suld", "_a"},
    [SASS_SUST] = {"sust", "a0"}, [SASS_SURED] = {"sust", "a0"},
};

bool uses_texture(const sass_instr *instr)
{
    return models[instr->op].opcode;
}

/* Before sm_90 the first two immediates name a bank and a word of it. NULL for any other form. */
static node *read_handle(lifter *l)
{
    sass_register uniform = sass_handle_register(l->instr);
    if (sass_is_real(uniform))
        return read_register(l, uniform, 0);
    for (unsigned i = 1; i < l->use_count; i++)
        if (l->uses[i - 1]->kind == OPERAND_IMMEDIATE && l->uses[i]->kind == OPERAND_IMMEDIATE)
            return read_bank(l, l->uses[i - 1]->value, l->uses[i]->value * WORD_BYTES, WORD_BYTES);
    return NULL;
}

/* The code reads only the lower half of a handle. */
static node *whole_handle(lifter *l, node *half)
{
    argument_place whole = {half->argument.offset_bytes, HANDLE_BYTES};
    bool is_argument = half->op == N_ARGUMENT && half->argument.size_bytes == WORD_BYTES &&
                       whole.offset_bytes % HANDLE_BYTES == 0 && is_in_one_parameter(l, whole);
    return is_argument ? argument_at_place(l, whole) : node_unknown(l->g, 64);
}

/* The handle of a reference is the driver's own, and is that of no object. */
bool lift_texture(lifter *l)
{
    node *half = l->kernel->file->has_texture_references ? NULL : read_handle(l);
    if (half)
        add_site(l, models[l->instr->op], PLACES({whole_handle(l, node_current(half))}));
    return half;
}
