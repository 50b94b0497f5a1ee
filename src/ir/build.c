/* The builder. Its names hold "_ws" and a number that is unique in the module. */
#include "ir/build.h"

#include <assert.h>
#include <stdio.h>

static ptx_symbol *new_symbol(ptx_module *m, ptx_symbol_kind kind, const char *sigil)
{
    ptx_symbol *symbol = ARENA_NEW(m->mem, ptx_symbol);
    symbol->kind = kind;
    symbol->name = arena_printf(m->mem, "%s_ws%zu", sigil, m->made_names++);
    symbol->vector = 1;
    symbol->is_made = true;
    return symbol;
}

ir_val ir_register(ir_builder *b, ptx_type type)
{
    ptx_symbol *reg = new_symbol(b->f->module, SYM_REGISTER, "%");
    reg->space = SPACE_REG;
    reg->type = type;
    reg->owner = b->f;
    reg->index = b->f->registers.count;
    VEC_PUSH(b->f->module->mem, b->f->registers, reg);
    return ir_symbol(reg);
}

ir_val ir_label(ir_builder *b)
{
    ptx_symbol *label = new_symbol(b->f->module, SYM_LABEL, "$");
    label->owner = b->f;
    return ir_symbol(label);
}

ptx_symbol *ir_variable(ptx_module *m, ptx_space space, ptx_type type, uint64_t length)
{
    ptx_symbol *v = new_symbol(m, SYM_VARIABLE, "_");
    v->space = space;
    v->type = type;
    v->is_array = length > 0;
    v->length = length;
    return v;
}

ptx_symbol *ir_local(ir_builder *b, unsigned align_bytes, uint64_t size_bytes)
{
    ptx_symbol *v = ir_variable(b->f->module, SPACE_LOCAL, TY_B8, size_bytes);
    v->align_bytes = align_bytes;
    v->owner = b->f;
    VEC_PUSH(b->f->module->mem, b->f->variables, v);
    return v;
}

static ir_val with_items(ir_builder *b, ptx_operand_kind kind, const ir_val *items, size_t count)
{
    ir_val x = {.kind = kind, .count = count};
    if (count)
        x.items = arena_copy(b->f->module->mem, items, count * sizeof *items);
    return x;
}

ir_val ir_address(ir_builder *b, ir_val base, int64_t offset)
{
    ir_val x = with_items(b, OPND_ADDRESS, &base, 1);
    x.value = offset;
    return x;
}

ir_val ir_vector(ir_builder *b, const ir_val *items, size_t count)
{
    return with_items(b, OPND_VECTOR, items, count);
}

const char *ir_name(ir_builder *b, const char *format, ...)
{
    char text[256];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    return ptx_module_mnemonic(b->f->module, str_of(text))->text;
}

ptx_instr *ir_emit(ir_builder *b, ir_val guard, const char *mnemonic, const ir_val *operands,
                   size_t count)
{
    ptx_instr *instr = ARENA_NEW(b->f->module->mem, ptx_instr);
    instr->name = ptx_module_mnemonic(b->f->module, str_of(mnemonic));
    instr->guard = guard;
    instr->operands = with_items(b, OPND_LIST, operands, count).items;
    instr->operand_count = count;
    ptx_instr_insert(b->f, instr, b->before);
    return instr;
}

ir_val ir_compute(ir_builder *b, ptx_type type, const char *mnemonic, const ir_val *inputs,
                  size_t count)
{
    ir_val operands[5] = {ir_register(b, type)};
    assert(count < COUNT_OF(operands));
    memcpy(operands + 1, inputs, count * sizeof *inputs);
    ir_emit(b, IR_NONE, mnemonic, operands, count + 1);
    return operands[0];
}

void ir_place(ir_builder *b, ir_val label)
{
    label.symbol->definition = IR_EMIT(b, ptx_ops[OP_LABEL].name, label);
}

void ir_branch(ir_builder *b, ir_val guard, ir_val label)
{
    IR_EMIT_IF(b, guard, "bra", label);
}

void ir_move(ir_builder *b, ir_val guard, ir_val to, ir_val from)
{
    if (to.symbol->type == TY_PRED)
        IR_EMIT_IF(b, guard, "mov.pred", to, from);
    else
        IR_EMIT_IF(b, guard, ir_name(b, "mov.b%u", ir_bits(to)), to, from);
}

static ir_val combine(ir_builder *b, const char *mnemonic, ir_val p, ir_val q)
{
    if (!p.kind || !q.kind)
        return p.kind ? p : q;
    ir_val inputs[] = {p, q};
    for (int i = 0; i < 2; i++)
        if (inputs[i].negated)
            inputs[i] = IR_OP(b, TY_PRED, "not.pred", ir_not(inputs[i]));
    return ir_compute(b, TY_PRED, mnemonic, inputs, 2);
}

