/* Notes where a user's function makes a pointer to a stack object, a field or a partition. */
#include "front/cc/marks.h"

#include "base/str.h"

static LLVMValueRef build_note(marker *m, note_kind kind, LLVMValueRef start, LLVMValueRef size,
                               const char *name)
{
    VEC_PUSH(m->mem, m->names, arena_printf(m->mem, "%s", name ? name : ""));
    LLVMValueRef arguments[] = {start, size, LLVMConstInt(m->i32, m->names.count - 1, false)};
    return LLVMBuildCall2(m->b, m->note_type, m->note[kind], arguments, COUNT_OF(arguments), "");
}

/* Puts a note between a pointer and its users, but for those that mark its lifetime. */
static void note_result(marker *m, note_kind kind, LLVMValueRef pointer, LLVMValueRef before,
                        uint64_t size_bytes, const char *name)
{
    values users = {0};
    IR_EACH_USE (use, pointer)
        if (!ir_is_lifetime_marker(LLVMGetUser(use)))
            VEC_PUSH(m->mem, users, LLVMGetUser(use));
    LLVMPositionBuilderBefore(m->b, before);
    LLVMValueRef note = build_note(m, kind, pointer, LLVMConstInt(m->i64, size_bytes, false), name);
    VEC_EACH (user, users)
        for (unsigned i = 0; i < (unsigned)LLVMGetNumOperands(*user); i++)
            if (LLVMGetOperand(*user, i) == pointer)
                LLVMSetOperand(*user, i, note);
}

static bool holds_array(LLVMTypeRef type)
{
    bool is_struct = LLVMGetTypeKind(type) == LLVMStructTypeKind;
    for (unsigned i = 0; is_struct && i < LLVMCountStructElementTypes(type); i++)
        if (holds_array(LLVMStructGetTypeAtIndex(type, i)))
            return true;
    return LLVMGetTypeKind(type) == LLVMArrayTypeKind;
}

static bool is_address_taken(LLVMValueRef slot)
{
    IR_EACH_USE (use, slot) {
        LLVMValueRef user = LLVMGetUser(use);
        bool is_written = LLVMIsAStoreInst(user) && LLVMGetOperand(user, 0) != slot;
        if (!is_written && !LLVMIsALoadInst(user) && !ir_is_lifetime_marker(user))
            return true;
    }
    return false;
}

/* Other variables are left to become registers, so that the pointers in them can be followed. */
static bool is_stack_object(LLVMValueRef slot)
{
    LLVMTypeRef type = LLVMGetAllocatedType(slot);
    LLVMTypeKind kind = LLVMGetTypeKind(type);
    LLVMValueRef count = LLVMIsAConstantInt(LLVMGetOperand(slot, 0));
    bool is_number = kind != LLVMStructTypeKind && kind != LLVMPointerTypeKind;
    return count && LLVMConstIntGetZExtValue(count) == 1 &&
           (holds_array(type) || (is_number && is_address_taken(slot)));
}

static void note_slot(marker *m, LLVMValueRef slot)
{
    LLVMValueRef store = ir_sole_assignment(slot), after = slot;
    if (store && LLVMTypeOf(LLVMGetOperand(store, 0)) == m->pointer) {
        LLVMPositionBuilderBefore(m->b, store);
        LLVMSetOperand(store, 0,
                       build_note(m, NOTE_PARTITION, LLVMGetOperand(store, 0),
                                  LLVMConstNull(m->i64), ir_name(slot)));
    } else if (is_stack_object(slot)) {
        while (LLVMIsAAllocaInst(after))
            after = LLVMGetNextInstruction(after);
        note_result(m, NOTE_STACK, slot, after,
                    LLVMABISizeOfType(m->layout, LLVMGetAllocatedType(slot)), ir_name(slot));
    }
}

