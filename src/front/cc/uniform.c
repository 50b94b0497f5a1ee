/* Recognises what is computed from arguments, constants and the launch's shape alone. */
#include "front/cc/uniform.h"

enum { DEPTH_MAX = 40 };

static bool is_only_read(const marker *m, LLVMValueRef pointer)
{
    IR_EACH_USE (use, pointer) {
        LLVMValueRef user = LLVMGetUser(use);
        if (!LLVMIsALoadInst(user) && !(derived_from(m, user) == pointer && is_only_read(m, user)))
            return false;
    }
    return true;
}

static bool is_by_value(LLVMValueRef argument)
{
    LLVMValueRef function = LLVMGetParamParent(argument);
    unsigned index = 0, kind = LLVMGetEnumAttributeKindForName("byval", strlen("byval"));
    while (LLVMGetParam(function, index) != argument)
        index++;
    return LLVMGetEnumAttributeAtIndex(function, index + 1, kind);
}

static bool is_uniform_within(const marker *m, LLVMValueRef value, int depth)
{
    if (LLVMIsAConstant(value) || LLVMIsAArgument(value))
        return !LLVMIsUndef(value);
    if (ir_calls(value, "llvm.nvvm.read.ptx.sreg.n") ||
        ir_calls(value, "llvm.nvvm.read.ptx.sreg.warpsize"))
        return true;
    if (depth == DEPTH_MAX)
        return false;
    if (LLVMIsACallInst(value))
        return derived_from(m, value) && is_uniform_within(m, derived_from(m, value), depth + 1);
    if (LLVMIsALoadInst(value)) {
        LLVMValueRef argument = LLVMIsAArgument(base_of(m, LLVMGetOperand(value, 0)));
        if (!argument || !is_by_value(argument) || !is_only_read(m, argument))
            return false;
    } else if (!LLVMIsABinaryOperator(value) && !LLVMIsACastInst(value) &&
               !LLVMIsAGetElementPtrInst(value)) {
        return false;
    }
    /* It will be computed earlier than the program does, so it must not be able to fail. */
    LLVMOpcode op = LLVMGetInstructionOpcode(value);
    bool divides = op == LLVMSDiv || op == LLVMUDiv || op == LLVMSRem || op == LLVMURem;
    if (divides && !LLVMIsAConstantInt(LLVMGetOperand(value, 1)) &&
        !ir_calls(LLVMGetOperand(value, 1), "llvm.nvvm."))
        return false;
    for (unsigned i = 0; i < (unsigned)LLVMGetNumOperands(value); i++)
        if (!is_uniform_within(m, LLVMGetOperand(value, i), depth + 1))
            return false;
    return true;
}

bool is_uniform(const marker *m, LLVMValueRef value)
{
    return is_uniform_within(m, value, 0);
}

LLVMValueRef uniform_recompute(marker *m, LLVMValueRef value)
{
    if (!LLVMIsAInstruction(value))
        return value;
    if (LLVMIsACallInst(value) && derived_from(m, value))
        return uniform_recompute(m, derived_from(m, value));
    LLVMValueRef copy = LLVMInstructionClone(value);
    for (unsigned i = 0; i < (unsigned)LLVMGetNumOperands(value); i++)
        LLVMSetOperand(copy, i, uniform_recompute(m, LLVMGetOperand(value, i)));
    LLVMInsertIntoBuilder(m->b, copy);
    return copy;
}

LLVMValueRef uniform_read_register(marker *m, const char *name)
{
    const char *intrinsic = arena_printf(m->mem, "llvm.nvvm.read.ptx.sreg.%s", name);
    LLVMValueRef reader = LLVMGetIntrinsicDeclaration(
        m->module, LLVMLookupIntrinsicID(intrinsic, strlen(intrinsic)), NULL, 0);
    LLVMValueRef value = LLVMBuildCall2(m->b, LLVMGlobalGetValueType(reader), reader, NULL, 0, "");
    return LLVMBuildZExt(m->b, value, m->i64, "");
}
