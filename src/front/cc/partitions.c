/* Decides which pointer variables divide dynamic shared memory, and where each part ends.
 *
 * A partition starts at a variable that is assigned once, at an offset that is the same in every
 * thread. It ends where the next one starts. A variable that may be indexed backwards is a cursor
 * and ends nothing, and if two start at one place the memory has two layouts and none is enforced.
 * A second name for the inside of a tile, past its halo, does not end that tile. */
#include "front/cc/marks.h"

#include "base/str.h"
#include "front/cc/pointer_uses.h"

enum { PARTITIONS_MAX = 24, DEPTH_MAX = 40 };

typedef struct {
    LLVMValueRef note, start; /* `start` is an i64, computed on entry */
    pointer_uses uses;
} partition;

static bool is_kernel(LLVMValueRef function)
{
    return LLVMGetFunctionCallConv(function) == LLVMPTXKernelCallConv;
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
    if (ir_calls(value, "llvm.nvvm.read.ptx.sreg.n") ||
        ir_calls(value, "llvm.nvvm.read.ptx.sreg.warpsize"))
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
        !ir_calls(LLVMGetOperand(value, 1), "llvm.nvvm."))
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

static LLVMValueRef threads_in_block(marker *m)
{
    LLVMTypeRef type = LLVMFunctionType(m->i32, NULL, 0, false);
    LLVMValueRef product = LLVMConstInt(m->i32, 1, false);
    for (const char *axis = "xyz"; *axis; axis++) {
        const char *name = arena_printf(m->mem, "llvm.nvvm.read.ptx.sreg.ntid.%c", *axis);
        LLVMValueRef reader = LLVMGetIntrinsicDeclaration(
            m->module, LLVMLookupIntrinsicID(name, strlen(name)), NULL, 0);
        product = LLVMBuildMul(m->b, product, LLVMBuildCall2(m->b, type, reader, NULL, 0, ""), "");
    }
    return LLVMBuildZExt(m->b, product, m->i64, "");
}

/* Two names are for one array if one reads what only the other writes; or if the first has an
 * element for each thread, and far too few of them lie before the second. */
static LLVMValueRef is_second_name(marker *m, pointer_uses first, pointer_uses second,
                                   LLVMValueRef distance)
{
    if (first.writes != second.writes)
        return LLVMConstAllOnes(m->i1);
    if (!first.bytes_per_thread)
        return LLVMConstNull(m->i1);
    LLVMValueRef needed = LLVMBuildMul(m->b, threads_in_block(m),
                                       LLVMConstInt(m->i64, first.bytes_per_thread, false), "");
    /* Two parts that are both read may be real, and the first too small. */
    if (first.reads && second.reads)
        needed = LLVMBuildLShr(m->b, needed, LLVMConstInt(m->i64, 2, false), "");
    return LLVMBuildICmp(m->b, LLVMIntULT, distance, needed, "");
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
            if (j == i || all[j].uses.goes_back)
                continue;
            /* The distance to an earlier start is huge. */
            LLVMValueRef distance = LLVMBuildSub(m->b, all[j].start, all[i].start, "");
            distance = LLVMBuildSelect(m->b, is_second_name(m, all[i].uses, all[j].uses, distance),
                                       unlimited, distance, "");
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
        partition p = {*note, .uses = pointer_uses_of(m, *note)};
        if ((p.uses.reads || p.uses.writes) && candidates.count <= PARTITIONS_MAX)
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
