/* Adds instructions to a function, at a cursor. */
#ifndef WARPSAN_IR_BUILD_H
#define WARPSAN_IR_BUILD_H

#include "ir/ir.h"

typedef ptx_operand ir_val;

typedef struct {
    ptx_function *f;
    ptx_instr *before; /* NULL for the end of the function */
} ir_builder;

static inline ir_val ir_imm(int64_t value)
{
    return (ir_val){.kind = OPND_INT, .value = value};
}

static inline ir_val ir_symbol(ptx_symbol *symbol)
{
    return (ir_val){.kind = symbol->kind == SYM_REGISTER ? OPND_REG : OPND_SYMBOL,
                    .symbol = symbol};
}

static inline ir_val ir_not(ir_val predicate)
{
    predicate.negated = !predicate.negated;
    return predicate;
}

/* As a guard or a condition, it stands for "always". */
#define IR_NONE ((ir_val){0})

/* Expands to the two arguments `values, count`. */
#define IR_LIST(...) (ir_val[]){__VA_ARGS__}, sizeof((ir_val[]){__VA_ARGS__}) / sizeof(ir_val)

ir_val ir_register(ir_builder *b, ptx_type type);
ir_val ir_label(ir_builder *b);
ir_val ir_address(ir_builder *b, ir_val base, int64_t offset);
ir_val ir_vector(ir_builder *b, const ir_val *items, size_t count);

/* Belongs to no list yet. With a length of 0 it is a scalar. */
ptx_symbol *ir_variable(ptx_module *m, ptx_space space, ptx_type type, uint64_t length);
ptx_symbol *ir_local(ir_builder *b, unsigned align_bytes, uint64_t size_bytes); /* on the stack */

const char *ir_name(ir_builder *b, const char *format, ...) __attribute__((format(printf, 2, 3)));

ptx_instr *ir_emit(ir_builder *b, ir_val guard, const char *mnemonic, const ir_val *operands,
                   size_t count);
/* Emits an instruction whose first operand is a new register, and returns that. */
ir_val ir_compute(ir_builder *b, ptx_type type, const char *mnemonic, const ir_val *inputs,
                  size_t count);

#define IR_EMIT(b, mnemonic, ...) ir_emit(b, IR_NONE, mnemonic, IR_LIST(__VA_ARGS__))
#define IR_EMIT_IF(b, guard, mnemonic, ...) ir_emit(b, guard, mnemonic, IR_LIST(__VA_ARGS__))
#define IR_OP(b, type, mnemonic, ...) ir_compute(b, type, mnemonic, IR_LIST(__VA_ARGS__))

void ir_place(ir_builder *b, ir_val label);
void ir_branch(ir_builder *b, ir_val guard, ir_val label);
void ir_move(ir_builder *b, ir_val guard, ir_val to, ir_val from);

/* Either side may be IR_NONE, which leaves the other. */
ir_val ir_and(ir_builder *b, ir_val p, ir_val q);
ir_val ir_or(ir_builder *b, ir_val p, ir_val q);
ir_val ir_add_imm(ir_builder *b, ir_val x, int64_t addend);
ir_val ir_divide(ir_builder *b, ir_val x, int64_t divisor); /* unsigned */

ir_val ir_in_register(ir_builder *b, ir_val address); /* a constant or a symbol takes a new one */

/* The width of a register; 64 for anything else. */
unsigned ir_bits(ir_val x);
/* Zero-extends or truncates an integer. */
ir_val ir_resize(ir_builder *b, ir_val x, unsigned bits);

/* Declares a call's .param variable and stores `value` in it. */
ir_val ir_argument(ir_builder *b, ptx_type type, ir_val value);

/* Calls a function with scalar parameters. What it returns is read into `results` in order. */
void ir_call(ir_builder *b, const ptx_function *callee, const ir_val *results, size_t result_count,
             const ir_val *arguments, size_t argument_count);

/* Emits a copy that shares no operand with the original. */
ptx_instr *ir_copy(ir_builder *b, const ptx_instr *instr);

#endif
