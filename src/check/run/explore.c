/* Starts the machine at each entry function, and accounts for kernels that it never reached. */
#include "check/run/models/models.h"
#include "check/state/progress.h"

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
    term **arguments = parameters_pass(m, function);
    if (text_is(ir_name(function), "main"))
        command_line_pass(m, &arguments[0], &arguments[1]);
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

/* Where a run starts, and where its trace goes. */
typedef struct {
    machine *m;
    void (*consume)(void *context, const trace *t);
    void *context;
    state start;
    uint32_t first_object;
    const char *why_lost;
} explorer;

static void mark_start(explorer *e)
{
    e->start = e->m->now;
    e->first_object = e->m->next_dynamic_id;
    e->why_lost = e->m->why_lost;
}

/* The objects of earlier runs are out of reach, so their numbers are used again. */
static void begin_run(const explorer *e, LLVMValueRef entry)
{
    machine *m = e->m;
    size_t kept = 0;
    VEC_EACH (o, m->device_objects)
        if ((*o)->id < e->first_object)
            m->device_objects.at[kept++] = *o;
    m->device_objects.count = kept;
    m->next_dynamic_id = e->first_object;
    m->now = e->start;
    m->why_lost = e->why_lost;
    m->alive = true;
    m->run_started = m->time;
    m->run_first_id = term_next_id();
    m->invariant_searches = m->section_depth = 0;
    m->trace->entry = entry;
}

static const trace *end_run(machine *m)
{
    trace *done = m->trace;
    m->trace = ARENA_NEW(m->mem, trace);
    *m->trace = (trace){.frees = done->frees, .arguments = done->arguments};
    return done;
}

static void hand_over(const explorer *e)
{
    e->consume(e->context, end_run(e->m));
}

static void explore_google_test(explorer e, LLVMValueRef body)
{
    begin_run(&e, body);
    terms parameters = google_test_prepare(e.m, body);
    mark_start(&e);
    VEC_EACH (parameter, parameters) {
        begin_run(&e, body);
        e.m->test_parameter = *parameter;
        if (!google_test_run(e.m, body))
            require_unreached(e.m, body, "a jump into a loop");
        hand_over(&e);
    }
}

static void explore_operator(const explorer *e, LLVMValueRef function)
{
    machine *m = e->m;
    begin_run(e, function);
    m->is_survey = true;
    m->ranks = NULL;
    run_entry(m, function);
    m->is_survey = false;
    rank_choices choices = ranks_choose(m->mem, end_run(m));
    VEC_EACH (choice, choices.each) {
        begin_run(e, function);
        m->ranks = choice->ranks;
        m->trace->expected_ranks = choice->expected;
        run_entry(m, function);
        if (choices.has_more && choice == choices.each.at)
            require_unreached(m, function, "more combinations of ranks than are tried");
        hand_over(e);
    }
}

/* A library has many kernels that its entries are not meant to reach; a program has not. */
static void explore_function(const explorer *e, LLVMValueRef function, bool is_whole_program)
{
    begin_run(e, function);
    run_entry(e->m, function);
    if (is_whole_program)
        VEC_EACH (module, e->m->program->modules[SIDE_HOST])
            require_unreached_kernels(e->m, *module);
    hand_over(e);
}

void explore(const program *p, entry_points entries, void (*consume)(void *context, const trace *t),
             void *context)
{
    machine *m = ARENA_NEW(p->mem, machine);
    *m = (machine){.program = p,
                   .mem = p->mem,
                   .trace = ARENA_NEW(p->mem, trace),
                   .alive = true,
                   .unrolled = 1,
                   .graph_nodes = 1,
                   .next_dynamic_id = OBJECT_ID_FIRST_DYNAMIC};
    explorer e = {m, consume, context};
    create_library_state(m);
    VEC_EACH (module, p->modules[SIDE_HOST])
        run_constructors(m, *module);
    mark_start(&e);
    hand_over(&e);
    for (size_t i = 0; i < entries.count; i++) {
        LLVMValueRef entry = entries.at[i];
        progress_report("entry point", i + 1, entries.count);
        if (is_google_test(entry))
            explore_google_test(e, entry);
        else if (takes_tensors(m->mem, entry))
            explore_operator(&e, entry);
        else
            explore_function(&e, entry, entries.count == 1 && text_is(ir_name(entry), "main"));
    }
}
