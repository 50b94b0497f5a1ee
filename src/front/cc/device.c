/* Marks a device module, optimises it and writes its PTX. */
#include "base/file.h"
#include "front/cc/marks.h"
#include "front/cc/passes.h"
#include "front/clang.h"
#include "front/repair.h"

#include <ctype.h>
#include <llvm-c/Analysis.h>
#include <llvm-c/DebugInfo.h>

/* clang has chosen the PTX version, and written it on every function. */
static const char *features_of(arena *mem, LLVMModuleRef module)
{
    static const char key[] = "target-features";
    IR_EACH_FUNCTION (function, module) {
        LLVMAttributeRef found = LLVMGetStringAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                                                               key, sizeof key - 1);
        unsigned length = 0;
        const char *text = found ? LLVMGetStringAttributeValue(found, &length) : "";
        const char *version = strstr(arena_strndup(mem, text, length), "+ptx");
        if (version)
            return arena_strndup(mem, version, strcspn(version, ","));
    }
    return "";
}

static LLVMTargetMachineRef machine_for(LLVMModuleRef module, const char *arch,
                                        const char *features)
{
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
    return LLVMCreateTargetMachine(LLVMGetTargetFromName("nvptx64"), LLVMGetTarget(module), arch,
                                   features, LLVMCodeGenLevelAggressive, LLVMRelocDefault,
                                   LLVMCodeModelDefault);
}

/* PTX from LLVM has no inlined calls in its line table, so each line becomes the user's. */
static void locate_in_user_code(arena *mem, LLVMValueRef instruction, intmap *is_user_scope)
{
    for (LLVMMetadataRef at = LLVMInstructionGetDebugLoc(instruction); at;
         at = LLVMDILocationGetInlinedAt(at)) {
        LLVMMetadataRef scope = LLVMDILocationGetScope(at);
        const char *verdict = intmap_get(is_user_scope, (uintptr_t)scope);
        if (!verdict) {
            const char *file = ir_scope_file(mem, scope);
            verdict = file && !path_is_toolchain(file) ? "yes" : "";
            intmap_put(is_user_scope, (uintptr_t)scope, (void *)verdict);
        }
        if (*verdict) {
            LLVMInstructionSetDebugLoc(instruction, at);
            return;
        }
    }
}

/* Without lifetimes, no two stack objects share a slot, so the sanitizer can tell them apart. */
static void prepare_for_output(arena *mem, LLVMModuleRef module)
{
    intmap is_user_scope = {0};
    values lifetimes = {0};
    IR_EACH_FUNCTION (function, module)
        IR_EACH_BLOCK (block, function)
            IR_EACH_INSTRUCTION (instruction, block) {
                locate_in_user_code(mem, instruction, &is_user_scope);
                if (ir_is_lifetime_marker(instruction))
                    VEC_PUSH(mem, lifetimes, instruction);
            }
    VEC_EACH (each, lifetimes)
        LLVMInstructionEraseFromParent(*each);
    intmap_free(&is_user_scope);
}

/* With -rdc, clang adds a suffix to the name of a static variable once the host uses it. Kernels
 * that came earlier in the source are left with the old name, which nothing defines. */
static void join_renamed_variables(arena *mem, LLVMModuleRef module)
{
    for (LLVMValueRef v = LLVMGetFirstGlobal(module); v; v = LLVMGetNextGlobal(v)) {
        const char *name = ir_name(v), *suffix = strstr(name, "__static__");
        LLVMValueRef old =
            suffix ? LLVMGetNamedGlobal(module, arena_strndup(mem, name, suffix - name)) : NULL;
        if (!old || !LLVMIsDeclaration(old))
            continue;
        LLVMReplaceAllUsesWith(old, v);
        LLVMDeleteGlobal(old);
    }
}

/* From "_ZZ4fillvE21tile__warpsan_storage" to "_ZZ4fillvE4tile"; NULL for any other symbol. */
static const char *symbol_without_storage(arena *mem, const char *symbol)
{
    const char *suffix = strstr(symbol, REPAIR_STORAGE_SUFFIX);
    const char *end = suffix ? suffix + strlen(REPAIR_STORAGE_SUFFIX) : NULL;
    for (const char *at = suffix; at && at > symbol; at--) {
        char *name;
        long length = strtol(at, &name, 10);
        if (isdigit((unsigned char)*at) && length == end - name)
            return arena_printf(mem, "%.*s%d%.*s%s", (int)(at - symbol), symbol,
                                (int)(suffix - name), (int)(suffix - name), name, end);
    }
    return NULL;
}

/* Reports name a variable by its symbol, which its storage takes over from the reference. */
static void restore_names_of_storage(arena *mem, LLVMModuleRef module)
{
    for (LLVMValueRef v = LLVMGetFirstGlobal(module); v; v = LLVMGetNextGlobal(v)) {
        const char *plain = symbol_without_storage(mem, ir_name(v));
        LLVMValueRef reference = plain ? LLVMGetNamedGlobal(module, plain) : NULL;
        if (reference)
            LLVMSetValueName2(reference, arena_printf(mem, "%s_", plain), strlen(plain) + 1);
        if (plain)
            LLVMSetValueName2(v, plain, strlen(plain));
    }
}

static status transform(arena *mem, LLVMModuleRef module, const char *arch, const char *ptx,
                        diag *d)
{
    const char *features = shapes_apply(module) ? "+ptx90" : features_of(mem, module);
    LLVMTargetMachineRef machine = machine_for(module, arch, features);
    char *message = NULL;
    join_renamed_variables(mem, module);
    restore_names_of_storage(mem, module);
    managed_mark_on_device(mem, module);
    launches_rewrite(mem, module);
    status st = marks_add(mem, module, machine, d);
    if (st == ST_OK && LLVMVerifyModule(module, LLVMReturnStatusAction, &message))
        st = DIAG(d, ST_UNSUPPORTED, "marking made invalid IR, which is a bug in warpsan: %s",
                  message);
    LLVMDisposeMessage(message);
    message = NULL;
    if (st == ST_OK)
        st = module_run_passes(module, "default<O3>", machine, d);
    if (st == ST_OK)
        prepare_for_output(mem, module);
    if (st == ST_OK &&
        LLVMTargetMachineEmitToFile(machine, module, ptx, LLVMAssemblyFile, &message))
        st = DIAG(d, ST_SYSTEM, "cannot write %s: %s", ptx, message);
    LLVMDisposeMessage(message);
    LLVMDisposeTargetMachine(machine);
    return st;
}

/* The optimiser warns of each `#pragma unroll` that it cannot obey, which nvcc does not. */
static void keep_first_error(LLVMDiagnosticInfoRef info, void *context)
{
    diag *error = context;
    if (LLVMGetDiagInfoSeverity(info) != LLVMDSError || *error->message)
        return;
    char *text = LLVMGetDiagInfoDescription(info);
    diag_set(error, "%s", text);
    LLVMDisposeMessage(text);
}

status device_compile(arena *mem, const char *bitcode, const char *arch, const char *ptx, diag *d)
{
    LLVMContextRef context = LLVMContextCreate();
    diag error = {""};
    LLVMContextSetDiagnosticHandler(context, keep_first_error, &error);
    LLVMModuleRef module = NULL;
    status st = module_load(context, bitcode, &module, d);
    if (st == ST_OK)
        st = transform(mem, module, arch, ptx, d);
    LLVMContextDispose(context);
    return *error.message ? DIAG(d, ST_BAD_INPUT, "%s", error.message) : st;
}
