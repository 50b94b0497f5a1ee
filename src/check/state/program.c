/* Compiles each file for the host and the device, prepares the IR and links it by name. */
#include "check/state/program.h"

#include "base/file.h"
#include "check/state/progress.h"
#include "front/dialect.h"
#include "front/ir.h"

#include <stdio.h>

/* More would delete faulty stores and the selection of fields. */
static const char passes[] = "function(mem2reg,loop-simplify,lcssa)";

code_side program_side(LLVMValueRef global)
{
    bool is_device = text_starts_with(LLVMGetTarget(LLVMGetGlobalParent(global)), "nvptx");
    return is_device ? SIDE_DEVICE : SIDE_HOST;
}

static bool is_file_local(LLVMValueRef global)
{
    LLVMLinkage linkage = LLVMGetLinkage(global);
    return linkage == LLVMInternalLinkage || linkage == LLVMPrivateLinkage;
}

LLVMValueRef program_resolve(const program *p, LLVMValueRef global)
{
    if (!is_file_local(global)) {
        LLVMValueRef linked =
            strmap_get(&p->definitions[program_side(global)], str_of(ir_name(global)));
        global = linked ? linked : global;
    }
    LLVMValueRef aliased = LLVMIsAGlobalAlias(global) ? LLVMAliasGetAliasee(global) : NULL;
    return aliased && LLVMIsAGlobalValue(aliased) ? program_resolve(p, aliased) : global;
}

LLVMValueRef program_device_twin(const program *p, LLVMValueRef host_global)
{
    return intmap_get(&p->device_twins, (uintptr_t)program_resolve(p, host_global));
}

/* The frameworks that are known by their models, wherever they are installed. */
static bool is_in_framework(const char *path)
{
    static const char *const marks[] = {
        "/include/gtest/", "/include/gmock/", "/googletest/src/",   "/googlemock/src/",
        "/catch2/",        "/catch.hpp",      "/catch_amalgamated", "/include/pybind11/",
        "/include/ATen/",  "/include/c10/",   "/include/torch/",
    };
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (strstr(path, marks[i]) || text_starts_with(path, marks[i] + 1))
            return true;
    return false;
}

bool program_is_user_code(const program *p, LLVMValueRef function)
{
    const char *file = ir_place_of(p->mem, function).file;
    return file && !path_is_toolchain(file) && !is_in_framework(file) &&
           !strstr(ir_name(function), "__device_stub__");
}

/* Promotion to registers would lose which variable an access went through. */
static void mark_named_pointers(LLVMModuleRef module)
{
    LLVMContextRef context = LLVMGetModuleContext(module);
    LLVMTypeRef pointer = LLVMPointerTypeInContext(context, 0);
    LLVMTypeRef type = LLVMFunctionType(pointer, &pointer, 1, false);
    LLVMValueRef marker = LLVMAddFunction(module, NAMING_FUNCTION, type);
    LLVMBuilderRef builder = LLVMCreateBuilderInContext(context);
    IR_EACH_FUNCTION (function, module) {
        if (LLVMIsDeclaration(function))
            continue;
        IR_EACH_INSTRUCTION (slot, LLVMGetEntryBasicBlock(function)) {
            LLVMValueRef store = ir_sole_assignment(slot);
            LLVMValueRef value = store ? LLVMGetOperand(store, 0) : NULL;
            if (!value || LLVMTypeOf(value) != pointer)
                continue;
            char name[128];
            snprintf(name, sizeof name, NAMING_PREFIX "%s", ir_name(slot));
            LLVMPositionBuilderBefore(builder, store);
            LLVMSetOperand(store, 0, LLVMBuildCall2(builder, type, marker, &value, 1, name));
        }
    }
    LLVMDisposeBuilder(builder);
}

static void publish(program *p, code_side side, LLVMValueRef global)
{
    str name = str_of(ir_name(global));
    if (!LLVMIsDeclaration(global) && !is_file_local(global) &&
        !strmap_get(&p->definitions[side], name))
        strmap_put(p->mem, &p->definitions[side], name, global);
}

static status add_module(program *p, code_side side, const char *bitcode, diag *d)
{
    LLVMModuleRef module;
    status st = module_load(p->context, bitcode, &module, d);
    if (st != ST_OK)
        return st;
    if (side == SIDE_DEVICE)
        mark_named_pointers(module);
    VEC_PUSH(p->mem, p->modules[side], module);
    st = module_run_passes(module, passes, NULL, d);
    IR_EACH_FUNCTION (function, module)
        publish(p, side, function);
    for (LLVMValueRef v = LLVMGetFirstGlobal(module); v; v = LLVMGetNextGlobal(v))
        publish(p, side, v);
    for (LLVMValueRef v = LLVMGetFirstGlobalAlias(module); v; v = LLVMGetNextGlobalAlias(v))
        publish(p, side, v);
    return st;
}

