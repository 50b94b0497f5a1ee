/* Links a kernel: finds the functions that it can reach, lays out their shared variables, decodes
 * them, and works out how much stack they need. */
#include "cpu/exec/access.h"
#include "cpu/exec/builtin.h"
#include "cpu/exec/decode.h"
#include "ir/directives.h"
#include "ptx/parse.h"

enum { DYNAMIC_SHARED_ALIGN = 16 };

typedef enum { UNMEASURED, MEASURING, MEASURED } measure_state;

/* A function that the kernel can reach. */
typedef struct node {
    routine *routine;
    VEC(struct node *) callees; /* the direct ones */
    measure_state state;
    uint32_t stack_bytes, variable_bytes; /* with those of its deepest callee */
} node;

typedef struct {
    exec_kernel *kernel;
    arena *mem;
    VEC(node *) nodes;
    intmap node_of; /* by function */
    ptx_symbols shared;
    bool calls_indirectly;
} linker;

/* ---- Functions whose addresses are taken ---- */

static void note_target(exec_program *program, const ptx_symbol *symbol)
{
    if (symbol->kind == SYM_FUNCTION && !symbol->function->is_kernel)
        VEC_PUSH(NULL, program->targets, symbol->function);
}

static void note_operand_target(ptx_operand *leaf, ptx_role role, void *program)
{
    (void)role;
    note_target(program, leaf->symbol);
}

static void note_stored_targets(exec_program *program, const ptx_symbols *variables)
{
    VEC_EACH (variable, *variables)
        VEC_EACH (entry, (*variable)->relocations)
            note_target(program, entry->target);
}

static status find_targets(exec_program *program, diag *d)
{
    if (program->knows_targets)
        return ST_OK;
    note_stored_targets(program, &program->module->variables);
    VEC_EACH (f, program->module->functions) {
        status st = ptx_parse_body(*f, d);
        if (st != ST_OK)
            return st;
        note_stored_targets(program, &(*f)->variables);
        PTX_EACH_INSTR (instr, *f)
            if (ptx_opcode(instr) != OP_CALL)
                ptx_visit_operands(instr, note_operand_target, program);
    }
    program->knows_targets = true;
    return ST_OK;
}

/* ---- What the kernel can reach ---- */

static node *reach(linker *l, ptx_function *f)
{
    node *n = intmap_get(&l->node_of, (uintptr_t)f);
    if (n)
        return n;
    n = ARENA_NEW(l->mem, node);
    n->routine = ARENA_NEW(l->kernel->mem, routine);
    n->routine->function = f;
    intmap_put(&l->node_of, (uintptr_t)f, n);
    VEC_PUSH(l->mem, l->nodes, n);
    return n;
}

static void note_shared(ptx_operand *leaf, ptx_role role, void *context)
{
    (void)role;
    linker *l = context;
    if (leaf->symbol->kind == SYM_VARIABLE && leaf->symbol->space == SPACE_SHARED)
        intmap_put(&l->kernel->shared_addresses, (uintptr_t)leaf->symbol, leaf->symbol);
}

static void scan_body(linker *l, node *n)
{
    PTX_EACH_INSTR (instr, n->routine->function) {
        ptx_visit_operands(instr, note_shared, l);
        l->kernel->stack_unbounded |= ptx_opcode(instr) == OP_ALLOCA;
        if (ptx_opcode(instr) != OP_CALL)
            continue;
        const ptx_symbol *callee = instr->operands[CALL_CALLEE].symbol;
        if (callee && callee->kind == SYM_FUNCTION)
            VEC_PUSH(l->mem, n->callees, reach(l, callee->function));
        else
            l->calls_indirectly = true;
    }
}

static status reach_all(linker *l, diag *d)
{
    exec_program *program = l->kernel->program;
    bool has_targets = false;
    reach(l, l->kernel->function);
    for (size_t i = 0; i < l->nodes.count; i++) {
        ptx_function *f = l->nodes.at[i]->routine->function;
        status st = ptx_parse_body(f, d);
        if (st != ST_OK)
            return st;
        scan_body(l, l->nodes.at[i]);
        l->kernel->attributes.uses_heap |= builtin_uses_heap(f);
        if (!l->calls_indirectly || has_targets)
            continue;
        st = find_targets(program, d);
        if (st != ST_OK)
            return st;
        VEC_EACH (target, program->targets)
            reach(l, *target);
        has_targets = l->kernel->stack_unbounded = true;
    }
    return ST_OK;
}

/* ---- Shared memory ---- */

static void list_shared(linker *l, const ptx_symbols *scope)
{
    VEC_EACH (variable, *scope)
        if (intmap_get(&l->kernel->shared_addresses, (uintptr_t)*variable))
            VEC_PUSH(l->mem, l->shared, *variable);
}

