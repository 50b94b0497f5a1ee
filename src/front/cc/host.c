/* Makes the host's code start up, and reach managed variables, as it does under nvcc. */
#include "front/cc/passes.h"
#include "front/clang.h"

#include <llvm-c/BitWriter.h>

/* The fields of an entry in llvm.global_ctors. */
enum { PRIORITY, CONSTRUCTOR, ASSOCIATED, FIELDS };
/* The first two that the C library leaves to programs. */
enum { REGISTERING_PRIORITY = 101, REGISTERED_PRIORITY };

static LLVMValueRef entry_for(LLVMValueRef constructor, unsigned priority)
{
    LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(constructor));
    LLVMValueRef fields[FIELDS] = {
        [PRIORITY] = LLVMConstInt(LLVMInt32TypeInContext(context), priority, false),
        [CONSTRUCTOR] = constructor,
        [ASSOCIATED] = LLVMConstNull(LLVMTypeOf(constructor)),
    };
    return LLVMConstStructInContext(context, fields, FIELDS, false);
}

/* clang registers device code after the constructors of static objects, which may launch it. */
static void register_first(arena *mem, LLVMModuleRef module, LLVMValueRef next_or_null)
{
    static const char name[] = "llvm.global_ctors";
    LLVMValueRef registers = LLVMGetNamedFunction(module, "__cuda_module_ctor");
    LLVMValueRef list = LLVMGetNamedGlobal(module, name);
    if (!registers || !list)
        return;
    VEC(LLVMValueRef) entries = {0};
    VEC_PUSH(mem, entries, entry_for(registers, REGISTERING_PRIORITY));
    if (next_or_null)
        VEC_PUSH(mem, entries, entry_for(next_or_null, REGISTERED_PRIORITY));
    LLVMValueRef before = LLVMGetInitializer(list);
    for (unsigned i = 0; i < (unsigned)LLVMGetNumOperands(before); i++)
        if (LLVMGetOperand(LLVMGetOperand(before, i), CONSTRUCTOR) != registers)
            VEC_PUSH(mem, entries, LLVMGetOperand(before, i));
    LLVMDeleteGlobal(list);
    LLVMValueRef after = LLVMConstArray2(LLVMTypeOf(entries.at[0]), entries.at, entries.count);
    list = LLVMAddGlobal(module, LLVMTypeOf(after), name);
    LLVMSetLinkage(list, LLVMAppendingLinkage);
    LLVMSetInitializer(list, after);
}

status host_adjust(arena *mem, const char *bitcode, diag *d)
{
    LLVMContextRef context = LLVMContextCreate();
    LLVMModuleRef module = NULL;
    status st = module_load(context, bitcode, &module, d);
    if (st == ST_OK && LLVMGetNamedFunction(module, "__kmpc_fork_call"))
        st = DIAG(d, ST_UNSUPPORTED, "its OpenMP regions need the host compiler's library");
    if (st == ST_OK) {
        register_first(mem, module, managed_redirect_on_host(mem, module));
        if (LLVMWriteBitcodeToFile(module, bitcode))
            st = DIAG(d, ST_SYSTEM, "cannot write %s", bitcode);
    }
    LLVMContextDispose(context);
    return st;
}