/* The host module registers each kernel and variable under its name in the device module. */
static void pair_twins(program *p, LLVMModuleRef host, LLVMModuleRef device)
{
    LLVMValueRef registration = LLVMGetNamedFunction(host, "__cuda_register_globals");
    if (!registration)
        return;
    IR_EACH_INSTRUCTION (call, LLVMGetEntryBasicBlock(registration)) {
        if (!LLVMIsACallInst(call) || LLVMGetNumArgOperands(call) < 4)
            continue;
        LLVMValueRef own = LLVMGetOperand(call, 1);
        const char *name = ir_string(LLVMGetOperand(call, 3));
        LLVMValueRef twin = name ? LLVMGetNamedFunction(device, name) : NULL;
        if (name && !twin)
            twin = LLVMGetNamedGlobal(device, name);
        if (twin && LLVMIsAGlobalValue(own))
            intmap_put(&p->device_twins, (uintptr_t)program_resolve(p, own),
                       program_resolve(p, twin));
    }
}

typedef struct {
    process run;
    const char *bitcode, *log;
} compilation;

static status start_compiling(toolchain *tools, const source_file *s, code_side side,
                              compilation *out, diag *d)
{
    /* Without a GPU binary clang registers no kernels. Without libdevice, whose functions are
     * better known by name, it forgets the toolkit's version. */
    static const char *const cuda_flags[] = {
        [SIDE_HOST] = "-Xclang -fcuda-include-gpubinary -Xclang /dev/null",
        [SIDE_DEVICE] = "-nocudalib -Xclang -target-sdk-version=12.8 --cuda-feature=+ptx87",
    };
    out->bitcode = toolchain_temporary(tools, ".bc");
    out->log = toolchain_temporary(tools, ".log");
    words command = clang_command(tools, s, side);
    clang_ask_for_ir(tools, &command, side, out->bitcode);
    words_append(tools->mem, &command,
                 words_split(tools->mem, "-w -U_FORTIFY_SOURCE -D__NO_INLINE__"));
    if (s->language == LANGUAGE_CUDA)
        words_add(tools->mem, &command, cuda_flags[side]);
    VEC_PUSH(tools->mem, command,
             arena_printf(tools->mem, "-idirafter%s/include/crt/fallback", tools->own_folder));
    VEC_PUSH(tools->mem, command, s->path);
    return process_start(command, s->folder, out->log, &out->run, d);
}

static status add_source(toolchain *tools, source_file s, program *p, diag *d)
{
    compilation sides[2];
    int started = 0, wanted = s.language == LANGUAGE_CUDA ? 2 : 1;
    status st = ST_OK;
    s.args.relocatable = false;
    while (started < wanted &&
           (st = start_compiling(tools, &s, started, &sides[started], d)) == ST_OK)
        started++;
    str messages = {0};
    for (int side = 0; side < started; side++)
        if (process_wait(sides[side].run) && st == ST_OK && !messages.at)
            st = file_read(p->mem, sides[side].log, &messages, d);
    if (messages.at && dialect_mend(tools, &s, messages.at))
        return add_source(tools, s, p, d);
    if (messages.at) {
        fputs(messages.at, stderr);
        return DIAG(d, ST_BAD_INPUT, "%s does not compile", s.path);
    }
    if (s.remark)
        fputs(s.remark, stderr);
    for (int side = 0; side < wanted && st == ST_OK; side++)
        st = add_module(p, side, sides[side].bitcode, d);
    if (st == ST_OK && wanted == 2)
        pair_twins(p, VEC_LAST(p->modules[SIDE_HOST]), VEC_LAST(p->modules[SIDE_DEVICE]));
    return st;
}

status program_load(toolchain *tools, sources files, program *out, diag *d)
{
    *out = (program){.mem = tools->mem, .context = LLVMContextCreate()};
    status st = ST_OK;
    for (size_t i = 0; i < files.count && st == ST_OK; i++) {
        progress_report("compiling file", i + 1, files.count);
        if (!is_in_framework(files.at[i].path) || files.at[i].language == LANGUAGE_CUDA)
            st = add_source(tools, files.at[i], out, d);
    }
    return st;
}

static bool reaches(const program *p, LLVMValueRef function, const char *prefix, intmap *seen)
{
    if (LLVMIsDeclaration(function) || intmap_get(seen, (uintptr_t)function))
        return text_starts_with(ir_name(function), prefix);
    intmap_put(seen, (uintptr_t)function, function);
    IR_EACH_BLOCK (b, function) {
        IR_EACH_INSTRUCTION (instruction, b) {
            for (int i = 0; ir_is_call(instruction) && i < LLVMGetNumOperands(instruction); i++) {
                LLVMValueRef callee = LLVMIsAFunction(LLVMGetOperand(instruction, (unsigned)i));
                if (callee && reaches(p, program_resolve(p, callee), prefix, seen))
                    return true;
            }
        }
    }
    return false;
}

bool program_reaches(const program *p, LLVMValueRef function, const char *prefix)
{
    intmap seen = {0};
    bool found = reaches(p, function, prefix, &seen);
    intmap_free(&seen);
    return found;
}
