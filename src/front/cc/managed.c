/* The prelude makes a managed variable a __device__ one in a section of its own. On the host it
 * then becomes what it is under nvcc: a pointer of the same name, which the runtime sets when it
 * loads the module. */
#include "base/map.h"
#include "base/str.h"
#include "base/vec.h"
#include "front/cc/passes.h"

#include <llvm-c/Comdat.h>

/* The host's ABI aligns an array of this size, or more, to as much. */
enum { HOST_ARRAY_BYTES = 16 };
enum { REGISTERED_VARIABLE = 1 };

typedef VEC(LLVMValueRef) value_list;

typedef struct {
    arena *mem;
    LLVMModuleRef module;
    LLVMContextRef context;
    LLVMBuilderRef b;
    LLVMTypeRef pointer;
    LLVMValueRef address_of; /* ptr (ptr slot) */
    intmap slots;            /* for each variable, the pointer that takes its place */
    intmap dependents;       /* the constants that hold a variable's address, at any depth */
} redirector;

static value_list managed_variables(arena *mem, LLVMModuleRef module)
{
    value_list all = {0};
    for (LLVMValueRef v = LLVMGetFirstGlobal(module); v; v = LLVMGetNextGlobal(v))
        if (LLVMGetSection(v) && text_is(LLVMGetSection(v), "warpsan.managed"))
            VEC_PUSH(mem, all, v);
    return all;
}

void managed_mark_on_device(arena *mem, LLVMModuleRef module)
{
    static const char key[] = "managed";
    LLVMContextRef context = LLVMGetModuleContext(module);
    value_list variables = managed_variables(mem, module);
    VEC_EACH (v, variables) {
        LLVMSetSection(*v, "");
        LLVMTypeRef type = LLVMGlobalGetValueType(*v);
        if (!LLVMIsDeclaration(*v) &&
            LLVMABISizeOfType(LLVMGetModuleDataLayout(module), type) >= HOST_ARRAY_BYTES)
            LLVMSetAlignment(*v, MAX(LLVMGetAlignment(*v), HOST_ARRAY_BYTES));
        LLVMMetadataRef fields[] = {
            LLVMValueAsMetadata(*v), LLVMMDStringInContext2(context, key, strlen(key)),
            LLVMValueAsMetadata(LLVMConstInt(LLVMInt32TypeInContext(context), 1, false))};
        LLVMMetadataRef node = LLVMMDNodeInContext2(context, fields, COUNT_OF(fields));
        LLVMAddNamedMetadataOperand(module, "nvvm.annotations", LLVMMetadataAsValue(context, node));
    }
}

static LLVMValueRef add_private_function(redirector *r, const char *name, LLVMTypeRef type)
{
    LLVMValueRef function = LLVMAddFunction(r->module, name, type);
    LLVMSetLinkage(function, LLVMInternalLinkage);
    LLVMPositionBuilderAtEnd(r->b, LLVMAppendBasicBlockInContext(r->context, function, ""));
    return function;
}

/* clang declares some of these with the parameters that they have in HIP, and never calls them. */
static LLVMValueRef runtime_function(redirector *r, const char *name, LLVMTypeRef type)
{
    LLVMValueRef declared = LLVMGetNamedFunction(r->module, name);
    if (declared && LLVMGetFirstUse(declared))
        return declared;
    if (declared)
        LLVMDeleteFunction(declared);
    return LLVMAddFunction(r->module, name, type);
}

/* The function to which the runtime gives the module's handle. With -rdc and nothing to register,
 * it is an empty one. */
static LLVMValueRef registering_function(const redirector *r)
{
    IR_EACH_FUNCTION (function, r->module)
        if (text_starts_with(ir_name(function), "__cudaRegisterLinkedBinary") &&
            LLVMGetFirstUse(function))
            return LLVMGetOperand(LLVMGetUser(LLVMGetFirstUse(function)), 0);
    return LLVMGetNamedFunction(r->module, "__cuda_register_globals");
}

static LLVMValueRef keep_module_handle(redirector *r)
{
    LLVMValueRef handle = LLVMAddGlobal(r->module, r->pointer, "warpsan.module");
    LLVMSetLinkage(handle, LLVMInternalLinkage);
    LLVMSetInitializer(handle, LLVMConstNull(r->pointer));
    LLVMValueRef registers = registering_function(r);
    if (registers) {
        LLVMPositionBuilderBefore(r->b, LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(registers)));
        LLVMBuildStore(r->b, LLVMGetParam(registers, 0), handle);
    }
    return handle;
}

