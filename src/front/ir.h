/* What LLVM IR says about the source: places, variables, and fields that are arrays. */
#ifndef WARPSAN_FRONT_IR_H
#define WARPSAN_FRONT_IR_H

#include "base/memory.h"

#include <llvm-c/Core.h>
#include <llvm-c/Target.h>
#include <stdbool.h>

#define IR_EACH_FUNCTION(f, module) \
    for (LLVMValueRef f = LLVMGetFirstFunction(module); f; (f) = LLVMGetNextFunction(f))
#define IR_EACH_BLOCK(b, f) \
    for (LLVMBasicBlockRef b = LLVMGetFirstBasicBlock(f); b; (b) = LLVMGetNextBasicBlock(b))
#define IR_EACH_INSTRUCTION(i, b) \
    for (LLVMValueRef i = LLVMGetFirstInstruction(b); i; (i) = LLVMGetNextInstruction(i))
#define IR_EACH_USE(u, v) for (LLVMUseRef u = LLVMGetFirstUse(v); u; (u) = LLVMGetNextUse(u))

enum { IR_SPACE_SHARED = 3, IR_SPACE_CONSTANT = 4 };

typedef struct {
    const char *file; /* as clang was given it, if that names it from the current folder */
    unsigned line, column;
} ir_place;

const char *ir_name(LLVMValueRef value);

/* Of an instruction, function or variable. `file` is NULL if it has none. */
ir_place ir_place_of(arena *mem, LLVMValueRef value);

/* The path of a debug scope's file, or NULL. */
const char *ir_scope_file(arena *mem, LLVMMetadataRef scope);

/* The source name of the variable that a debug record describes, or NULL. */
const char *ir_record_variable(arena *mem, LLVMDbgRecordRef record);
LLVMValueRef ir_record_value(LLVMDbgRecordRef record); /* or NULL */

/* The name of the field that a GEP selects, or NULL if it selects none. */
const char *ir_field_name(arena *mem, LLVMValueRef gep);

/* The size of the array field that a GEP selects; 0 for anything else, and for a trailing array
 * that may stand for a longer one. */
uint64_t ir_array_field_bytes(LLVMTargetDataRef layout, LLVMValueRef gep);

/* The one store to a local pointer variable that is never reassigned or passed on; or NULL. */
LLVMValueRef ir_sole_assignment(LLVMValueRef slot);

static inline bool ir_is_call(LLVMValueRef value)
{
    return LLVMIsACallInst(value) || LLVMIsAInvokeInst(value);
}

/* Whether the value is a call of a function whose name starts so. */
bool ir_calls(LLVMValueRef value, const char *prefix);

bool ir_is_lifetime_marker(LLVMValueRef user);

/* The call through which an instruction was inlined, or NULL. */
LLVMMetadataRef ir_inlined_at(LLVMValueRef instruction);

bool ir_is_dynamic_shared(LLVMValueRef global);

/* The bytes of a constant C string, or NULL. */
const char *ir_string(LLVMValueRef value);

#endif
