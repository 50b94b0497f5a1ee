/* Decides which pointer variables divide dynamic shared memory, and where each part ends.
 *
 * A partition starts at a variable that is assigned once, at an offset that is the same in every
 * thread. It ends where the next one starts. A variable that may be indexed backwards is a cursor
 * and ends nothing, and if two start at one place the memory has two layouts and none is enforced.
 */
#include "front/cc/marks.h"

#include "base/str.h"

enum { PARTITIONS_MAX = 24, DEPTH_MAX = 40 };

typedef struct {
    LLVMValueRef note, start; /* `start` is an i64, computed on entry */
    bool is_used, goes_back;
} partition;

static bool is_kernel(LLVMValueRef function)
{
    return LLVMGetFunctionCallConv(function) == LLVMPTXKernelCallConv;
}

static bool calls(LLVMValueRef value, const char *prefix)
{
    return LLVMIsACallInst(value) && text_starts_with(ir_name(LLVMGetCalledValue(value)), prefix);
}

static LLVMValueRef base_of(const marker *m, LLVMValueRef pointer)
{
    while (derived_from(m, pointer))
        pointer = derived_from(m, pointer);
    return pointer;
}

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

static bool is_uniform(const marker *m, LLVMValueRef value, int depth)
{
    if (LLVMIsAConstant(value) || LLVMIsAArgument(value))
        return !LLVMIsUndef(value);
    if (calls(value, "llvm.nvvm.read.ptx.sreg.n") ||
        calls(value, "llvm.nvvm.read.ptx.sreg.warpsize"))
        return true;
    if (depth == DEPTH_MAX)
        return false;
    if (LLVMIsACallInst(value))
        return derived_from(m, value) && is_uniform(m, derived_from(m, value), depth + 1);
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
        !calls(LLVMGetOperand(value, 1), "llvm.nvvm."))
        return false;
    for (unsigned i = 0; i < (unsigned)LLVMGetNumOperands(value); i++)
        if (!is_uniform(m, LLVMGetOperand(value, i), depth + 1))
            return false;
    return true;
}

static LLVMValueRef recompute(marker *m, LLVMValueRef value)
{
    if (!LLVMIsAInstruction(value))
        return value;
    if (LLVMIsACallInst(value) && derived_from(m, value))
        return recompute(m, derived_from(m, value));
    LLVMValueRef copy = LLVMInstructionClone(value);
    for (unsigned i = 0; i < (unsigned)LLVMGetNumOperands(value); i++)
        LLVMSetOperand(copy, i, recompute(m, LLVMGetOperand(value, i)));
    LLVMInsertIntoBuilder(m->b, copy);
    return copy;
}

/* Arguments and special registers are taken to be counts. */
static bool may_be_negative(LLVMValueRef value, intmap *seen)
{
    if (LLVMIsAConstantInt(value))
        return LLVMConstIntGetSExtValue(value) < 0;
    if (LLVMIsAArgument(value) || calls(value, "llvm.nvvm.read.") ||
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

static void study_uses(const marker *m, LLVMValueRef pointer, partition *p)
{
    IR_EACH_USE (use, pointer) {
        LLVMValueRef user = LLVMGetUser(use);
        ir_access accesses[2];
        if (is_note(m, user, NOTE_PARTITION))
            continue;
        if (derived_from(m, user) != pointer) {
            size_t count = accesses_of(m, user, accesses);
            p->is_used = true;
            p->goes_back |=
                !count || (LLVMIsAStoreInst(user) && LLVMGetOperand(user, 0) == pointer);
            continue;
        }
        partition further = {0};
        study_uses(m, user, &further);
        intmap seen = {0};
        for (int i = 1;
             further.is_used && LLVMIsAGetElementPtrInst(user) && i < LLVMGetNumOperands(user); i++)
            further.goes_back |= may_be_negative(LLVMGetOperand(user, (unsigned)i), &seen);
        intmap_free(&seen);
        p->is_used |= further.is_used;
        p->goes_back |= further.goes_back;
    }
}

static void set_sizes(marker *m, const partition *all, size_t count)
{
    LLVMValueRef unlimited = LLVMConstInt(m->i64, INT64_MAX, false),
                 is_doubtful = LLVMConstNull(m->i1);
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < i; j++)
            is_doubtful =
                LLVMBuildOr(m->b, is_doubtful,
                            LLVMBuildICmp(m->b, LLVMIntEQ, all[i].start, all[j].start, ""), "");
    for (size_t i = 0; i < count; i++) {
        LLVMValueRef size = unlimited;
        for (size_t j = 0; j < count; j++) {
            if (j == i || all[j].goes_back)
                continue;
            /* The distance to an earlier start is huge. */
            LLVMValueRef distance = LLVMBuildSub(m->b, all[j].start, all[i].start, "");
            size = LLVMBuildSelect(m->b, LLVMBuildICmp(m->b, LLVMIntULT, distance, size, ""),
                                   distance, size, "");
        }
        LLVMSetOperand(all[i].note, NOTE_SIZE,
                       LLVMBuildSelect(m->b, is_doubtful, unlimited, size, ""));
    }
}

/* A helper's own pointers into what it was given divide nothing. */
static bool starts_partition(const marker *m, LLVMValueRef function, LLVMValueRef note)
{
    if (!is_kernel(function) || !ir_is_dynamic_shared(base_of(m, note)) || !is_uniform(m, note, 0))
        return false;
    LLVMValueRef from = derived_from(m, note);
    while (from && !is_note(m, from, NOTE_PARTITION))
        from = derived_from(m, from);
    return !from || ir_inlined_at(from) == ir_inlined_at(note);
}

void partitions_settle(marker *m, LLVMValueRef function)
{
    values candidates = {0}, others = {0};
    IR_EACH_BLOCK (block, function) {
        IR_EACH_INSTRUCTION (instruction, block) {
            if (!is_note(m, instruction, NOTE_PARTITION))
                continue;
            values *list = starts_partition(m, function, instruction) ? &candidates : &others;
            VEC_PUSH(m->mem, *list, instruction);
        }
    }
    VEC_EACH (note, others)
        remove_note(*note);
    VEC(partition) used = {0};
    others.count = 0;
    VEC_EACH (note, candidates) {
        partition p = {*note};
        study_uses(m, *note, &p);
        if (p.is_used && candidates.count <= PARTITIONS_MAX)
            VEC_PUSH(m->mem, used, p);
        else
            VEC_PUSH(m->mem, others, *note);
    }
    VEC_EACH (note, others)
        remove_note(*note);

    LLVMPositionBuilderBefore(m->b, LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(function)));
    VEC_EACH (p, used)
        p->start = LLVMBuildPtrToInt(m->b, recompute(m, p->note), m->i64, "");
    set_sizes(m, used.at, used.count);
}