/* if (!*slot && handle) __cudaInitModule(handle); return *slot; */
static LLVMValueRef build_address_of(redirector *r, LLVMValueRef handle)
{
    LLVMValueRef function = add_private_function(
        r, "warpsan.address_of", LLVMFunctionType(r->pointer, &r->pointer, 1, false));
    LLVMBasicBlockRef load = LLVMAppendBasicBlockInContext(r->context, function, "");
    LLVMBasicBlockRef done = LLVMAppendBasicBlockInContext(r->context, function, "");
    LLVMValueRef slot = LLVMGetParam(function, 0);
    LLVMValueRef module = LLVMBuildLoad2(r->b, r->pointer, handle, "");
    LLVMValueRef is_unset = LLVMBuildIsNull(r->b, LLVMBuildLoad2(r->b, r->pointer, slot, ""), "");
    LLVMValueRef is_registered = LLVMBuildIsNotNull(r->b, module, "");
    LLVMBuildCondBr(r->b, LLVMBuildAnd(r->b, is_unset, is_registered, ""), load, done);

    LLVMPositionBuilderAtEnd(r->b, load);
    LLVMTypeRef type = LLVMFunctionType(LLVMInt8TypeInContext(r->context), &r->pointer, 1, false);
    LLVMBuildCall2(r->b, type, runtime_function(r, "__cudaInitModule", type), &module, 1, "");
    LLVMBuildBr(r->b, done);

    LLVMPositionBuilderAtEnd(r->b, done);
    LLVMBuildRet(r->b, LLVMBuildLoad2(r->b, r->pointer, slot, ""));
    return function;
}

static LLVMValueRef add_slot(redirector *r, LLVMValueRef variable)
{
    const char *name = arena_printf(r->mem, "%s", ir_name(variable));
    LLVMSetValueName2(variable, "", 0);
    LLVMValueRef slot = LLVMAddGlobal(r->module, r->pointer, name);
    if (!LLVMIsDeclaration(variable))
        LLVMSetInitializer(slot, LLVMConstNull(r->pointer));
    LLVMSetLinkage(slot, LLVMGetLinkage(variable));
    LLVMSetVisibility(slot, LLVMGetVisibility(variable));
    if (LLVMGetComdat(variable))
        LLVMSetComdat(slot, LLVMGetComdat(variable));
    return slot;
}

/* Finds the instructions and the variables that use `constant`, also through other constants. */
static void find_users(redirector *r, LLVMValueRef constant, value_list *users)
{
    if (intmap_get(&r->dependents, (uintptr_t)constant))
        return;
    intmap_put(&r->dependents, (uintptr_t)constant, constant);
    IR_EACH_USE (use, constant) {
        LLVMValueRef user = LLVMGetUser(use);
        if (LLVMIsAInstruction(user) || LLVMIsAGlobalValue(user))
            VEC_PUSH(r->mem, *users, user);
        else
            find_users(r, user, users);
    }
}

static bool depends(const redirector *r, LLVMValueRef value)
{
    return intmap_get(&r->dependents, (uintptr_t)value);
}

/* Builds the instructions that compute a constant from the variables' real addresses. */
static LLVMValueRef compute(redirector *r, LLVMValueRef constant)
{
    if (!depends(r, constant))
        return constant;
    LLVMValueRef slot = intmap_get(&r->slots, (uintptr_t)constant);
    if (slot)
        return LLVMBuildCall2(r->b, LLVMGlobalGetValueType(r->address_of), r->address_of, &slot, 1,
                              "");
    unsigned count = (unsigned)LLVMGetNumOperands(constant);
    LLVMValueRef *parts = ARENA_ARRAY(r->mem, LLVMValueRef, count);
    for (unsigned i = 0; i < count; i++)
        parts[i] = compute(r, LLVMGetOperand(constant, i));
    if (!LLVMIsAConstantExpr(constant)) {
        LLVMValueRef aggregate = LLVMGetPoison(LLVMTypeOf(constant));
        for (unsigned i = 0; i < count; i++)
            aggregate = LLVMBuildInsertValue(r->b, aggregate, parts[i], i, "");
        return aggregate;
    }
    LLVMOpcode op = LLVMGetConstOpcode(constant);
    if (op == LLVMGetElementPtr)
        return LLVMBuildGEP2(r->b, LLVMGetGEPSourceElementType(constant), parts[0], parts + 1,
                             count - 1, "");
    if (count == 1)
        return LLVMBuildCast(r->b, op, parts[0], LLVMTypeOf(constant), "");
    return LLVMBuildBinOp(r->b, op, parts[0], parts[1], "");
}

