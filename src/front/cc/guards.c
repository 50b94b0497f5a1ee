/* Follows noted pointers through a function, carrying their bounds along, to each access. */
#include "front/cc/marks.h"

#include "base/str.h"

/* The object that a pointer came from, as values beside it. */
enum { START, SIZE, NUMBER, PARTS };

typedef struct {
    LLVMValueRef part[PARTS];
} shadow;

typedef struct {
    marker *m;
    LLVMValueRef function;
    note_kind kind;
    intmap shadows;
    intmap live_flags; /* by stack object */
} tracker;

static bool is_negative(LLVMValueRef index)
{
    if (LLVMIsAConstantInt(index))
        return LLVMConstIntGetSExtValue(index) < 0;
    return LLVMGetInstructionOpcode(index) == LLVMSub && LLVMIsNull(LLVMGetOperand(index, 0));
}

static bool is_start_of_field(const marker *m, LLVMValueRef pointer)
{
    for (; pointer && !is_note(m, pointer, NOTE_FIELD); pointer = derived_from(m, pointer))
        for (int i = 1; LLVMIsAGetElementPtrInst(pointer) && i < LLVMGetNumOperands(pointer); i++)
            if (!LLVMIsNull(LLVMGetOperand(pointer, (unsigned)i)))
                return false;
    return pointer;
}

/* `(char *)p - offset` or `field - 1`, but not `field[-1]`: clang names a subscript "arrayidx". */
static bool steps_out_backwards(const marker *m, LLVMValueRef gep)
{
    return text_starts_with(ir_name(gep), "add.ptr") && is_negative(LLVMGetOperand(gep, 1)) &&
           (LLVMABISizeOfType(m->layout, LLVMGetGEPSourceElementType(gep)) == 1 ||
            is_start_of_field(m, LLVMGetOperand(gep, 0)));
}

/* Going back from a field, or treating it as a struct, finds the struct around it. */
static bool leaves_field(const tracker *t, LLVMValueRef value)
{
    if (t->kind != NOTE_FIELD || !LLVMIsAGetElementPtrInst(value))
        return false;
    if (steps_out_backwards(t->m, value))
        return true;
    LLVMValueRef note = value;
    while (note && !is_note(t->m, note, NOTE_FIELD))
        note = derived_from(t->m, note);
    return note && LLVMABISizeOfType(t->m->layout, LLVMGetGEPSourceElementType(value)) >
                       LLVMConstIntGetZExtValue(LLVMGetOperand(note, NOTE_SIZE));
}

/* The note, phi or select that a pointer is computed from; or NULL. */
static LLVMValueRef origin_of(const tracker *t, LLVMValueRef pointer)
{
    for (; pointer && !leaves_field(t, pointer); pointer = derived_from(t->m, pointer))
        if (is_note(t->m, pointer, t->kind) || LLVMIsAPHINode(pointer) ||
            LLVMIsASelectInst(pointer))
            return pointer;
    return NULL;
}

static void find_notes(const tracker *t, LLVMValueRef pointer, intmap *seen, values *out)
{
    LLVMValueRef origin = origin_of(t, pointer);
    if (!origin || intmap_get(seen, (uintptr_t)origin))
        return;
    intmap_put(seen, (uintptr_t)origin, origin);
    if (LLVMIsACallInst(origin)) {
        VEC_PUSH(t->m->mem, *out, origin);
        return;
    }
    for (int i = LLVMIsASelectInst(origin) != NULL; i < LLVMGetNumOperands(origin); i++)
        find_notes(t, LLVMGetOperand(origin, (unsigned)i), seen, out);
}

static shadow shadow_of(tracker *t, LLVMValueRef pointer);

static void shadow_phi(tracker *t, LLVMValueRef phi, shadow *s)
{
    LLVMPositionBuilderBefore(t->m->b, phi);
    for (int part = 0; part < PARTS; part++)
        s->part[part] = LLVMBuildPhi(t->m->b, t->m->i64, "");
    for (unsigned i = 0; i < LLVMCountIncoming(phi); i++) {
        LLVMBasicBlockRef from = LLVMGetIncomingBlock(phi, i);
        shadow incoming = shadow_of(t, LLVMGetIncomingValue(phi, i));
        for (int part = 0; part < PARTS; part++)
            LLVMAddIncoming(s->part[part], &incoming.part[part], &from, 1);
    }
}

/* A loop may lead back to the select, so its parts are made first and filled in afterwards. */
static void shadow_select(tracker *t, LLVMValueRef select, shadow *s)
{
    LLVMPositionBuilderBefore(t->m->b, select);
    LLVMValueRef stand_in = LLVMBuildFreeze(t->m->b, LLVMConstNull(t->m->i64), "");
    for (int part = 0; part < PARTS; part++)
        s->part[part] = LLVMBuildSelect(t->m->b, LLVMGetOperand(select, 0), stand_in, stand_in, "");
    for (unsigned side = 1; side <= 2; side++) {
        shadow chosen = shadow_of(t, LLVMGetOperand(select, side));
        for (int part = 0; part < PARTS; part++)
            LLVMSetOperand(s->part[part], side, chosen.part[part]);
    }
}

