/* Follows a pointer to its accesses, and judges the indices on the way. */
#include "front/cc/pointer_uses.h"

#include "base/str.h"

/* Arguments and special registers are taken to be counts. */
static bool may_be_negative(LLVMValueRef value, intmap *seen)
{
    if (LLVMIsAConstantInt(value))
        return LLVMConstIntGetSExtValue(value) < 0;
    if (LLVMIsAArgument(value) || ir_calls(value, "llvm.nvvm.read.") ||
        intmap_get(seen, (uintptr_t)value))
        return false;
    intmap_put(seen, (uintptr_t)value, value);
    switch (LLVMGetInstructionOpcode(value)) {
    case LLVMZExt:
    case LLVMURem:
    case LLVMLShr:
        return false;
    case LLVMSExt:
    case LLVMTrunc:
    case LLVMAdd:
    case LLVMMul:
    case LLVMShl:
    case LLVMAShr:
    case LLVMSDiv:
    case LLVMUDiv:
    case LLVMSRem:
    case LLVMAnd:
    case LLVMOr:
    case LLVMXor:
    case LLVMPHI:
        for (unsigned i = 0; i < (unsigned)LLVMGetNumOperands(value); i++)
            if (may_be_negative(LLVMGetOperand(value, i), seen))
                return true;
        return false;
    default:
        return true;
    }
}

static bool adds_thread_index(LLVMValueRef value, intmap *seen)
{
    if (ir_calls(value, "llvm.nvvm.read.ptx.sreg.tid.x"))
        return true;
    LLVMOpcode op = LLVMGetInstructionOpcode(value);
    bool passes =
        op == LLVMAdd || op == LLVMSub || op == LLVMSExt || op == LLVMZExt || op == LLVMPHI;
    if (!passes || intmap_get(seen, (uintptr_t)value))
        return false;
    intmap_put(seen, (uintptr_t)value, value);
    for (unsigned i = 0; i < (unsigned)LLVMGetNumOperands(value); i++)
        if (adds_thread_index(LLVMGetOperand(value, i), seen))
            return true;
    return false;
}

static bool any_index(LLVMValueRef gep, bool (*test)(LLVMValueRef, intmap *))
{
    intmap seen = {0};
    bool found = false;
    for (int i = 1; LLVMIsAGetElementPtrInst(gep) && i < LLVMGetNumOperands(gep); i++)
        found |= test(LLVMGetOperand(gep, (unsigned)i), &seen);
    intmap_free(&seen);
    return found;
}

/* How the pointer at hand came from the variable. */
typedef struct {
    bool goes_back, follows_thread;
} route;

static void note_user(const marker *m, LLVMValueRef user, LLVMValueRef pointer, route way,
                      pointer_uses *uses)
{
    ir_access accesses[2];
    size_t count = accesses_of(m, user, accesses);
    bool escapes = !count || (LLVMIsAStoreInst(user) && LLVMGetOperand(user, 0) == pointer);
    uses->goes_back |= escapes || way.goes_back;
    uses->reads |= escapes || LLVMIsAAtomicRMWInst(user) || LLVMIsAAtomicCmpXchgInst(user);
    uses->writes |= escapes;
    for (const ir_access *a = accesses; a < accesses + count; a++) {
        if (LLVMGetOperand(user, a->operand) != pointer)
            continue;
        *(text_is(a->verb, "read") ? &uses->reads : &uses->writes) = true;
        if (way.follows_thread && LLVMIsAConstantInt(a->size))
            uses->bytes_per_thread = LLVMConstIntGetZExtValue(a->size);
    }
}

static void follow(const marker *m, LLVMValueRef pointer, route way, pointer_uses *uses)
{
    IR_EACH_USE (use, pointer) {
        LLVMValueRef user = LLVMGetUser(use);
        if (is_note(m, user, NOTE_PARTITION))
            continue;
        if (derived_from(m, user) != pointer) {
            note_user(m, user, pointer, way, uses);
            continue;
        }
        route further = {way.goes_back || any_index(user, may_be_negative),
                         way.follows_thread || any_index(user, adds_thread_index)};
        follow(m, user, further, uses);
    }
}

pointer_uses pointer_uses_of(const marker *m, LLVMValueRef pointer)
{
    pointer_uses uses = {0};
    follow(m, pointer, (route){0}, &uses);
    return uses;
}
