/* The order of the steps that add exact marks to a device module. */
#include "front/cc/marks.h"

#include "base/file.h"
#include "front/clang.h"

bool is_note(const marker *m, LLVMValueRef value, note_kind kind)
{
    return LLVMIsACallInst(value) && LLVMGetCalledValue(value) == m->note[kind];
}

LLVMValueRef derived_from(const marker *m, LLVMValueRef value)
{
    LLVMOpcode op =
        LLVMIsAConstantExpr(value) ? LLVMGetConstOpcode(value) : LLVMGetInstructionOpcode(value);
    bool passes = op == LLVMGetElementPtr || op == LLVMAddrSpaceCast;
    for (int kind = 0; kind < NOTE_KINDS; kind++)
        passes |= is_note(m, value, kind);
    return passes ? LLVMGetOperand(value, 0) : NULL;
}

LLVMValueRef base_of(const marker *m, LLVMValueRef pointer)
{
    while (derived_from(m, pointer))
        pointer = derived_from(m, pointer);
    return pointer;
}

void add_attributes(const marker *m, LLVMValueRef function, const char *names)
{
    /* LLVM's encoding of memory(inaccessiblemem: readwrite). */
    enum { OWN_MEMORY_ONLY = 3 << 2 };
    words all = words_split(m->mem, names);
    VEC_EACH (name, all) {
        unsigned kind = LLVMGetEnumAttributeKindForName(*name, strlen(*name));
        uint64_t value = text_is(*name, "memory") ? OWN_MEMORY_ONLY : 0;
        LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                                LLVMCreateEnumAttribute(m->context, kind, value));
    }
}

static marker marker_create(arena *mem, LLVMModuleRef module)
{
    LLVMContextRef context = LLVMGetModuleContext(module);
    marker m = {mem,
                module,
                context,
                LLVMGetModuleDataLayout(module),
                LLVMCreateBuilderInContext(context),
                LLVMPointerTypeInContext(context, 0),
                LLVMInt64TypeInContext(context),
                LLVMInt32TypeInContext(context),
                LLVMInt1TypeInContext(context)};
    m.note_type = LLVMFunctionType(m.pointer, (LLVMTypeRef[]){m.pointer, m.i64, m.i32}, 3, false);
    for (int kind = 0; kind < NOTE_KINDS; kind++) {
        m.note[kind] =
            LLVMAddFunction(module, arena_printf(mem, "warpsan.note%d", kind), m.note_type);
        add_attributes(&m, m.note[kind], "nounwind willreturn");
    }
    return m;
}

void remove_note(LLVMValueRef note)
{
    LLVMReplaceAllUsesWith(note, LLVMGetOperand(note, NOTE_START));
    LLVMInstructionEraseFromParent(note);
}

static values functions_with_notes(const marker *m, note_kind kind)
{
    values all = {0};
    intmap seen = {0};
    IR_EACH_USE (use, m->note[kind]) {
        LLVMValueRef function = LLVMGetBasicBlockParent(LLVMGetInstructionParent(LLVMGetUser(use)));
        if (!intmap_get(&seen, (uintptr_t)function))
            VEC_PUSH(m->mem, all, function);
        intmap_put(&seen, (uintptr_t)function, function);
    }
    intmap_free(&seen);
    return all;
}

static void turn_notes_into_guards(marker *m, note_kind kind)
{
    values functions = functions_with_notes(m, kind);
    VEC_EACH (function, functions) {
        if (kind == NOTE_PARTITION)
            partitions_settle(m, *function);
        guards_add(m, *function, kind);
    }
    while (LLVMGetFirstUse(m->note[kind]))
        remove_note(LLVMGetUser(LLVMGetFirstUse(m->note[kind])));
}

status marks_add(arena *mem, LLVMModuleRef module, LLVMTargetMachineRef machine, diag *d)
{
    /* The notes keep these passes from deleting a faulty store or merging two fields. */
    static const char inlining[] = "function(sroa),always-inline,cgscc(inline,function(sroa))";
    marker m = marker_create(mem, module);
    IR_EACH_FUNCTION (function, module) {
        const char *file = LLVMIsDeclaration(function) ? NULL : ir_place_of(mem, function).file;
        if (file && !path_is_toolchain(file))
            notes_add(&m, function);
    }
    status st = module_run_passes(module, inlining, machine, d);
    for (int kind = 0; kind < NOTE_KINDS && st == ST_OK; kind++) {
        turn_notes_into_guards(&m, kind);
        st = module_run_passes(module, "always-inline", machine, d);
    }
    LLVMDisposeBuilder(m.b);
    return st;
}
