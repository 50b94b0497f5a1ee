/* The addresses of variables, functions and return points. The twin gets each in the way that the
 * original does: from BANK_ADDRESSES, or by a relocation of the instruction that holds it. */
#include "sass/patch/patcher.h"

static bool is_in_bank(const patcher *p, uint32_t index)
{
    return index < p->code->kernel->file->addresses.count;
}

void relocate_last(patcher *p, uint32_t index, uint32_t type)
{
    cubin_relocation relocation = {p->code->kernel->addresses.at[index], type};
    relocation.address.offset_bytes = asm_offset(p->a) - SASS_INSTR_BYTES;
    VEC_PUSH(p->mem, p->edit.relocations, relocation);
}

source emit_variable_address(patcher *p, predicate guard, const holder *of, gpr spare)
{
    if (is_in_bank(p, of->index))
        return in_bank(BANK_ADDRESSES, p->code->kernel->addresses.at[of->index].offset_bytes);
    asm_emit_if(p->a, guard, encode_move(spare, immediate(0)));
    relocate_last(p, of->index, RELOCATION_LOW_HALF);
    asm_emit_if(p->a, guard, encode_move(spare + 1, immediate(0)));
    relocate_last(p, of->index, RELOCATION_HIGH_HALF);
    return in_register(spare);
}

static void move_return_point(const patcher *p, cubin_address *point)
{
    const addition *call = &p->additions[point->addend / SASS_INSTR_BYTES - 1];
    point->addend = p->a->labels.at[call->returned];
}

void list_addresses(patcher *p)
{
    for (uint32_t i = 0; is_in_bank(p, i); i++)
        if (p->usage.reads_address[i])
            VEC_PUSH(p->mem, p->edit.used_addresses, p->code->kernel->addresses.at[i].offset_bytes);
    VEC_EACH (relocation, p->edit.relocations)
        if (relocation->address.symbol->kind == CUBIN_FUNCTION)
            move_return_point(p, &relocation->address);
}
