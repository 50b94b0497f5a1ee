/* The test before one access, and the mark that it calls when it fails. LLVM's C API cannot split
 * a block, so the access moves into a small function of its own, which is then inlined. */
#include "front/cc/marks.h"

#include "analysis/mark.h"

#include <ctype.h>
#include <llvm-c/DebugInfo.h>

enum { AT_START, AT_SIZE, AT_IS_LIVE, AT_WIDTH, EXTRA_PARAMETERS };

static LLVMValueRef bytes_of(const marker *m, LLVMValueRef value)
{
    return LLVMConstInt(m->i64, LLVMStoreSizeOfType(m->layout, LLVMTypeOf(value)), false);
}

size_t accesses_of(const marker *m, LLVMValueRef instruction, ir_access out[2])
{
    if (LLVMIsALoadInst(instruction)) {
        out[0] = (ir_access){instruction, 0, "read", bytes_of(m, instruction)};
    } else if (LLVMIsAStoreInst(instruction)) {
        out[0] = (ir_access){instruction, 1, "write", bytes_of(m, LLVMGetOperand(instruction, 0))};
    } else if (LLVMIsAAtomicRMWInst(instruction) || LLVMIsAAtomicCmpXchgInst(instruction)) {
        out[0] = (ir_access){instruction, 0, "atomic", bytes_of(m, LLVMGetOperand(instruction, 1))};
    } else if (LLVMIsAMemIntrinsic(instruction) &&
               LLVMTypeOf(LLVMGetOperand(instruction, 2)) == m->i64) {
        out[0] = (ir_access){instruction, 0, "write", LLVMGetOperand(instruction, 2)};
        out[1] = (ir_access){instruction, 1, "read", LLVMGetOperand(instruction, 2)};
        return LLVMIsAMemSetInst(instruction) ? 1 : 2;
    } else {
        return 0;
    }
    return 1;
}

/* Weak, so that the optimiser assumes nothing of its result. */
static LLVMValueRef mark_function(marker *m, const char *verb, ir_extent extent)
{
    static const char *const objects[] = {
#define X(id, spelling) [NOTE_##id] = (spelling),
        MARK_OBJECTS(X)
#undef X
    };
    char *name =
        arena_printf(m->mem, MARK_PREFIX "%s_%s_%s", objects[extent.kind], verb, extent.name);
    for (char *at = name; *at; at++)
        *at = (char)(isalnum((unsigned char)*at) ? *at : '_');
    LLVMValueRef mark = LLVMGetNamedFunction(m->module, name);
    if (mark)
        return mark;
    LLVMTypeRef parameters[] = {m->i64, m->i32, m->i64, m->i64};
    mark = LLVMAddFunction(m->module, name,
                           LLVMFunctionType(m->i32, parameters, COUNT_OF(parameters), false));
    LLVMSetLinkage(mark, LLVMWeakAnyLinkage);
    add_attributes(m, mark, "noinline nounwind willreturn cold nomerge memory");
    LLVMPositionBuilderAtEnd(m->b, LLVMAppendBasicBlockInContext(m->context, mark, ""));
    LLVMBuildRet(m->b, LLVMConstInt(m->i32, 1, false));
    return mark;
}

static LLVMValueRef build_test(marker *m, note_kind kind, LLVMValueRef address,
                               const LLVMValueRef *extra)
{
    LLVMBuilderRef b = m->b;
    LLVMValueRef zero = LLVMConstNull(m->i64),
                 offset = LLVMBuildSub(b, address, extra[AT_START], "");
    LLVMValueRef last = LLVMBuildSub(b, extra[AT_SIZE], extra[AT_WIDTH], "");
    LLVMValueRef fits = LLVMBuildICmp(b, LLVMIntULE, extra[AT_WIDTH], extra[AT_SIZE], "");
    fits = LLVMBuildAnd(b, fits, LLVMBuildICmp(b, LLVMIntULE, offset, last, ""), "");
    if (kind == NOTE_PARTITION)
        fits = LLVMBuildOr(b, fits, LLVMBuildICmp(b, LLVMIntSLT, offset, zero, ""), "");
    fits = LLVMBuildAnd(b, fits, extra[AT_IS_LIVE], "");
    return LLVMBuildOr(b, fits, LLVMBuildICmp(b, LLVMIntEQ, extra[AT_WIDTH], zero, ""), "");
}

