/* The twin is a module of its own, whose __constant__ variables the program never writes. So it
 * reads the original's, which also lie in global memory. */
#include "sass/patch/patcher.h"

static const sass_operand *variable_operand(const sass_instr *instr)
{
    for (const sass_operand *x = instr->operands; x < instr->operands + instr->operand_count; x++)
        if (x->kind == OPERAND_CONSTANT && x->bank == BANK_VARIABLES)
            return x;
    return NULL;
}

bool reads_constant_variable(const patcher *p, const sass_instr *instr)
{
    return p->has_constants_address && variable_operand(instr);
}

/* A generic pointer to one starts from a word of the driver's. Ours lies in the same bank. */
sass_word with_original_constants(const patcher *p, const sass_instr *instr, sass_word word)
{
    for (const sass_operand *x = instr->operands; x < instr->operands + instr->operand_count; x++)
        if (p->has_constants_address && reads_constants_address(x, p->layout))
            word = with_constant_offset(
                word, x, IN_HEADER(p, constants).value + x->value - p->layout->constants);
    return word;
}

static gpr emit_global_address(patcher *p, hook *h, const address *x)
{
    gpr index = emit_sum(p, h, x, 0, false), pair = hook_take(p, h, 2);
    asm_emit(p->a, encode_move(pair, IN_HEADER(p, constants)));
    asm_emit(p->a, encode_move(pair + 1, upper_half(IN_HEADER(p, constants))));
    if (index != RZ)
        asm_emit(p->a, encode_multiply_wide(pair, index, immediate(1), pair));
    return pair;
}

/* The marker stands in for it in its queue, where its scoreboard may have covered earlier loads. */
void emit_constant_read(patcher *p, uint32_t at, const predicate *guard)
{
    const sass_instr *instr = &p->code->instrs[at];
    sass_register to = instr->operands[0].reg;
    if ((instr->op != SASS_LDC && instr->op != SASS_ULDC && instr->op != SASS_LDCU) ||
        to.count > 2) {
        p->a->problem = "it reads a __constant__ variable in a way that its twin could not";
        return;
    }
    address x = address_of_operand(variable_operand(instr));
    hook h = hook_open(p, at, &x, NULL);
    h.writes = to;
    asm_pause(p->a, GUARD_CYCLES, sass_get(instr->word, SASS_WAIT_MASK));
    bool is_uniform = instr->guard.reg.file == FILE_UP && sass_is_guarded(instr);
    hook_want_predicates(p, &h, is_uniform, is_uniform);
    predicate runs = guard        ? *guard
                     : is_uniform ? emit_condition(p, &instr->guard, h.predicates[0])
                                  : predicate_of(&instr->guard);
    gpr value = emit_global_address(p, &h, &x);
    asm_emit(p->a, encode_queue_marker(CONSTANT_QUEUE));
    asm_emit_if(p->a, runs, encode_load_global(value, size_of_load(instr->word), value, x.offset));
    for (unsigned word = 0; sass_is_real(to) && word < to.count; word++)
        asm_emit_if(p->a, runs,
                    to.file == FILE_UR ? encode_to_uniform(to.number + word, value + word)
                                       : encode_move(to.number + word, in_register(value + word)));
    hook_close(p, &h);
    asm_pause(p->a, sass_get(instr->word, SASS_STALL), 0);
}