static void redirect_phi(redirector *r, LLVMValueRef phi, unsigned index)
{
    LLVMBasicBlockRef from = LLVMGetIncomingBlock(phi, index);
    LLVMPositionBuilderBefore(r->b, LLVMGetBasicBlockTerminator(from));
    LLVMValueRef value = compute(r, LLVMGetOperand(phi, index));
    for (unsigned i = index; i < LLVMCountIncoming(phi); i++)
        if (LLVMGetIncomingBlock(phi, i) == from)
            LLVMSetOperand(phi, i, value);
}

/* The runtime's two functions take the same arguments. */
static void redirect_registration(redirector *r, LLVMValueRef call)
{
    LLVMValueRef variable = LLVMGetOperand(call, REGISTERED_VARIABLE);
    LLVMSetOperand(call, REGISTERED_VARIABLE, intmap_get(&r->slots, (uintptr_t)variable));
    LLVMSetOperand(
        call, LLVMGetNumArgOperands(call),
        runtime_function(r, "__cudaRegisterManagedVar", LLVMGetCalledFunctionType(call)));
}

static void redirect_instruction(redirector *r, LLVMValueRef instruction)
{
    for (unsigned i = 0; i < (unsigned)LLVMGetNumOperands(instruction); i++) {
        if (!depends(r, LLVMGetOperand(instruction, i)))
            continue;
        if (ir_calls(instruction, "__cudaRegisterVar")) {
            redirect_registration(r, instruction);
        } else if (LLVMIsAPHINode(instruction)) {
            redirect_phi(r, instruction, i);
        } else {
            LLVMPositionBuilderBefore(r->b, instruction);
            LLVMSetOperand(instruction, i, compute(r, LLVMGetOperand(instruction, i)));
        }
    }
}

/* Stores, at `place`, the parts of an initialiser that hold a managed variable's address. */
static void store_addresses(redirector *r, LLVMValueRef place, LLVMValueRef initialiser)
{
    if (!depends(r, initialiser))
        return;
    if (!LLVMIsAConstantArray(initialiser) && !LLVMIsAConstantStruct(initialiser)) {
        LLVMSetAlignment(LLVMBuildStore(r->b, compute(r, initialiser), place), 1);
        return;
    }
    LLVMTypeRef i32 = LLVMInt32TypeInContext(r->context);
    for (unsigned i = 0; i < (unsigned)LLVMGetNumOperands(initialiser); i++) {
        LLVMValueRef indices[] = {LLVMConstNull(i32), LLVMConstInt(i32, i, false)};
        store_addresses(r, LLVMConstGEP2(LLVMTypeOf(initialiser), place, indices, 2),
                        LLVMGetOperand(initialiser, i));
    }
}

static bool is_programs_variable(LLVMValueRef value)
{
    return LLVMIsAGlobalVariable(value) && !text_starts_with(ir_name(value), "llvm.") &&
           !text_starts_with(ir_name(value), "__clang_");
}

static LLVMValueRef build_initialisers(redirector *r, value_list users)
{
    LLVMValueRef function = NULL;
    LLVMSetCurrentDebugLocation2(r->b, NULL);
    VEC_EACH (user, users) {
        if (!is_programs_variable(*user))
            continue;
        if (!function)
            function = add_private_function(
                r, "warpsan.store_addresses",
                LLVMFunctionType(LLVMVoidTypeInContext(r->context), NULL, 0, false));
        LLVMSetGlobalConstant(*user, false);
        store_addresses(r, *user, LLVMGetInitializer(*user));
    }
    if (function)
        LLVMBuildRetVoid(r->b);
    return function;
}

LLVMValueRef managed_redirect_on_host(arena *mem, LLVMModuleRef module)
{
    value_list variables = managed_variables(mem, module), users = {0};
    if (!variables.count)
        return NULL;
    LLVMContextRef context = LLVMGetModuleContext(module);
    redirector r = {.mem = mem,
                    .module = module,
                    .context = context,
                    .b = LLVMCreateBuilderInContext(context),
                    .pointer = LLVMPointerTypeInContext(context, 0)};
    r.address_of = build_address_of(&r, keep_module_handle(&r));
    VEC_EACH (v, variables) {
        intmap_put(&r.slots, (uintptr_t)*v, add_slot(&r, *v));
        find_users(&r, *v, &users);
    }
    VEC_EACH (user, users)
        if (LLVMIsAInstruction(*user))
            redirect_instruction(&r, *user);
    LLVMValueRef initialisers = build_initialisers(&r, users);
    VEC_EACH (v, variables) {
        LLVMReplaceAllUsesWith(*v, intmap_get(&r.slots, (uintptr_t)*v));
        LLVMDeleteGlobal(*v);
    }
    intmap_free(&r.slots);
    intmap_free(&r.dependents);
    LLVMDisposeBuilder(r.b);
    return initialisers;
}
