/* Starts the machine at each entry function, and accounts for kernels that it never reached. */
#include "check/run/models/models.h"
#include "check/terms/float_order.h"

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
    if (float_bits(type))
        return float_convert(float_input(float_input_rank(name)), 64, float_bits(type));
    if (!type_bits(type))
        return unknown_value(m, type, "a parameter of an unusual type", NULL);
    term *input = term_var(SYM_INPUT, range_of_type(type_bits(type), true), "parameter");
    input->name = name;
    return input;
}

static bool has_pointer_argument(LLVMValueRef call_instruction)
{
    for (unsigned i = 0; i < LLVMGetNumArgOperands(call_instruction); i++) {
        LLVMValueRef argument = LLVMGetOperand(call_instruction, i);
        if (LLVMGetTypeKind(LLVMTypeOf(argument)) == LLVMPointerTypeKind &&
            !LLVMIsAAllocaInst(argument) && !ir_calls(call_instruction, NAMING_FUNCTION))
            return true;
    }
    return false;
}

static bool is_user_access(LLVMValueRef instruction)
{
    if (ir_is_call(instruction))
        return has_pointer_argument(instruction);
    bool is_store = LLVMIsAStoreInst(instruction);
    if (!is_store && !LLVMIsALoadInst(instruction) && !LLVMIsAAtomicRMWInst(instruction))
        return false;
    return !LLVMIsAAllocaInst(LLVMGetOperand(instruction, is_store));
}

static void require_unreached(machine *m, LLVMValueRef function, const char *why)
{
    IR_EACH_BLOCK (b, function) {
        IR_EACH_INSTRUCTION (instruction, b) {
            if (!is_user_access(instruction))
                continue;
            site *where = ARENA_NEW(m->mem, site);
            *where = (site){instruction, NULL, true};
            VEC_PUSH(NULL, m->trace->obligations,
                     (obligation){where, .target.guard = term_bool(true), .unknown = why});
        }
    }
}

static void run_entry(machine *m, LLVMValueRef function)
{
    size_t count = LLVMCountParams(function);
    term **arguments = ARENA_ARRAY(m->mem, term *, count + 2);
    for (unsigned i = 0; i < count; i++)
        arguments[i] = entry_argument(m, LLVMGetParam(function, i));
    if (text_is(ir_name(function), "main"))
        command_line_pass(m, &arguments[0], &arguments[1]);
    m->alive = true;
    if (!run_function(m, routine_of(m, function), arguments, count))
        require_unreached(m, function, "a jump into a loop");
    else if (m->alive && text_is(ir_name(function), "main"))
        run_exit_handlers(m, routine_of(m, function));
}

static bool may_run_unseen(machine *m, LLVMValueRef function, intmap *seen);

/* Whether a use of a function could lead to a call that the machine did not follow: from an
 * exception handler, or from a library that was handed its address. */
static bool is_unseen_use(machine *m, LLVMValueRef function, LLVMValueRef user, intmap *seen)
{
    bool is_stub = program_device_twin(m->program, function);
    if (!LLVMIsAInstruction(user))
        return !is_stub;
    LLVMBasicBlockRef where = LLVMGetInstructionParent(user);
    LLVMValueRef caller = program_resolve(m->program, LLVMGetBasicBlockParent(where));
    bool is_call = ir_is_call(user) && LLVMGetCalledValue(user) == function;
    if (caller != LLVMGetBasicBlockParent(where) ||
        text_is(ir_name(caller), "__cuda_register_globals"))
        return false;
    const cfg *graph = routine_of(m, caller)->graph;
    if (!graph)
        return may_run_unseen(m, caller, seen);
    return !cfg_block(graph, where) || (!is_call && !is_stub);
}

static bool may_run_unseen(machine *m, LLVMValueRef function, intmap *seen)
{
    if (intmap_get(seen, (uintptr_t)function))
        return false;
    intmap_put(seen, (uintptr_t)function, function);
    VEC_EACH (module, m->program->modules[SIDE_HOST]) {
        LLVMValueRef local = LLVMGetNamedFunction(*module, ir_name(function));
        if (!local || program_resolve(m->program, local) != function)
            continue;
        IR_EACH_USE (use, local)
            if (is_unseen_use(m, local, LLVMGetUser(use), seen))
                return true;
    }
    return false;
}

static void require_unreached_kernels(machine *m, LLVMModuleRef host)
{
    IR_EACH_FUNCTION (stub, host) {
        LLVMValueRef kernel = program_device_twin(m->program, stub);
        if (!kernel || intmap_get(&m->launched, (uintptr_t)kernel) ||
            !routine_of(m, kernel)->is_user_code)
            continue;
        intmap_put(&m->launched, (uintptr_t)kernel, kernel);
        intmap seen = {0};
        if (may_run_unseen(m, program_resolve(m->program, stub), &seen))
            require_unreached(m, kernel, "a launch in a callback or an exception handler");
        intmap_free(&seen);
    }
}

/* At the start, so that its objects and symbols are older than any loop. */
static void create_library_state(machine *m)
{
    term **cells[] = {&m->current_device, &m->default_stream,   &m->capture, &m->error_number,
                      &m->exit_work,      &m->thread_exit_work, &m->is_lost, &m->random_numbers};
    for (size_t i = 0; i < COUNT_OF(cells); i++)
        *cells[i] = handle_create(m);
    memory_forget(m, m->error_number->object, "errno");
    m->device_description = content_opaque("a property of the device");
    content_uninitialised();
    command_line_create(m);
    /* Reference counts come out the same either way. */
    term *is_single_threaded = library_variable(m, "__libc_single_threaded");
    if (is_single_threaded)
        memory_store(m, is_single_threaded, 1, term_const(1));
}

trace *explore(const program *p, const LLVMValueRef *entries, size_t entry_count)
{
    machine *m = ARENA_NEW(p->mem, machine);
    *m = (machine){.program = p,
                   .mem = p->mem,
                   .trace = ARENA_NEW(p->mem, trace),
                   .alive = true,
                   .unrolled = 1,
                   .graph_nodes = 1,
                   .next_dynamic_id = OBJECT_ID_FIRST_DYNAMIC};
    create_library_state(m);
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