/* The variables in use lie in the order of their declarations, and the dynamic part after them. */
static void place_shared(linker *l)
{
    exec_kernel *kernel = l->kernel;
    list_shared(l, &kernel->program->module->variables);
    VEC_EACH (n, l->nodes)
        list_shared(l, &(*n)->routine->function->variables);

    uint64_t end = SHARED_RESERVED_BYTES, dynamic_align = DYNAMIC_SHARED_ALIGN;
    VEC_EACH (variable, l->shared) {
        uint64_t size_bytes = ptx_symbol_size(*variable), align = ptx_symbol_alignment(*variable);
        if (!size_bytes) {
            dynamic_align = MAX(dynamic_align, align);
            continue;
        }
        end = ALIGN_UP(end, align);
        intmap_put(&kernel->shared_addresses, (uintptr_t)*variable, host_pointer(end));
        end = MIN(end + size_bytes, WINDOW_BYTES);
    }
    kernel->attributes.static_shared_bytes = (uint32_t)(end - SHARED_RESERVED_BYTES);
    kernel->dynamic_shared_address = (uint32_t)ALIGN_UP(end, dynamic_align);
    VEC_EACH (variable, l->shared)
        if (!ptx_symbol_size(*variable))
            intmap_put(&kernel->shared_addresses, (uintptr_t)*variable,
                       host_pointer(kernel->dynamic_shared_address));
}

/* ---- Attributes ---- */

static void measure_stack(exec_kernel *kernel, node *n)
{
    kernel->stack_unbounded |= n->state == MEASURING;
    if (n->state != UNMEASURED)
        return;
    n->state = MEASURING;
    uint32_t stack_bytes = 0, variable_bytes = 0;
    VEC_EACH (callee, n->callees) {
        measure_stack(kernel, *callee);
        stack_bytes = MAX(stack_bytes, (*callee)->stack_bytes);
        variable_bytes = MAX(variable_bytes, (*callee)->variable_bytes);
    }
    n->stack_bytes = MIN(stack_bytes + n->routine->stack_bytes, WINDOW_BYTES);
    n->variable_bytes = MIN(variable_bytes + n->routine->variable_bytes, WINDOW_BYTES);
    n->state = MEASURED;
}

static uint32_t deepest_target(linker *l)
{
    uint32_t stack_bytes = 0;
    for (size_t i = 0; l->calls_indirectly && i < l->kernel->program->targets.count; i++) {
        node *n = reach(l, l->kernel->program->targets.at[i]);
        measure_stack(l->kernel, n);
        stack_bytes = MAX(stack_bytes, n->stack_bytes);
    }
    return stack_bytes;
}

static void read_declared_attributes(const ptx_function *f, exec_attributes *out)
{
    uint32_t largest[3];
    uint32_t threads = ptx_directive_shape(f, "reqntid", out->required_block);
    if (!threads)
        threads = ptx_directive_shape(f, "maxntid", largest);
    out->max_threads = threads ? MIN(threads, BLOCK_MAX_THREADS) : BLOCK_MAX_THREADS;
    out->param_bytes = ptx_param_offset(f, f->params.count);
    ptx_directive_shape(f, "reqnctapercluster", out->required_cluster);
}

/* ---- Linking ---- */

static void decode_all(linker *l)
{
    exec_kernel *kernel = l->kernel;
    read_declared_attributes(kernel->function, &kernel->attributes);
    place_shared(l);
    VEC_EACH (n, l->nodes) {
        routine *r = (*n)->routine;
        routine_decode(kernel, r);
        intmap_put(&kernel->routines, program_address(kernel->program, r->function->symbol), r);
    }
    node *root = reach(l, kernel->function);
    measure_stack(kernel, root);
    kernel->stack_bytes = MIN(root->stack_bytes + deepest_target(l), WINDOW_BYTES);
    kernel->attributes.local_bytes = root->variable_bytes;
    kernel->attributes.const_bytes = kernel->program->const_bytes;
    kernel->entry = root->routine;
}

status kernel_link(exec_kernel *kernel, diag *d)
{
    status st = ST_OK;
    pthread_mutex_lock(&kernel->program->lock);
    if (!kernel->entry) {
        if (!kernel->mem)
            kernel->mem = arena_create();
        linker l = {.kernel = kernel, .mem = arena_create()};
        st = reach_all(&l, d);
        if (st == ST_OK)
            decode_all(&l);
        intmap_free(&l.node_of);
        arena_destroy(l.mem);
    }
    pthread_mutex_unlock(&kernel->program->lock);
    return st;
}

void kernel_destroy(exec_kernel *kernel)
{
    intmap_free(&kernel->routines);
    intmap_free(&kernel->shared_addresses);
    if (kernel->mem)
        arena_destroy(kernel->mem);
    free(kernel);
}

status exec_kernel_attributes(exec_kernel *kernel, exec_attributes *out, diag *d)
{
    status st = kernel_link(kernel, d);
    if (st == ST_OK)
        *out = kernel->attributes;
    return st;
}
