/* Reads debug information and clang's code patterns through LLVM's C API. */
#include "front/ir.h"

#include "base/str.h"

#include <limits.h>
#include <llvm-c/DebugInfo.h>
#include <unistd.h>

const char *ir_name(LLVMValueRef value)
{
    size_t length;
    const char *name = LLVMGetValueName2(value, &length);
    return name && length ? name : "";
}

static const char *join_path(arena *mem, str folder, str file)
{
    static char current[PATH_MAX];
    if (!file.length)
        return NULL;
    if (!current[0] && !getcwd(current, sizeof current))
        current[0] = '?';
    if (file.at[0] == '/' || !folder.length || str_is(folder, current))
        return arena_strndup(mem, file.at, file.length);
    return arena_printf(mem, "%.*s/%.*s", STR_ARG(folder), STR_ARG(file));
}

ir_place ir_place_of(arena *mem, LLVMValueRef value)
{
    unsigned folder_length = 0, file_length = 0;
    const char *folder = LLVMGetDebugLocDirectory(value, &folder_length);
    const char *file = LLVMGetDebugLocFilename(value, &file_length);
    return (ir_place){join_path(mem, (str){folder, folder_length}, (str){file, file_length}),
                      LLVMGetDebugLocLine(value),
                      LLVMIsAInstruction(value) ? LLVMGetDebugLocColumn(value) : 0};
}

const char *ir_scope_file(arena *mem, LLVMMetadataRef scope)
{
    LLVMMetadataRef file = LLVMDIScopeGetFile(scope);
    if (!file)
        return NULL;
    unsigned folder_length = 0, name_length = 0;
    const char *folder = LLVMDIFileGetDirectory(file, &folder_length);
    const char *name = LLVMDIFileGetFilename(file, &name_length);
    return join_path(mem, (str){folder, folder_length}, (str){name, name_length});
}

/* The C API has no accessor for a variable's name: it is the node's second operand. */
const char *ir_record_variable(arena *mem, LLVMDbgRecordRef record)
{
    LLVMValueRef value = ir_record_value(record);
    if (!value)
        return NULL;
    LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(value));
    LLVMValueRef node = LLVMMetadataAsValue(context, LLVMDbgVariableRecordGetVariable(record));
    LLVMValueRef name = LLVMGetOperand(node, 1);
    unsigned length = 0;
    const char *text = name ? LLVMGetMDString(name, &length) : NULL;
    return length ? arena_strndup(mem, text, length) : NULL;
}

LLVMValueRef ir_record_value(LLVMDbgRecordRef record)
{
    if (LLVMDbgRecordGetKind(record) == LLVMDbgRecordLabel)
        return NULL;
    return LLVMDbgVariableRecordGetValue(record, 0);
}

static bool selects_field(LLVMValueRef gep)
{
    return LLVMIsAGetElementPtrInst(gep) && LLVMGetNumOperands(gep) == 3 &&
           LLVMGetTypeKind(LLVMGetGEPSourceElementType(gep)) == LLVMStructTypeKind;
}

/* LLVM numbers a name that repeats. A field's own trailing digits look the same, and go too. */
const char *ir_field_name(arena *mem, LLVMValueRef gep)
{
    if (!selects_field(gep) || !*ir_name(gep))
        return NULL;
    const char *name = ir_name(gep);
    size_t length = strlen(name);
    while (length > 1 && strchr("0123456789", name[length - 1]))
        length--;
    return arena_strndup(mem, name, length);
}

static unsigned field_index(LLVMValueRef gep)
{
    return (unsigned)LLVMConstIntGetZExtValue(LLVMGetOperand(gep, 2));
}

static bool function_selects(LLVMValueRef function, LLVMTypeRef record, unsigned index)
{
    IR_EACH_BLOCK (block, function)
        IR_EACH_INSTRUCTION (gep, block)
            if (selects_field(gep) && LLVMGetGEPSourceElementType(gep) == record &&
                field_index(gep) == index)
                return true;
    return false;
}

/* clang ends an over-aligned struct with bytes of padding, which no code selects. */
static bool selects_last_field(LLVMValueRef gep)
{
    LLVMTypeRef record = LLVMGetGEPSourceElementType(gep);
    unsigned last = LLVMCountStructElementTypes(record) - 1;
    if (field_index(gep) + 1 != last)
        return field_index(gep) == last;
    LLVMTypeRef tail = LLVMStructGetTypeAtIndex(record, last);
    if (LLVMGetTypeKind(tail) == LLVMArrayTypeKind)
        tail = LLVMGetElementType(tail);
    return tail == LLVMInt8TypeInContext(LLVMGetTypeContext(tail)) &&
           !function_selects(LLVMGetBasicBlockParent(LLVMGetInstructionParent(gep)), record, last);
}