static shadow shadow_of(tracker *t, LLVMValueRef pointer)
{
    marker *m = t->m;
    LLVMValueRef origin = origin_of(t, pointer), zero = LLVMConstNull(m->i64);
    if (!origin)
        return (shadow){{zero, LLVMConstAllOnes(m->i64), zero}};
    shadow *s = intmap_get(&t->shadows, (uintptr_t)origin);
    if (s)
        return *s;
    s = ARENA_NEW(m->mem, shadow);
    intmap_put(&t->shadows, (uintptr_t)origin, s);
    if (LLVMIsAPHINode(origin)) {
        shadow_phi(t, origin, s);
    } else if (LLVMIsASelectInst(origin)) {
        shadow_select(t, origin, s);
    } else {
        LLVMPositionBuilderBefore(m->b, LLVMGetNextInstruction(origin));
        *s = (shadow){{LLVMBuildPtrToInt(m->b, origin, m->i64, ""),
                       LLVMGetOperand(origin, NOTE_SIZE),
                       LLVMConstInt(m->i64, t->shadows.count, false)}};
    }
    return *s;
}

/* A variable that says whether a stack object is in scope. */
static LLVMValueRef live_flag(tracker *t, LLVMValueRef note)
{
    marker *m = t->m;
    LLVMValueRef slot = LLVMGetOperand(note, NOTE_START),
                 flag = intmap_get(&t->live_flags, (uintptr_t)slot);
    if (flag)
        return flag;
    LLVMPositionBuilderBefore(m->b, LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(t->function)));
    flag = LLVMBuildAlloca(m->b, m->i1, "");
    LLVMBuildStore(m->b, LLVMConstAllOnes(m->i1), flag);
    IR_EACH_USE (use, slot) {
        LLVMValueRef user = LLVMGetUser(use);
        if (!ir_is_lifetime_marker(user))
            continue;
        LLVMPositionBuilderBefore(m->b, user);
        bool starts = strstr(ir_name(LLVMGetCalledValue(user)), ".start");
        LLVMBuildStore(m->b, LLVMConstInt(m->i1, starts, false), flag);
    }
    intmap_put(&t->live_flags, (uintptr_t)slot, flag);
    return flag;
}

static LLVMValueRef build_is_live(tracker *t, LLVMValueRef access, values notes,
                                  LLVMValueRef number)
{
    marker *m = t->m;
    LLVMValueRef is_live = LLVMConstAllOnes(m->i1);
    for (size_t i = 0; t->kind == NOTE_STACK && i < notes.count; i++) {
        LLVMValueRef flag = live_flag(t, notes.at[i]), own = shadow_of(t, notes.at[i]).part[NUMBER];
        LLVMPositionBuilderBefore(m->b, access);
        LLVMValueRef is_this = LLVMBuildICmp(m->b, LLVMIntEQ, number, own, "");
        is_live =
            LLVMBuildSelect(m->b, is_this, LLVMBuildLoad2(m->b, m->i1, flag, ""), is_live, "");
    }
    return is_live;
}

static const char *common_name(const marker *m, values notes)
{
    const char *name = NULL;
    VEC_EACH (note, notes) {
        const char *own = m->names.at[LLVMConstIntGetZExtValue(LLVMGetOperand(*note, NOTE_NAME))];
        name = !name || text_is(name, own) ? own : "";
    }
    return name;
}

/* A copy or a wide access that starts at a field may be meant to cover its neighbours. */
static bool spans_fields(const tracker *t, ir_access a, values notes)
{
    if (t->kind == NOTE_STACK)
        return false;
    if (!LLVMIsAConstantInt(a.size))
        return true;
    VEC_EACH (note, notes) {
        LLVMValueRef size = LLVMIsAConstantInt(LLVMGetOperand(*note, NOTE_SIZE));
        if (size && LLVMConstIntGetZExtValue(a.size) > LLVMConstIntGetZExtValue(size))
            return true;
    }
    return false;
}

static LLVMValueRef guard_if_noted(tracker *t, ir_access a)
{
    LLVMValueRef pointer = LLVMGetOperand(a.instruction, a.operand);
    intmap seen = {0};
    values notes = {0};
    find_notes(t, pointer, &seen, &notes);
    intmap_free(&seen);
    if (!notes.count || LLVMTypeOf(pointer) != t->m->pointer || spans_fields(t, a, notes))
        return a.instruction;
    shadow s = shadow_of(t, pointer);
    LLVMValueRef is_live = build_is_live(t, a.instruction, notes, s.part[NUMBER]);
    return guard_access(
        t->m, a,
        (ir_extent){t->kind, common_name(t->m, notes), s.part[START], s.part[SIZE], is_live});
}

void guards_add(marker *m, LLVMValueRef function, note_kind kind)
{
    tracker t = {m, function, kind};
    values all = {0};
    ir_access found[2];
    IR_EACH_BLOCK (block, function)
        IR_EACH_INSTRUCTION (instruction, block)
            if (accesses_of(m, instruction, found))
                VEC_PUSH(m->mem, all, instruction);
    VEC_EACH (instruction, all) {
        for (size_t i = accesses_of(m, *instruction, found); i--;) {
            found[i].instruction = *instruction;
            *instruction = guard_if_noted(&t, found[i]);
        }
    }
    intmap_free(&t.shadows);
    intmap_free(&t.live_flags);
}
