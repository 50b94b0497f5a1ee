/* Starts the machine at each entry function, and accounts for kernels that it never reached. */
#include "check/machine.h"

static void run_constructors(machine *m, LLVMModuleRef module)
{
    LLVMValueRef list = LLVMGetNamedGlobal(module, "llvm.global_ctors");
    LLVMValueRef entries = list ? LLVMGetInitializer(list) : NULL;
    for (int i = 0; entries && i < LLVMGetNumOperands(entries); i++) {
        LLVMValueRef function = LLVMIsAFunction(LLVMGetOperand(LLVMGetOperand(entries, i), 1));
        routine *r = function && !LLVMIsDeclaration(function) ? routine_of(m, function) : NULL;
        if (r && !r->model)
            run_function(m, r, NULL, 0);
    }
}

static term *entry_argument(machine *m, LLVMValueRef parameter)
{
    LLVMTypeRef type = LLVMTypeOf(parameter);
    const char *name = ir_name(parameter);
    if (LLVMGetTypeKind(type) == LLVMPointerTypeKind) {
        object *o = object_create(m, OBJECT_DEVICE, NULL, content_opaque("memory of the caller's"));
        o->name = name;
        return o->address;
    }
    if (!type_bits(type))
        return unknown_value(m, type, "a floating-point parameter", NULL);
    term *input = term_var(SYM_INPUT, range_of_type(type_bits(type), true), "parameter");
    input->name = name;
    return input;
}

static void run_entry(machine *m, LLVMValueRef function)
{
    size_t count = LLVMCountParams(function);
    term **arguments = ARENA_ARRAY(m->mem, term *, count + 2);
    for (unsigned i = 0; i < count; i++)
        arguments[i] = entry_argument(m, LLVMGetParam(function, i));
    if (text_is(ir_name(function), "main"))
        command_line_create(m, &arguments[0], &arguments[1]);
    run_function(m, routine_of(m, function), arguments, count);
}

static bool is_user_access(LLVMValueRef instruction)
{
    bool is_store = LLVMIsAStoreInst(instruction);
    if (!is_store && !LLVMIsALoadInst(instruction) && !LLVMIsAAtomicRMWInst(instruction))
        return false;
    return !LLVMIsAAllocaInst(LLVMGetOperand(instruction, is_store));
}

static void require_unreached(machine *m, LLVMValueRef kernel)
{
    IR_EACH_BLOCK(b, kernel)
    {
        IR_EACH_INSTRUCTION(instruction, b)
        {
            if (!is_user_access(instruction))
                continue;
            site *where = ARENA_NEW(m->mem, site);
            *where = (site){instruction, NULL, true};
            VEC_PUSH(NULL, m->trace->obligations,
                     (obligation){where, .target.guard = term_bool(true),
                                  .unknown = "a kernel of which no launch was reached"});
        }
    }
}

/* Whether host code does more with a kernel's stub than register it. */
static bool is_mentioned(LLVMValueRef stub)
{
    IR_EACH_USE(use, stub)
    {
        LLVMValueRef user = LLVMIsAInstruction(LLVMGetUser(use));
        LLVMValueRef in = user ? LLVMGetBasicBlockParent(LLVMGetInstructionParent(user)) : NULL;
        if (!in || (in != stub && !text_is(ir_name(in), "__cuda_register_globals")))
            return true;
    }
    return false;
}

static void require_unreached_kernels(machine *m, LLVMModuleRef host)
{
    IR_EACH_FUNCTION(stub, host)
    {
        LLVMValueRef kernel = program_device_twin(m->program, stub);
        if (!kernel || intmap_get(&m->launched, (uintptr_t)kernel) || !is_mentioned(stub) ||
            !routine_of(m, kernel)->is_user_code)
            continue;
        intmap_put(&m->launched, (uintptr_t)kernel, kernel);
        require_unreached(m, kernel);
    }
}

trace *explore(const program *p, const LLVMValueRef *entries, size_t entry_count)
{
    machine *m = ARENA_NEW(p->mem, machine);
    *m = (machine){.program = p,
                   .mem = p->mem,
                   .trace = ARENA_NEW(p->mem, trace),
                   .unrolled = 1,
                   .next_dynamic_id = OBJECT_ID_FIRST_DYNAMIC};
    content_uninitialised(); /* so that its symbols are older than any loop */
    VEC_EACH (module, p->modules[SIDE_HOST])
        run_constructors(m, *module);
    state start = m->now;
    for (size_t i = 0; i < entry_count; i++) {
        m->now = start;
        run_entry(m, entries[i]);
    }
    /* A library has many kernels that the chosen entries are not meant to reach. */
    if (text_is(ir_name(entries[0]), "main"))
        VEC_EACH (module, p->modules[SIDE_HOST])
            require_unreached_kernels(m, *module);
    return m->trace;
}
