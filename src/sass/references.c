/* Gives relocated instructions the operands that they stand for. */
#include "sass/references.h"

static bool suits_instruction(const cubin_reference *reference, const sass_instr *instr)
{
    if (reference->part == REFERS_TO_CALLEE)
        return sass_is_outside_call(instr);
    return instr->op == SASS_MOV || instr->op == SASS_UMOV;
}

static bool follows_call(const sass_code *code, int64_t offset_bytes)
{
    int64_t index = offset_bytes / SASS_INSTR_BYTES;
    return offset_bytes % SASS_INSTR_BYTES == 0 && index > 0 && index < code->count &&
           code->instrs[index - 1].op == SASS_CALL;
}

static bool call_relatively(unsigned sm, sass_instr *instr, uint32_t offset_bytes,
                            uint32_t target_bytes)
{
    enum { RELATIVE_CALL = 0x944 };
    const sass_field opcode = {0, 12};
    instr->word = sass_put(instr->word, opcode, RELATIVE_CALL);
    return target_bytes % SASS_INSTR_BYTES == 0 &&
           sass_decode(sm, sass_aim(sm, instr, offset_bytes, target_bytes), offset_bytes, instr);
}

static sass_operand read_of(const cubin_address *address, reference_part part)
{
    return (sass_operand){
        .kind = OPERAND_CONSTANT,
        .bank = BANK_ADDRESSES,
        .size_bytes = part == REFERS_TO_CALLEE ? sizeof(uint64_t) : sizeof(uint32_t),
        .value = address->offset_bytes + (part == REFERS_TO_HIGH_HALF ? sizeof(uint32_t) : 0),
    };
}

/* An immediate that is not zero would be an addend. The address of any place in the kernel but a
 * return point could be used in ways that its blocks do not show. */
static bool resolve(sass_code *code, const cubin_reference *reference)
{
    const cubin_address *address = &code->kernel->addresses.at[reference->address];
    sass_instr *instr = &code->instrs[reference->offset_bytes / SASS_INSTR_BYTES];
    if (!suits_instruction(reference, instr))
        return false;
    sass_operand *x = &instr->operands[instr->operand_count - 1];
    if (x->kind != OPERAND_IMMEDIATE || x->value)
        return false;
    bool is_in_kernel = address->symbol->kind == CUBIN_FUNCTION;
    if (is_in_kernel && reference->part == REFERS_TO_CALLEE)
        return call_relatively(code->sm, instr, reference->offset_bytes, address->addend);
    *x = read_of(address, reference->part);
    return !is_in_kernel || follows_call(code, address->addend);
}

status sass_resolve_references(sass_code *code, diag *d)
{
    VEC_EACH (reference, code->kernel->references)
        if (!resolve(code, reference))
            return DIAG(d, ST_UNSUPPORTED,
                        "the instruction at 0x%x has a relocation that is not understood",
                        reference->offset_bytes);
    return ST_OK;
}
