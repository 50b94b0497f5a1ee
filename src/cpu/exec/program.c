/* Loads a module: gives its functions and variables addresses, and fills in the variables. */
#include "cpu/exec/program.h"

#include "cpu/exec/access.h"
#include "ptx/parse.h"

/* Like a GPU's, a function's address is a small number that is valid only in its own module. */
enum { FUNCTION_SPACING = 16 };

static bool needs_storage(const ptx_symbol *variable)
{
    return variable->kind == SYM_VARIABLE && variable->linkage != LINK_EXTERN &&
           (variable->space == SPACE_GLOBAL || variable->space == SPACE_CONST);
}

static status place_variable(exec_program *program, const ptx_symbol *variable,
                             exec_place_variable *place, void *context, diag *d)
{
    uint64_t size_bytes = MAX(ptx_symbol_size(variable), variable->initial_bytes);
    void *memory = place(variable, size_bytes, ptx_symbol_alignment(variable), context);
    if (!memory)
        return DIAG(d, ST_SYSTEM, "no memory for the %llu bytes of variable %s",
                    (unsigned long long)size_bytes, variable->name);
    if (variable->initial_bytes)
        memcpy(memory, variable->initial, variable->initial_bytes);
    intmap_put(&program->addresses, (uintptr_t)variable, memory);
    if (variable->space == SPACE_CONST) {
        VEC_PUSH(NULL, program->constants, (address_range){(uintptr_t)memory, size_bytes});
        program->const_bytes += (uint32_t)size_bytes;
    }
    return ST_OK;
}

static status relocate(const exec_program *program, const ptx_symbol *variable, diag *d)
{
    uint8_t *memory = host_pointer(program_address(program, variable));
    VEC_EACH (entry, variable->relocations) {
        uint64_t target = program_address(program, entry->target);
        if (!target)
            return DIAG(d, ST_BAD_INPUT, "variable %s holds the address of %s, which is undefined",
                        variable->name, entry->target->name);
        target = (target + (uint64_t)entry->addend) >> entry->shift_bits;
        memcpy(memory + entry->offset_bytes, &target, MIN(entry->size_bytes, sizeof target));
    }
    return ST_OK;
}

static bool text_holds(str text, const char *word)
{
    return text.length && memmem(text.at, text.length, word, strlen(word));
}

/* Whether a body that is not parsed yet might declare a variable that needs storage. */
static bool may_declare_storage(const ptx_function *f)
{
    static const char *const declarations[] = {" .global ", "\t.global ", "\n.global ",
                                               " .const ",  "\t.const ",  "\n.const "};
    for (size_t i = 0; i < COUNT_OF(declarations); i++)
        if (text_holds(f->unparsed_body, declarations[i]))
            return true;
    return false;
}

static void list_variables(const ptx_symbols *scope, ptx_symbols *found)
{
    VEC_EACH (variable, *scope)
        if (needs_storage(*variable))
            VEC_PUSH(NULL, *found, *variable);
}

static status load_variables(exec_program *program, exec_place_variable *place, void *context,
                             diag *d)
{
    ptx_symbols variables = {0};
    status st = ST_OK;
    list_variables(&program->module->variables, &variables);
    VEC_EACH (f, program->module->functions) {
        if (st == ST_OK && may_declare_storage(*f))
            st = ptx_parse_body(*f, d);
        list_variables(&(*f)->variables, &variables);
    }
    for (size_t i = 0; st == ST_OK && i < variables.count; i++)
        st = place_variable(program, variables.at[i], place, context, d);
    for (size_t i = 0; st == ST_OK && i < variables.count; i++)
        st = relocate(program, variables.at[i], d);
    VEC_FREE(variables);
    return st;
}

status exec_program_load(ptx_module *module, exec_place_variable *place, void *context,
                         exec_program **out, diag *d)
{
    const exec_observer *observer;
    if (observer_from_environment(&observer, d) != ST_OK)
        return ST_SYSTEM;
    exec_program *program = heap_alloc(sizeof *program);
    program->module = module;
    program->observer = observer;
    pthread_mutex_init(&program->lock, NULL);
    for (size_t i = 0; i < module->functions.count; i++)
        intmap_put(&program->addresses, (uintptr_t)module->functions.at[i]->symbol,
                   host_pointer((i + 1) * FUNCTION_SPACING));
    status st = load_variables(program, place, context, d);
    if (st == ST_OK)
        *out = program;
    else
        exec_program_destroy(program);
    return st;
}

void exec_program_destroy(exec_program *program)
{
    if (!program)
        return;
    for (size_t i = 0; i < program->kernels.capacity; i++)
        if (program->kernels.slots[i].value)
            kernel_destroy(program->kernels.slots[i].value);
    intmap_free(&program->kernels);
    intmap_free(&program->addresses);
    VEC_FREE(program->constants);
    VEC_FREE(program->targets);
    pthread_mutex_destroy(&program->lock);
    free(program);
}

static const ptx_symbol *find_symbol(exec_program *program, const char *name)
{
    pthread_mutex_lock(&program->lock);
    const ptx_symbol *symbol = ptx_module_find(program->module, name);
    pthread_mutex_unlock(&program->lock);
    return symbol;
}

void *exec_program_variable(exec_program *program, const char *name, const ptx_symbol **symbol)
{
    const ptx_symbol *found = find_symbol(program, name);
    if (!found || !needs_storage(found))
        return NULL;
    if (symbol)
        *symbol = found;
    return host_pointer(program_address(program, found));
}

exec_kernel *exec_program_kernel(exec_program *program, const char *name)
{
    const ptx_symbol *symbol = find_symbol(program, name);
    ptx_function *f = symbol && symbol->kind == SYM_FUNCTION ? symbol->function : NULL;
    if (!f || !f->is_kernel || !f->is_defined)
        return NULL;
    pthread_mutex_lock(&program->lock);
    exec_kernel *kernel = intmap_get(&program->kernels, (uintptr_t)f);
    if (!kernel) {
        kernel = heap_alloc(sizeof *kernel);
        *kernel = (exec_kernel){.program = program, .function = f};
        intmap_put(&program->kernels, (uintptr_t)f, kernel);
    }
    pthread_mutex_unlock(&program->lock);
    return kernel;
}

bool program_holds_constant(const exec_program *program, uint64_t address)
{
    VEC_EACH (range, program->constants)
        if (address - range->address < range->size_bytes)
            return true;
    return false;
}