ir_val ir_and(ir_builder *b, ir_val p, ir_val q)
{
    return combine(b, "and.pred", p, q);
}

ir_val ir_or(ir_builder *b, ir_val p, ir_val q)
{
    return combine(b, "or.pred", p, q);
}

ir_val ir_divide(ir_builder *b, ir_val x, int64_t divisor)
{
    unsigned bits = ir_bits(x);
    ptx_type type = bits == 64 ? TY_B64 : TY_B32;
    if (divisor == 1)
        return x;
    if (divisor & (divisor - 1))
        return IR_OP(b, type, ir_name(b, "div.u%u", bits), x, ir_imm(divisor));
    return IR_OP(b, type, ir_name(b, "shr.u%u", bits), x, ir_imm(__builtin_ctzll(divisor)));
}

ir_val ir_in_register(ir_builder *b, ir_val address)
{
    return address.kind == OPND_REG ? address : IR_OP(b, TY_B64, "mov.u64", address);
}

unsigned ir_bits(ir_val x)
{
    return x.kind == OPND_REG ? ptx_type_bits(x.symbol->type) : 64;
}

ir_val ir_add_imm(ir_builder *b, ir_val x, int64_t addend)
{
    if (x.kind == OPND_INT)
        return ir_imm((int64_t)((uint64_t)x.value + addend));
    if (!addend)
        return x;
    if (ir_bits(x) == 32)
        return IR_OP(b, TY_B32, "add.s32", x, ir_imm((int32_t)addend));
    return IR_OP(b, TY_B64, "add.s64", x, ir_imm(addend));
}

ir_val ir_resize(ir_builder *b, ir_val x, unsigned bits)
{
    if (x.kind == OPND_INT || ir_bits(x) == bits)
        return x;
    ptx_type type = bits == 64 ? TY_B64 : TY_B32;
    return IR_OP(b, bits == 16 ? TY_B16 : type, ir_name(b, "cvt.u%u.u%u", bits, ir_bits(x)), x);
}

static ir_val declare_like(ir_builder *b, const ptx_symbol *param)
{
    ptx_symbol *v = ir_variable(b->f->module, SPACE_PARAM, param->type, param->length);
    v->align_bytes = param->align_bytes;
    v->owner = b->f;
    IR_EMIT(b, ptx_ops[OP_DECLARE].name, ir_symbol(v));
    return ir_symbol(v);
}

ir_val ir_argument(ir_builder *b, ptx_type type, ir_val value)
{
    value = ir_resize(b, value, ptx_type_bits(type));
    ir_val v = declare_like(b, &(ptx_symbol){.type = type});
    IR_EMIT(b, ir_name(b, "st.param.b%u", ptx_type_bits(type)), ir_address(b, v, 0), value);
    return v;
}

void ir_call(ir_builder *b, const ptx_function *callee, const ir_val *results, size_t result_count,
             const ir_val *arguments, size_t argument_count)
{
    assert(argument_count == callee->params.count);
    ir_val passed = with_items(b, OPND_LIST, arguments, argument_count);
    for (size_t i = 0; i < argument_count; i++)
        passed.items[i] = ir_resize(b, arguments[i], ptx_type_bits(callee->params.at[i]->type));
    for (size_t i = 0; i < argument_count; i++)
        passed.items[i] = ir_argument(b, callee->params.at[i]->type, passed.items[i]);
    ir_val returned = callee->results.count ? declare_like(b, callee->results.at[0]) : IR_NONE;
    IR_EMIT(b, "call", with_items(b, OPND_LIST, &returned, callee->results.count),
            ir_symbol(callee->symbol), passed);
    int64_t offset = 0;
    for (size_t i = 0; i < result_count; i++) {
        IR_EMIT(b, ir_name(b, "ld.param.b%u", ir_bits(results[i])), results[i],
                ir_address(b, returned, offset));
        offset += ir_bits(results[i]) / 8;
    }
}

static void unshare(ir_builder *b, ptx_operand *operands, size_t count)
{
    for (ptx_operand *x = operands; x && x < operands + count; x++) {
        x->items = with_items(b, x->kind, x->items, x->count).items;
        unshare(b, x->items, x->count);
    }
}

ptx_instr *ir_copy(ir_builder *b, const ptx_instr *instr)
{
    ptx_instr *copy =
        ir_emit(b, instr->guard, instr->name->text, instr->operands, instr->operand_count);
    unshare(b, copy->operands, copy->operand_count);
    copy->loc = instr->loc;
    return copy;
}
