/* Forms that the IR does not have, spelled out as instructions before the one that uses them. */
#include "ir/build.h"
#include "ptx/parser.h"

static ir_val compute(parser *p, ptx_type type, const char *mnemonic, const ir_val *inputs,
                      size_t count)
{
    ptx_symbol *reg = ARENA_NEW(p->mem, ptx_symbol);
    *reg = (ptx_symbol){SYM_REGISTER, "%_part", .space = SPACE_REG, .type = type, .vector = 1};
    scope_adopt(p, reg);
    ir_val operands[4] = {ir_symbol(reg)};
    memcpy(operands + 1, inputs, count * sizeof *inputs);
    ir_emit(&(ir_builder){p->function}, IR_NONE, mnemonic, operands, count + 1)->origin =
        p->next.line;
    return operands[0];
}

/* The sum in a[i+1] wraps in the width of its register. */
static ir_val element_address(parser *p, ir_val element, bool is_generic)
{
    ir_val index = element.items[0], start = ir_symbol(element.symbol);
    if (ir_bits(index) == 32) {
        index = compute(p, TY_B32, "add.s32", IR_LIST(index, element.items[1]));
        index = compute(p, TY_B64, "cvt.u64.u32", IR_LIST(index));
    } else {
        index = compute(p, TY_B64, "add.s64", IR_LIST(index, element.items[1]));
    }
    const char *cvta = arena_printf(p->scratch, "cvta.%s.u64", ptx_space_name(start.symbol->space));
    start = compute(p, TY_B64, is_generic ? cvta : "mov.u64", IR_LIST(start));
    ir_val stride = ir_imm(ptx_symbol_element_size(element.symbol));
    ir_val offset = compute(p, TY_B64, "mul.lo.s64", IR_LIST(index, stride));
    return compute(p, TY_B64, "add.s64", IR_LIST(start, offset));
}

ptx_operand expand_element(parser *p, ptx_operand element, const ptx_mnemonic *name,
                           unsigned position)
{
    bool is_address = position < PTX_MAX_ROLES && ptx_ops[name->op].roles[position] >= ADDR_READ;
    ir_val x = ir_symbol(element.symbol);
    int64_t offset = 0;
    if (element.items[0].kind == OPND_REG)
        x = element_address(p, element, is_address && !name->spaces[0]);
    else
        offset = (int64_t)((uint64_t)element.items[1].value * ptx_symbol_element_size(x.symbol));
    if (is_address)
        return ir_address(&(ir_builder){p->function}, x, offset);
    x.value = offset;
    if (x.kind == OPND_REG && ptx_type_bits(name->types[0]) == 32)
        return compute(p, TY_B32, "cvt.u32.u64", IR_LIST(x));
    return x;
}

ptx_operand expand_special_guard(parser *p, ptx_operand special)
{
    return compute(p, TY_PRED, "mov.pred", IR_LIST(special));
}