/* The offset of a constant address in its variable, which is returned; or NULL. */
static LLVMValueRef variable_at(const marker *m, LLVMValueRef address, uint64_t *offset)
{
    if (!LLVMIsAConstantExpr(address))
        return LLVMIsAGlobalVariable(address);
    LLVMValueRef from = derived_from(m, address);
    LLVMTypeRef type = from && LLVMGetConstOpcode(address) == LLVMGetElementPtr
                           ? LLVMGetGEPSourceElementType(address)
                           : NULL;
    for (unsigned i = 1; type && i < (unsigned)LLVMGetNumOperands(address); i++) {
        if (!LLVMIsAConstantInt(LLVMGetOperand(address, i)))
            return NULL;
        uint64_t index = (uint64_t)LLVMConstIntGetSExtValue(LLVMGetOperand(address, i));
        if (i > 1 && LLVMGetTypeKind(type) == LLVMStructTypeKind) {
            *offset += LLVMOffsetOfElement(m->layout, type, (unsigned)index);
            type = LLVMStructGetTypeAtIndex(type, (unsigned)index);
        } else {
            type = i > 1 ? LLVMGetElementType(type) : type;
            *offset += index * LLVMABISizeOfType(m->layout, type);
        }
    }
    return from ? variable_at(m, from, offset) : NULL;
}

static bool has_field_at(const marker *m, LLVMTypeRef type, uint64_t offset, LLVMTypeRef field)
{
    if (offset >= LLVMABISizeOfType(m->layout, type))
        return false;
    if (LLVMGetTypeKind(type) == LLVMArrayTypeKind) {
        LLVMTypeRef element = LLVMGetElementType(type);
        return has_field_at(m, element, offset % LLVMABISizeOfType(m->layout, element), field);
    }
    const char *name = LLVMGetTypeKind(type) == LLVMStructTypeKind ? LLVMGetStructName(type) : NULL;
    if (!name || text_starts_with(name, "union."))
        return false;
    unsigned index = LLVMElementAtOffset(m->layout, type, offset);
    LLVMTypeRef inner = LLVMStructGetTypeAtIndex(type, index);
    offset -= LLVMOffsetOfElement(m->layout, type, index);
    return (inner == field && !offset) || has_field_at(m, inner, offset, field);
}

/* clang folds the address of a variable's field into a constant; only the indexing shows it. */
static void note_constant_field(marker *m, LLVMValueRef gep)
{
    LLVMTypeRef array = LLVMGetGEPSourceElementType(gep);
    LLVMValueRef start = LLVMGetOperand(gep, 0);
    uint64_t offset = 0;
    LLVMValueRef variable =
        LLVMGetTypeKind(array) == LLVMArrayTypeKind ? variable_at(m, start, &offset) : NULL;
    if (!variable || LLVMIsDeclaration(variable) || LLVMGetNumOperands(gep) != 3 ||
        !has_field_at(m, LLVMGlobalGetValueType(variable), offset, array))
        return;
    LLVMPositionBuilderBefore(m->b, gep);
    LLVMValueRef size = LLVMConstInt(m->i64, LLVMABISizeOfType(m->layout, array), false);
    LLVMSetOperand(gep, 0, build_note(m, NOTE_FIELD, start, size, NULL));
}

/* Such an access is meant to cover the neighbours, and SROA may split it into narrow ones. */
static bool has_wider_access(const marker *m, LLVMValueRef pointer, uint64_t size_bytes)
{
    IR_EACH_USE (use, pointer) {
        LLVMValueRef user = LLVMGetUser(use);
        ir_access found[2];
        LLVMValueRef size = accesses_of(m, user, found) ? LLVMIsAConstantInt(found[0].size) : NULL;
        bool is_address = size && !(LLVMIsAStoreInst(user) && LLVMGetOperand(user, 0) == pointer);
        if (is_address && LLVMConstIntGetZExtValue(size) > size_bytes)
            return true;
        if (derived_from(m, user) == pointer && has_wider_access(m, user, size_bytes))
            return true;
    }
    return false;
}

void notes_add(marker *m, LLVMValueRef function)
{
    values slots = {0}, geps = {0};
    IR_EACH_BLOCK (block, function) {
        IR_EACH_INSTRUCTION (instruction, block) {
            if (LLVMTypeOf(instruction) != m->pointer)
                continue;
            if (LLVMIsAAllocaInst(instruction))
                VEC_PUSH(m->mem, slots, instruction);
            else if (LLVMIsAGetElementPtrInst(instruction))
                VEC_PUSH(m->mem, geps, instruction);
        }
    }
    VEC_EACH (gep, geps) {
        uint64_t size_bytes = ir_array_field_bytes(m->layout, *gep);
        if (size_bytes && !has_wider_access(m, *gep, size_bytes))
            note_result(m, NOTE_FIELD, *gep, LLVMGetNextInstruction(*gep), size_bytes,
                        ir_field_name(m->mem, *gep));
        else
            note_constant_field(m, *gep);
    }
    VEC_EACH (slot, slots)
        note_slot(m, *slot);
}