static LLVMValueRef build_mark_call(marker *m, LLVMValueRef mark, LLVMValueRef address,
                                    const LLVMValueRef *extra)
{
    LLVMValueRef end = LLVMBuildAdd(m->b, extra[AT_START], extra[AT_SIZE], ""),
                 arguments[4] = {address};
    arguments[1] = LLVMBuildTrunc(m->b, extra[AT_WIDTH], m->i32, "");
    arguments[2] = LLVMBuildSelect(m->b, extra[AT_IS_LIVE], extra[AT_START], end, "");
    arguments[3] = LLVMBuildSelect(m->b, extra[AT_IS_LIVE], end, extra[AT_START], "");
    LLVMValueRef answer = LLVMBuildCall2(m->b, LLVMGlobalGetValueType(mark), mark, arguments,
                                         COUNT_OF(arguments), "");
    return LLVMBuildICmp(m->b, LLVMIntNE, answer, LLVMConstNull(m->i32), "");
}

static void build_return(marker *m, LLVMTypeRef type, LLVMValueRef value)
{
    if (LLVMGetTypeKind(type) == LLVMVoidTypeKind)
        LLVMBuildRetVoid(m->b);
    else
        LLVMBuildRet(m->b, value ? value : LLVMConstNull(type));
}

static void build_wrapper(marker *m, LLVMValueRef wrapper, ir_access a, ir_extent extent)
{
    LLVMSetCurrentDebugLocation2(m->b, NULL);
    LLVMValueRef mark = mark_function(m, a.verb, extent), extra[EXTRA_PARAMETERS];
    unsigned own = LLVMCountParams(wrapper) - EXTRA_PARAMETERS;
    for (unsigned i = 0; i < EXTRA_PARAMETERS; i++)
        extra[i] = LLVMGetParam(wrapper, own + i);
    enum { TEST, REPORT, GO_AHEAD, DROP, BLOCKS };
    LLVMBasicBlockRef block[BLOCKS];
    for (int i = 0; i < BLOCKS; i++)
        block[i] = LLVMAppendBasicBlockInContext(m->context, wrapper, "");

    LLVMPositionBuilderAtEnd(m->b, block[TEST]);
    LLVMValueRef address = LLVMBuildPtrToInt(m->b, LLVMGetParam(wrapper, a.operand), m->i64, "");
    LLVMBuildCondBr(m->b, build_test(m, extent.kind, address, extra), block[GO_AHEAD],
                    block[REPORT]);
    LLVMPositionBuilderAtEnd(m->b, block[REPORT]);
    LLVMBuildCondBr(m->b, build_mark_call(m, mark, address, extra), block[GO_AHEAD], block[DROP]);
    LLVMPositionBuilderAtEnd(m->b, block[DROP]);
    build_return(m, LLVMTypeOf(a.instruction), NULL);

    LLVMPositionBuilderAtEnd(m->b, block[GO_AHEAD]);
    LLVMValueRef copy = LLVMInstructionClone(a.instruction);
    for (unsigned i = 0; i < own; i++)
        if (!LLVMIsAConstant(LLVMGetOperand(copy, i)))
            LLVMSetOperand(copy, i, LLVMGetParam(wrapper, i));
    LLVMInsertIntoBuilder(m->b, copy);
    LLVMInstructionSetDebugLoc(copy, NULL);
    build_return(m, LLVMTypeOf(copy), copy);
}

LLVMValueRef guard_access(marker *m, ir_access access, ir_extent extent)
{
    LLVMValueRef old = access.instruction;
    unsigned own =
        LLVMIsACallInst(old) ? LLVMGetNumArgOperands(old) : (unsigned)LLVMGetNumOperands(old);
    unsigned count = own + EXTRA_PARAMETERS;
    LLVMValueRef extra[] = {extent.start, extent.size, extent.is_live, access.size};
    LLVMValueRef *arguments = ARENA_ARRAY(m->mem, LLVMValueRef, count);
    LLVMTypeRef *types = ARENA_ARRAY(m->mem, LLVMTypeRef, count);
    for (unsigned i = 0; i < count; i++) {
        arguments[i] = i < own ? LLVMGetOperand(old, i) : extra[i - own];
        types[i] = LLVMTypeOf(arguments[i]);
    }
    LLVMTypeRef type = LLVMFunctionType(LLVMTypeOf(old), types, count, false);
    LLVMValueRef wrapper = LLVMAddFunction(m->module, "warpsan.guarded", type);
    LLVMSetLinkage(wrapper, LLVMInternalLinkage);
    add_attributes(m, wrapper, "alwaysinline nounwind");
    build_wrapper(m, wrapper, access, extent);

    LLVMPositionBuilderBefore(m->b, old);
    LLVMValueRef call = LLVMBuildCall2(m->b, type, wrapper, arguments, count, "");
    LLVMInstructionSetDebugLoc(call, LLVMInstructionGetDebugLoc(old));
    LLVMReplaceAllUsesWith(old, call);
    LLVMInstructionEraseFromParent(old);
    return call;
}
