/* Decides which pointer variables divide dynamic shared memory, and where each part ends.
 *
 * A partition starts at a variable that is assigned once, at an offset that is the same in every
 * thread. It ends where the next one starts. A variable that may be indexed backwards is a cursor
 * and ends nothing, and if two start at one place the memory has two layouts and none is enforced.
 * A second name for a part of an array, such as a tile's inside or its upper half, does not end it.
 */
#include "front/cc/marks.h"

#include "front/cc/pointer_uses.h"
#include "front/cc/uniform.h"

enum { PARTITIONS_MAX = 24 };

typedef struct {
    LLVMValueRef note, start; /* `start` is an i64, computed on entry */
    LLVMValueRef used_bytes;  /* as far as its accesses go, but not past the next start */
    pointer_uses uses;
} partition;

static bool is_kernel(LLVMValueRef function)
{
    return LLVMGetFunctionCallConv(function) == LLVMPTXKernelCallConv;
}

static LLVMValueRef threads_in_block(marker *m)
{
    LLVMValueRef product = uniform_read_register(m, "ntid.x");
    product = LLVMBuildMul(m->b, product, uniform_read_register(m, "ntid.y"), "");
    return LLVMBuildMul(m->b, product, uniform_read_register(m, "ntid.z"), "");
}

static LLVMValueRef quarter_of(marker *m, LLVMValueRef value)
{
    return LLVMBuildLShr(m->b, value, LLVMConstInt(m->i64, 2, false), "");
}

static bool may_be_one_array(pointer_uses a, pointer_uses b)
{
    return !a.element || !b.element || a.element == b.element;
}

/* An overrun spills a few elements into the next part. A name for the whole goes on through it:
 * through more than a quarter, or, if their types differ, through all of it, as in clearing it. */
static LLVMValueRef runs_through(marker *m, const partition *first, const partition *second,
                                 LLVMValueRef distance)
{
    bool is_alike = may_be_one_array(first->uses, second->uses);
    if (first->uses.escapes || (is_alike && first->uses.has_unknown_index))
        return LLVMConstAllOnes(m->i1);
    LLVMValueRef overlap = LLVMBuildSub(m->b, first->uses.reach_bytes, distance, "");
    if (is_alike)
        return LLVMBuildICmp(m->b, LLVMIntSGT, overlap, quarter_of(m, second->used_bytes), "");
    return LLVMBuildICmp(m->b, LLVMIntSGE, overlap, second->used_bytes, "");
}

/* The first has an element for each thread, and far too few of them lie before the second. */
static LLVMValueRef is_halo(marker *m, pointer_uses first, pointer_uses second,
                            LLVMValueRef distance)
{
    LLVMValueRef needed = LLVMBuildMul(m->b, threads_in_block(m),
                                       LLVMConstInt(m->i64, first.bytes_per_thread, false), "");
    /* Two parts that are both read may be real, and the first too small. */
    if (first.reads && second.reads)
        needed = quarter_of(m, needed);
    return LLVMBuildICmp(m->b, LLVMIntULT, distance, needed, "");
}

static LLVMValueRef is_second_name(marker *m, const partition *first, const partition *second,
                                   LLVMValueRef distance)
{
    /* One reads what only the other writes. */
    if (first->uses.writes != second->uses.writes)
        return LLVMConstAllOnes(m->i1);
    LLVMValueRef is_inside = is_halo(m, first->uses, second->uses, distance);
    return LLVMBuildOr(m->b, is_inside, runs_through(m, first, second, distance), "");
}

static LLVMValueRef build_nearer(marker *m, LLVMValueRef a, LLVMValueRef b)
{
    return LLVMBuildSelect(m->b, LLVMBuildICmp(m->b, LLVMIntULT, a, b, ""), a, b, "");
}

/* The distance to an earlier start is huge. */
static LLVMValueRef build_distance(marker *m, const partition *from, const partition *to)
{
    return LLVMBuildSub(m->b, to->start, from->start, "");
}

static void measure_use(marker *m, partition *p, const partition *all, size_t count)
{
    LLVMValueRef pool = LLVMConstAddrSpaceCast(base_of(m, p->note), m->pointer);
    pool = LLVMBuildPtrToInt(m->b, pool, m->i64, "");
    pool = LLVMBuildAdd(m->b, pool, uniform_read_register(m, "dynamic_smem_size"), "");
    p->used_bytes = LLVMBuildSub(m->b, pool, p->start, "");
    if (!p->uses.escapes && !p->uses.has_unknown_index)
        p->used_bytes = build_nearer(m, p->used_bytes, p->uses.reach_bytes);
    for (const partition *other = all; other < all + count; other++)
        if (other != p)
            p->used_bytes = build_nearer(m, p->used_bytes, build_distance(m, p, other));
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
            LLVMValueRef distance = build_distance(m, &all[i], &all[j]);
            LLVMValueRef is_part = is_second_name(m, &all[i], &all[j], distance);
            size = build_nearer(m, size, LLVMBuildSelect(m->b, is_part, unlimited, distance, ""));
        }
        LLVMSetOperand(all[i].note, NOTE_SIZE,
                       LLVMBuildSelect(m->b, is_doubtful, unlimited, size, ""));
    }
}

/* A helper's own pointers into what it was given divide nothing. */
static bool starts_partition(const marker *m, LLVMValueRef function, LLVMValueRef note)
{
    if (!is_kernel(function) || !ir_is_dynamic_shared(base_of(m, note)) || !is_uniform(m, note))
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
    LLVMPositionBuilderBefore(m->b, LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(function)));
    VEC(partition) used = {0};
    others.count = 0;
    bool divides = candidates.count > 1 && candidates.count <= PARTITIONS_MAX;
    VEC_EACH (note, candidates) {
        partition p = {.note = *note};
        if (divides)
            p.uses = pointer_uses_of(m, *note);
        if (p.uses.reads || p.uses.writes)
            VEC_PUSH(m->mem, used, p);
        else
            VEC_PUSH(m->mem, others, *note);
    }
    VEC_EACH (p, used)
        p->start = LLVMBuildPtrToInt(m->b, uniform_recompute(m, p->note), m->i64, "");
    VEC_EACH (p, used)
        measure_use(m, p, used.at, used.count);
    set_sizes(m, used.at, used.count);
    VEC_EACH (note, others)
        remove_note(*note);
}