/* Whether the field that a GEP selects ends a struct which may have been given more memory than its
 * type needs. A variable has not, nor has an inner field or an array's later element. */
static bool may_be_longer(LLVMValueRef gep)
{
    if (!selects_last_field(gep))
        return false;
    LLVMTypeRef record = LLVMGetGEPSourceElementType(gep);
    LLVMValueRef whole = LLVMGetOperand(gep, 0);
    if (LLVMIsAAllocaInst(whole))
        return LLVMGetAllocatedType(whole) != record;
    if (!LLVMIsAGetElementPtrInst(whole))
        return true;
    LLVMTypeRef outer = LLVMGetGEPSourceElementType(whole);
    if (selects_field(whole))
        return LLVMStructGetTypeAtIndex(outer, field_index(whole)) != record ||
               may_be_longer(whole);
    unsigned operands = (unsigned)LLVMGetNumOperands(whole);
    bool is_in_array = operands == 3 && LLVMGetTypeKind(outer) == LLVMArrayTypeKind;
    if ((is_in_array ? LLVMGetElementType(outer) : outer) != record)
        return true;
    /* Rows that are wrapped in structs may be walked flat from the first, as a 2-D array may. */
    return LLVMIsNull(LLVMGetOperand(whole, operands - 1)) &&
           (!is_in_array || LLVMCountStructElementTypes(record) == 1);
}

uint64_t ir_array_field_bytes(LLVMTargetDataRef layout, LLVMValueRef gep)
{
    if (!selects_field(gep))
        return 0;
    LLVMTypeRef record = LLVMGetGEPSourceElementType(gep);
    const char *record_name = LLVMGetStructName(record);
    LLVMTypeRef field = LLVMStructGetTypeAtIndex(record, field_index(gep));
    if (!record_name || text_starts_with(record_name, "union.") ||
        LLVMGetTypeKind(field) != LLVMArrayTypeKind || LLVMGetArrayLength2(field) <= 1)
        return 0;
    return may_be_longer(gep) ? 0 : LLVMABISizeOfType(layout, field);
}

bool ir_calls(LLVMValueRef value, const char *prefix)
{
    return LLVMIsACallInst(value) && text_starts_with(ir_name(LLVMGetCalledValue(value)), prefix);
}

bool ir_is_lifetime_marker(LLVMValueRef user)
{
    return LLVMIsACallInst(user) &&
           text_starts_with(ir_name(LLVMGetCalledValue(user)), "llvm.lifetime.");
}

LLVMValueRef ir_sole_assignment(LLVMValueRef slot)
{
    if (!LLVMIsAAllocaInst(slot) ||
        LLVMGetTypeKind(LLVMGetAllocatedType(slot)) != LLVMPointerTypeKind)
        return NULL;
    /* clang's own slots have a dot in their name, or none, or hold the result. */
    const char *name = ir_name(slot);
    if (!*name || strchr(name, '.') || text_is(name, "retval"))
        return NULL;
    LLVMValueRef assignment = NULL;
    IR_EACH_USE (use, slot) {
        LLVMValueRef user = LLVMGetUser(use);
        if (LLVMIsAStoreInst(user) && LLVMGetOperand(user, 0) != slot && !assignment)
            assignment = user;
        else if (!LLVMIsALoadInst(user) && !ir_is_lifetime_marker(user))
            return NULL;
    }
    return assignment;
}

LLVMMetadataRef ir_inlined_at(LLVMValueRef instruction)
{
    LLVMMetadataRef location = LLVMInstructionGetDebugLoc(instruction);
    return location ? LLVMDILocationGetInlinedAt(location) : NULL;
}

bool ir_is_dynamic_shared(LLVMValueRef global)
{
    return LLVMIsAGlobalVariable(global) && LLVMIsDeclaration(global) &&
           LLVMGetPointerAddressSpace(LLVMTypeOf(global)) == IR_SPACE_SHARED;
}

const char *ir_string(LLVMValueRef value)
{
    LLVMValueRef bytes = LLVMIsAGlobalVariable(value) ? LLVMGetInitializer(value) : NULL;
    if (!bytes || !LLVMIsAConstantDataArray(bytes) || !LLVMIsConstantString(bytes))
        return NULL;
    size_t length;
    const char *text = LLVMGetAsString(bytes, &length);
    return memchr(text, 0, length) ? text : NULL;
}
