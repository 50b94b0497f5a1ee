/* Follows a pointer to its accesses, and judges the indices on the way. */
#include "front/cc/pointer_uses.h"

#include "base/str.h"
#include "front/cc/uniform.h"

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
    LLVMValueRef offset_bytes; /* at most; NULL if that is unknown */
} route;

/* `values[index]` shows nothing of how long the author took `values` to be. */
static bool is_bare_argument(LLVMValueRef index, intmap *unused)
{
    (void)unused;
    return LLVMIsAArgument(LLVMIsACastInst(index) ? LLVMGetOperand(index, 0) : index);
}

static LLVMValueRef offset_after(marker *m, LLVMValueRef step, LLVMValueRef before)
{
    if (!before || !LLVMIsAGetElementPtrInst(step) || any_index(step, is_bare_argument))
        return before;
    LLVMValueRef added = reach_of(m, step);
    return added ? LLVMBuildAdd(m->b, before, added, "") : NULL;
}

static void note_extent(marker *m, ir_access a, route way, pointer_uses *uses)
{
    if (!way.offset_bytes || !LLVMIsAConstantInt(a.size)) {
        uses->has_unknown_index = true;
    } else {
        LLVMValueRef end = LLVMBuildAdd(m->b, way.offset_bytes, a.size, "");
        uses->reach_bytes = build_greatest(m, uses->reach_bytes, end);
    }
    if (LLVMIsALoadInst(a.instruction) || LLVMIsAAtomicRMWInst(a.instruction))
        uses->element = LLVMTypeOf(a.instruction);
    else if (LLVMIsAStoreInst(a.instruction))
        uses->element = LLVMTypeOf(LLVMGetOperand(a.instruction, 0));
}

static void note_user(marker *m, LLVMValueRef user, LLVMValueRef pointer, route way,
                      pointer_uses *uses)
{
    ir_access accesses[2];
    size_t count = accesses_of(m, user, accesses);
    bool escapes = !count || (LLVMIsAStoreInst(user) && LLVMGetOperand(user, 0) == pointer);
    uses->goes_back |= escapes || way.goes_back;
    uses->reads |= escapes || LLVMIsAAtomicRMWInst(user) || LLVMIsAAtomicCmpXchgInst(user);
    uses->writes |= escapes;
    uses->escapes |= escapes;
    for (const ir_access *a = accesses; a < accesses + count; a++) {
        if (LLVMGetOperand(user, a->operand) != pointer)
            continue;
        *(text_is(a->verb, "read") ? &uses->reads : &uses->writes) = true;
        note_extent(m, *a, way, uses);
        if (way.follows_thread && LLVMIsAConstantInt(a->size))
            uses->bytes_per_thread = LLVMConstIntGetZExtValue(a->size);
    }
}

static void follow(marker *m, LLVMValueRef pointer, route way, pointer_uses *uses)
{
    IR_EACH_USE (use, pointer) {
        LLVMValueRef user = LLVMGetUser(use);
        if (is_note(m, user, NOTE_PARTITION))
            continue;
        if (derived_from(m, user) != pointer) {
            note_user(m, user, pointer, way, uses);
            continue;
        }
        route further = {.goes_back = way.goes_back || any_index(user, may_be_negative),
                         .follows_thread = way.follows_thread || any_index(user, adds_thread_index),
                         .offset_bytes = offset_after(m, user, way.offset_bytes)};
        follow(m, user, further, uses);
    }
}

pointer_uses pointer_uses_of(marker *m, LLVMValueRef pointer)
{
    pointer_uses uses = {.reach_bytes = LLVMConstNull(m->i64)};
    follow(m, pointer, (route){.offset_bytes = LLVMConstNull(m->i64)}, &uses);
    return uses;
}
