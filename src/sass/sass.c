/* Questions about a decoded instruction. */
#include "sass/encoding.h"

const char *sass_op_name(sass_op op)
{
    static const char *const names[SASS_OP_COUNT] = {
        [SASS_UNKNOWN] = "?",
#define SASS_OP(id) [SASS_##id] = #id,
#include "sass/ops.def"
#undef SASS_OP
    };
    return names[op];
}

static void visit_predicates(const sass_operand *o, sass_visitor *visit, void *context)
{
    for (unsigned i = 0; o->value >> i; i++)
        if (o->value >> i & 1)
            visit((sass_register){.file = o->reg.file, .number = i, .count = 1}, o->is_def,
                  context);
}

static void visit_operand(const sass_operand *o, sass_visitor *visit, void *context)
{
    if (o->kind == OPERAND_PREDICATES)
        visit_predicates(o, visit, context);
    if (sass_is_real(o->reg) && o->is_updated)
        visit(o->reg, false, context);
    if (sass_is_real(o->reg))
        visit(o->reg, o->is_def, context);
    if (sass_is_real(o->uniform))
        visit(o->uniform, false, context);
    if (sass_is_real(o->descriptor))
        visit(o->descriptor, false, context);
}

void sass_visit_registers(const sass_instr *instr, sass_visitor *visit, void *context)
{
    visit_operand(&instr->guard, visit, context);
    for (unsigned i = 0; i < instr->operand_count; i++)
        visit_operand(&instr->operands[i], visit, context);
}

sass_word sass_aim(unsigned sm, const sass_instr *instr, uint32_t offset_bytes,
                   uint32_t target_bytes)
{
    sass_distance at = sass_distance_of(sass_family(sm), instr->op);
    int64_t units = ((int64_t)target_bytes - offset_bytes - SASS_INSTR_BYTES) / at.unit_bytes;
    sass_word word = sass_put(instr->word, at.high, units >> at.low.bits);
    return at.low.bits ? sass_put(word, at.low, units) : word;
}
