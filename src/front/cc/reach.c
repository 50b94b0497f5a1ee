/* Upper bounds of indices, from their operations and the conditions around them. In
 *     for (d = blockDim.x; d; d >>= 1) if (t < d) low[t + d]
 * d is at most blockDim.x, and t less than that, so the index is at most 2 * blockDim.x - 1. */
#include "front/cc/uniform.h"

enum { STEPS_MAX = 200 };

typedef struct {
    marker *m;
    LLVMBasicBlockRef block; /* where the index is used */
    intmap open;             /* the values whose bounds are being built */
    unsigned steps;
} search;

static LLVMValueRef upper_bound(search *s, LLVMValueRef value);

static LLVMValueRef build_least(marker *m, LLVMValueRef a, LLVMValueRef b)
{
    return LLVMBuildSelect(m->b, LLVMBuildICmp(m->b, LLVMIntSLT, a, b, ""), a, b, "");
}

LLVMValueRef build_greatest(marker *m, LLVMValueRef a, LLVMValueRef b)
{
    return LLVMBuildSelect(m->b, LLVMBuildICmp(m->b, LLVMIntSLT, a, b, ""), b, a, "");
}

static LLVMValueRef tighter(marker *m, LLVMValueRef a, LLVMValueRef b)
{
    if (a && b)
        return build_least(m, a, b);
    return a ? a : b;
}

static LLVMValueRef less_one(marker *m, LLVMValueRef bound)
{
    return bound ? LLVMBuildSub(m->b, bound, LLVMConstInt(m->i64, 1, false), "") : NULL;
}

/* Whether every way to `block` takes that edge of the branch. */
static bool is_behind(LLVMBasicBlockRef block, LLVMValueRef branch, unsigned edge)
{
    LLVMBasicBlockRef entry = LLVMGetEntryBasicBlock(LLVMGetBasicBlockParent(block));
    VEC(LLVMBasicBlockRef) pending = {0};
    intmap seen = {0};
    VEC_PUSH(NULL, pending, entry);
    intmap_put(&seen, (uintptr_t)entry, entry);
    while (pending.count && !intmap_get(&seen, (uintptr_t)block)) {
        LLVMValueRef end = LLVMGetBasicBlockTerminator(VEC_POP(pending));
        for (unsigned i = 0; i < LLVMGetNumSuccessors(end); i++) {
            LLVMBasicBlockRef next = LLVMGetSuccessor(end, i);
            if ((end == branch && i == edge) || intmap_get(&seen, (uintptr_t)next))
                continue;
            intmap_put(&seen, (uintptr_t)next, next);
            VEC_PUSH(NULL, pending, next);
        }
    }
    bool is_avoidable = intmap_get(&seen, (uintptr_t)block);
    intmap_free(&seen);
    VEC_FREE(pending);
    return !is_avoidable;
}

static LLVMValueRef bound_from_comparison(search *s, LLVMValueRef value, LLVMValueRef comparison)
{
    enum { TAKEN, NOT_TAKEN };
    LLVMIntPredicate p = LLVMGetICmpPredicate(comparison);
    if (p == LLVMIntEQ || p == LLVMIntNE)
        return NULL;
    bool is_left = LLVMGetOperand(comparison, 0) == value;
    bool says_less = p == LLVMIntSLT || p == LLVMIntULT || p == LLVMIntSLE || p == LLVMIntULE;
    bool is_strict = p == LLVMIntSLT || p == LLVMIntULT || p == LLVMIntSGT || p == LLVMIntUGT;
    unsigned edge = says_less == is_left ? TAKEN : NOT_TAKEN;
    IR_EACH_USE (use, comparison) {
        if (!LLVMIsABranchInst(LLVMGetUser(use)) || !is_behind(s->block, LLVMGetUser(use), edge))
            continue;
        LLVMValueRef other = upper_bound(s, LLVMGetOperand(comparison, is_left ? 1 : 0));
        return is_strict == (edge == TAKEN) ? less_one(s->m, other) : other;
    }
    return NULL;
}

static bool is_extension(LLVMValueRef value)
{
    return LLVMIsASExtInst(value) || LLVMIsAZExtInst(value);
}

static LLVMValueRef bound_from_conditions(search *s, LLVMValueRef value)
{
    LLVMValueRef bound = NULL;
    IR_EACH_USE (use, value) {
        LLVMValueRef user = LLVMGetUser(use);
        if (LLVMIsAICmpInst(user))
            bound = tighter(s->m, bound, bound_from_comparison(s, value, user));
        else if (is_extension(user))
            bound = tighter(s->m, bound, bound_from_conditions(s, user));
    }
    return bound;
}

static bool only_lowers(LLVMValueRef next, LLVMValueRef phi)
{
    if (!LLVMIsABinaryOperator(next) || LLVMGetOperand(next, 0) != phi)
        return false;
    LLVMOpcode op = LLVMGetInstructionOpcode(next);
    LLVMValueRef step = LLVMIsAConstantInt(LLVMGetOperand(next, 1));
    return op == LLVMLShr || op == LLVMAShr || op == LLVMUDiv || op == LLVMSDiv || op == LLVMSub ||
           (op == LLVMAdd && step && LLVMConstIntGetSExtValue(step) < 0);
}

