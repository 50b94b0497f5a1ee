/* Predicates that a compiler packed into the bits of an integer, as LLVM does with the masks of a
 * vector. One bit is followed back to the predicates that set it. */
#include "prove/evaluator.h"

enum { MAX_FLAG_NODES = 256, MAX_FLAG_DEPTH = 24 };

typedef struct {
    evaluator *e;
    unsigned nodes_left;
    bool has_predicate;
} flag_search;

/* These give NULL for a bit that is anything else than a function of predicates. */
static const cond *bit_is(flag_search *s, const ptx_operand *x, unsigned bit, bool is_set,
                          unsigned depth);

static const cond *constant(bool holds)
{
    return holds ? &cond_true : &cond_false;
}

static const cond *selected_bit(flag_search *s, const ptx_operand *x, unsigned bit, bool is_set)
{
    if (x[1].kind != OPND_INT || x[2].kind != OPND_INT)
        return NULL;
    bool if_true = (x[1].value >> bit & 1) == is_set, if_false = (x[2].value >> bit & 1) == is_set;
    s->has_predicate |= if_true != if_false;
    return if_true == if_false ? constant(if_true) : evaluate_predicate(s->e, &x[3], if_true);
}

static const cond *combined_bit(flag_search *s, const ptx_instr *instr, unsigned bit, bool is_set,
                                unsigned depth)
{
    bool needs_both = (ptx_opcode(instr) == OP_AND) == is_set;
    const cond *right = bit_is(s, &instr->operands[2], bit, is_set, depth);
    if (!right || right == constant(!needs_both))
        return right;
    const cond *left = bit_is(s, &instr->operands[1], bit, is_set, depth);
    return left ? (needs_both ? cond_and : cond_or)(s->e->a, left, right) : NULL;
}

/* The bit of operand 1 that becomes `bit` of the result. Yields MOVED_ZERO or MOVED_UNKNOWN if
 * there is none. */
enum { MOVED_ZERO = -1, MOVED_UNKNOWN = -2 };

static int64_t source_bit(const ptx_instr *instr, unsigned bit)
{
    const ptx_operand *x = instr->operands;
    ptx_op op = ptx_opcode(instr);
    ptx_type type = instr->name->types[op == OP_CVT];
    int64_t bits = ptx_type_bits(type), from = bit;
    if (op == OP_SHL || op == OP_SHR) {
        if (x[2].kind != OPND_INT || x[2].value < 0 || x[2].value >= bits)
            return MOVED_UNKNOWN;
        from += op == OP_SHR ? x[2].value : -x[2].value;
    } else if (op != OP_MOV &&
               (op != OP_CVT || !ptx_type_is_integer(type) || instr->name->modifier_count != 2)) {
        return MOVED_UNKNOWN;
    }
    if (from < bits)
        return MAX(from, MOVED_ZERO);
    return ptx_type_classify(type) == CLASS_SIGNED ? bits - 1 : MOVED_ZERO;
}

static const cond *bit_is(flag_search *s, const ptx_operand *x, unsigned bit, bool is_set,
                          unsigned depth)
{
    if (x->kind == OPND_INT)
        return constant((x->value >> bit & 1) == is_set);
    const ptx_instr *instr = ssa_definition(ssa_of(&s->e->routine->ssa, x));
    if (!instr || !s->nodes_left || ++depth > MAX_FLAG_DEPTH || x->negated ||
        instr->operands[0].kind != OPND_REG || !ptx_type_is_integer(instr->name->types[0]) ||
        bit >= ptx_type_bits(instr->name->types[0]))
        return NULL;
    s->nodes_left--;
    if (ptx_opcode(instr) == OP_SELP)
        return selected_bit(s, instr->operands, bit, is_set);
    if (ptx_opcode(instr) == OP_AND || ptx_opcode(instr) == OP_OR)
        return combined_bit(s, instr, bit, is_set, depth);
    int64_t from = source_bit(instr, bit);
    if (from < 0)
        return from == MOVED_ZERO ? constant(!is_set) : NULL;
    return bit_is(s, &instr->operands[1], (unsigned)from, is_set, depth);
}

const cond *evaluate_flag(evaluator *e, const ptx_operand *x, unsigned bit, bool is_set)
{
    flag_search s = {e, MAX_FLAG_NODES};
    const cond *found = bit < 64 ? bit_is(&s, x, bit, is_set, 0) : NULL;
    e->a->work_left -= MAX_FLAG_NODES - s.nodes_left;
    return s.has_predicate ? found : NULL;
}

const cond *compare_flag(evaluator *e, const ptx_instr *setp, bool is_equal)
{
    const ptx_operand *x = &setp->operands[1], *other = &setp->operands[2];
    const ptx_instr *masking = ssa_definition(ssa_of(&e->routine->ssa, x));
    unsigned bits = ptx_type_bits(setp->name->types[0]);
    if (!masking || ptx_opcode(masking) != OP_AND || masking->operands[2].kind != OPND_INT ||
        ptx_type_bits(masking->name->types[0]) != bits || other->kind != OPND_INT)
        return NULL;
    uint64_t all = UINT64_MAX >> (64 - bits);
    uint64_t mask = masking->operands[2].value & all, wanted = other->value & all;
    if (!mask || (mask & (mask - 1)) || (wanted && wanted != mask))
        return NULL;
    return evaluate_flag(e, x, __builtin_ctzll(mask), (wanted != 0) == is_equal);
}
