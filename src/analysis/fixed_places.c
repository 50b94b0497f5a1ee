/* Follows an address back through moves and constant sums to its symbol. */
#include "analysis/fixed_places.h"

enum { MAX_ADDRESS_STEPS = 64 };

ptx_symbol *frame_at(const ssa *s, const ptx_operand *x)
{
    const ptx_instr *instr = ssa_definition(ssa_of(s, x));
    if (instr && ptx_opcode(instr) == OP_CVTA && instr->operand_count == 2)
        instr = ssa_definition(ssa_of(s, &instr->operands[1]));
    if (!instr || ptx_opcode(instr) != OP_MOV || instr->operand_count != 2)
        return NULL;
    const ptx_operand *from = &instr->operands[1];
    return from->kind == OPND_SYMBOL && !from->value && from->symbol->is_frame ? from->symbol
                                                                               : NULL;
}

ptx_space variable_space(const ptx_symbol *variable)
{
    bool on_stack =
        variable->space == SPACE_PARAM && variable->owner && !variable->owner->is_kernel;
    return on_stack ? SPACE_LOCAL : variable->space;
}

fixed_address fixed_address_of(const ssa *values, const ptx_operand *x)
{
    uint64_t offset_bytes = 0;
    for (int step = 0; x && step < MAX_ADDRESS_STEPS; step++) {
        if (x->kind == OPND_SYMBOL)
            return (fixed_address){x->symbol, (int64_t)(offset_bytes + x->value)};
        const ptx_instr *instr = ssa_definition(ssa_of(values, x));
        ptx_op op = instr ? ptx_opcode(instr) : OP_UNKNOWN;
        if (op == OP_ADD && instr->operand_count == 3 && instr->operands[2].kind == OPND_INT)
            offset_bytes += instr->operands[2].value;
        else if ((op != OP_MOV && op != OP_CVTA) || instr->operand_count != 2)
            break;
        x = &instr->operands[1];
    }
    return (fixed_address){0};
}

bool argument_offset(const ssa *s, const ptx_instr *load, unsigned lane, uint32_t *offset_bytes)
{
    if (ptx_opcode(load) != OP_LD || load->name->spaces[0] != SPACE_PARAM)
        return false;
    uint64_t width = ptx_type_bits(load->name->types[0]) / 8;
    return argument_at(s, &load->operands[1], lane * width, width, offset_bytes);
}

bool argument_at(const ssa *s, const ptx_operand *address, uint64_t skipped, uint64_t width,
                 uint32_t *offset_bytes)
{
    fixed_address at = fixed_address_of(s, address->items);
    const ptx_function *f = at.symbol ? at.symbol->owner : NULL;
    uint64_t offset = at.offset_bytes + address->value + skipped;
    for (size_t i = 0; f && f->is_kernel && !f->is_child && i < f->params.count; i++) {
        uint64_t size = ptx_symbol_size(f->params.at[i]);
        if (f->params.at[i] == at.symbol && offset < size && offset + width <= size) {
            *offset_bytes = ptx_param_offset(f, i) + offset;
            return true;
        }
    }
    return false;
}