static LLVMValueRef bound_of_choice(search *s, LLVMValueRef choice, unsigned first_operand)
{
    LLVMValueRef bound = NULL;
    for (unsigned i = first_operand; i < (unsigned)LLVMGetNumOperands(choice); i++) {
        if (only_lowers(LLVMGetOperand(choice, i), choice))
            continue;
        LLVMValueRef own = upper_bound(s, LLVMGetOperand(choice, i));
        if (!own)
            return NULL;
        bound = bound ? build_greatest(s->m, bound, own) : own;
    }
    return bound;
}

static LLVMValueRef bound_of_arithmetic(search *s, LLVMValueRef value)
{
    marker *m = s->m;
    LLVMOpcode op = LLVMGetInstructionOpcode(value);
    LLVMValueRef second = LLVMGetOperand(value, 1);
    LLVMValueRef a = upper_bound(s, LLVMGetOperand(value, 0)), b = upper_bound(s, second);
    LLVMValueRef constant = LLVMIsAConstantInt(second);
    long long number = constant ? LLVMConstIntGetSExtValue(constant) : 0;
    switch (op) {
    case LLVMAdd:
    case LLVMOr:
    case LLVMXor:
        return a && b ? LLVMBuildAdd(m->b, a, b, "") : NULL;
    case LLVMSub:
        return a && b && is_uniform(m, second) ? LLVMBuildSub(m->b, a, b, "") : a;
    case LLVMMul:
        return a && b ? LLVMBuildMul(m->b, a, b, "") : NULL;
    case LLVMShl:
        return a && number > 0 ? LLVMBuildShl(m->b, a, b, "") : NULL;
    case LLVMLShr:
    case LLVMAShr:
        return a && number > 0 ? LLVMBuildAShr(m->b, a, b, "") : a;
    case LLVMUDiv:
    case LLVMSDiv:
        return a && number > 0 ? LLVMBuildSDiv(m->b, a, b, "") : a;
    case LLVMURem:
    case LLVMSRem:
        return tighter(m, a, less_one(m, b));
    case LLVMAnd:
        return number > 0 ? tighter(m, a, b) : a;
    default:
        return NULL;
    }
}

static LLVMValueRef bound_from_definition(search *s, LLVMValueRef value)
{
    static const char thread_index[] = "llvm.nvvm.read.ptx.sreg.tid.";
    if (ir_calls(value, thread_index)) {
        const char *axis = ir_name(LLVMGetCalledValue(value)) + strlen(thread_index);
        return less_one(s->m,
                        uniform_read_register(s->m, arena_printf(s->m->mem, "ntid.%s", axis)));
    }
    if (is_extension(value) || LLVMIsATruncInst(value))
        return upper_bound(s, LLVMGetOperand(value, 0));
    if (LLVMIsAPHINode(value))
        return bound_of_choice(s, value, 0);
    if (LLVMIsASelectInst(value))
        return bound_of_choice(s, value, 1);
    return LLVMIsABinaryOperator(value) ? bound_of_arithmetic(s, value) : NULL;
}

static LLVMValueRef upper_bound(search *s, LLVMValueRef value)
{
    marker *m = s->m;
    if (LLVMTypeOf(value) == m->i1)
        return LLVMConstInt(m->i64, 1, false);
    if (is_uniform(m, value))
        return LLVMBuildIntCast2(m->b, uniform_recompute(m, value), m->i64, true, "");
    if (!LLVMIsAInstruction(value) || intmap_get(&s->open, (uintptr_t)value) ||
        s->steps++ >= STEPS_MAX)
        return NULL;
    intmap_put(&s->open, (uintptr_t)value, value);
    LLVMValueRef bound = bound_from_conditions(s, value);
    bound = tighter(m, bound, bound_from_definition(s, value));
    intmap_remove(&s->open, (uintptr_t)value);
    return bound;
}

LLVMValueRef reach_of(marker *m, LLVMValueRef gep)
{
    search s = {.m = m, .block = LLVMGetInstructionParent(gep)};
    LLVMTypeRef type = LLVMGetGEPSourceElementType(gep);
    LLVMValueRef total = LLVMConstNull(m->i64);
    for (unsigned i = 1; total && i < (unsigned)LLVMGetNumOperands(gep); i++) {
        LLVMValueRef index = LLVMGetOperand(gep, i), part;
        if (i > 1 && LLVMGetTypeKind(type) == LLVMStructTypeKind) {
            unsigned field = (unsigned)LLVMConstIntGetZExtValue(index);
            part = LLVMConstInt(m->i64, LLVMOffsetOfElement(m->layout, type, field), false);
            type = LLVMStructGetTypeAtIndex(type, field);
        } else {
            type = i > 1 ? LLVMGetElementType(type) : type;
            LLVMValueRef stride = LLVMConstInt(m->i64, LLVMABISizeOfType(m->layout, type), false);
            part = upper_bound(&s, index);
            part = part ? LLVMBuildMul(m->b, part, stride, "") : NULL;
        }
        total = part ? LLVMBuildAdd(m->b, total, part, "") : NULL;
    }
    intmap_free(&s.open);
    return total;
}
