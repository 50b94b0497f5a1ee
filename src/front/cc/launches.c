/* clang turns <<<>>> on the device into cudaGetParameterBuffer and cudaLaunchDevice, which refuses
 * cudaStreamTailLaunch. So the arguments are gathered on the stack instead, and a helper in the
 * prelude hands them to the V2 functions. */
#include "base/vec.h"
#include "front/cc/passes.h"
#include "front/ir.h"

enum { GET_ALIGNMENT, GET_SIZE };
enum { LAUNCH_BUFFER = 1, LAUNCH_ARGUMENTS = 6 };

/* A program's own calls pass the buffer through a variable, and stay as they are. */
static bool is_chevron_launch(LLVMValueRef instruction)
{
    if (!ir_calls(instruction, "_ZL16cudaLaunchDevice"))
        return false;
    LLVMValueRef get = LLVMGetOperand(instruction, LAUNCH_BUFFER);
    return ir_calls(get, "_ZL22cudaGetParameterBuffer") &&
           LLVMIsAConstantInt(LLVMGetOperand(get, GET_ALIGNMENT)) &&
           LLVMIsAConstantInt(LLVMGetOperand(get, GET_SIZE));
}

static void gather_on_stack(LLVMBuilderRef b, LLVMValueRef get)
{
    LLVMValueRef function = LLVMGetBasicBlockParent(LLVMGetInstructionParent(get));
    LLVMPositionBuilderBefore(b, LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(function)));
    LLVMTypeRef byte = LLVMInt8TypeInContext(LLVMGetTypeContext(LLVMTypeOf(get)));
    uint64_t size_bytes = LLVMConstIntGetZExtValue(LLVMGetOperand(get, GET_SIZE));
    LLVMValueRef buffer = LLVMBuildAlloca(b, LLVMArrayType2(byte, size_bytes), "");
    LLVMSetAlignment(buffer, LLVMConstIntGetZExtValue(LLVMGetOperand(get, GET_ALIGNMENT)));
    LLVMReplaceAllUsesWith(get, buffer);
    LLVMInstructionEraseFromParent(get);
}

static void rewrite(LLVMBuilderRef b, LLVMValueRef launch, LLVMValueRef helper)
{
    LLVMValueRef get = LLVMGetOperand(launch, LAUNCH_BUFFER), arguments[LAUNCH_ARGUMENTS + 1];
    arguments[LAUNCH_ARGUMENTS] = LLVMGetOperand(get, GET_SIZE);
    gather_on_stack(b, get);
    for (unsigned i = 0; i < LAUNCH_ARGUMENTS; i++)
        arguments[i] = LLVMGetOperand(launch, i);
    LLVMPositionBuilderBefore(b, launch);
    LLVMValueRef call = LLVMBuildCall2(b, LLVMGlobalGetValueType(helper), helper, arguments,
                                       COUNT_OF(arguments), "");
    LLVMReplaceAllUsesWith(launch, call);
    LLVMInstructionEraseFromParent(launch);
}

void launches_rewrite(arena *mem, LLVMModuleRef module)
{
    LLVMValueRef helper = LLVMGetNamedFunction(module, "__warpsan_launch");
    if (!helper)
        return;
    LLVMSetLinkage(helper, LLVMInternalLinkage);
    VEC(LLVMValueRef) launches = {0};
    IR_EACH_FUNCTION (function, module)
        IR_EACH_BLOCK (block, function)
            IR_EACH_INSTRUCTION (instruction, block)
                if (is_chevron_launch(instruction))
                    VEC_PUSH(mem, launches, instruction);
    LLVMBuilderRef b = LLVMCreateBuilderInContext(LLVMGetModuleContext(module));
    VEC_EACH (launch, launches)
        rewrite(b, *launch, helper);
    LLVMDisposeBuilder(b);
}
