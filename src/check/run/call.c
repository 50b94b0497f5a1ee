/* Calls: to a model of a library function, into a body, or to something unknown. */
#include "check/run/models/models.h"

#include "report/diagnose/demangle.h"

enum { INSTRUCTIONS_MAX = 4000000, TERMS_MAX = 3000000, OBJECTS_SPARE = 1 << 16 };

static bool model_matches(const model *candidate, const char *name)
{
    size_t length = strlen(candidate->name);
    if (candidate->name[length - 1] == '*')
        return strncmp(name, candidate->name, length - 1) == 0;
    /* CUDA renames some functions by version, or for the per-thread default stream. */
    if (strncmp(name, candidate->name, length) != 0)
        return false;
    const char *rest = name + length;
    if (text_starts_with(rest, "_v") && rest[2] >= '2' && rest[2] <= '4')
        rest += strlen("_v2");
    return !*rest || text_is(rest, "_ptds") || text_is(rest, "_ptsz");
}

const model *model_named(const model *table, const char *name)
{
    for (; table->name; table++)
        if (model_matches(table, name))
            return table;
    return NULL;
}

bool is_in_namespace(const char *mangled, const char *name)
{
    if (!text_starts_with(mangled, "_ZN"))
        return false;
    char *first;
    size_t length =
        strtoul(mangled + strlen("_Z") + strspn(mangled + strlen("_Z"), "NKRO"), &first, 10);
    return length == strlen(name) && text_starts_with(first, name);
}

static const model *model_for(const char *name)
{
    static const model *const tables[] = {
        device_models,   memory_models, copy_models,         launch_models, graph_models,
        property_models, query_models,  command_line_models, file_models,   input_models,
        string_models,   thread_models, libc_models,         float_models};
    const model *found = NULL;
    for (size_t i = 0; i < COUNT_OF(tables) && !found; i++)
        found = model_named(tables[i], name);
    return found;
}

/* Those that are known by their C++ names. */
static const model *model_in_library(machine *m, LLVMValueRef function)
{
    static const model *(*const finders[])(machine *, LLVMValueRef) = {library_model, torch_model,
                                                                       test_framework_model};
    const model *found = NULL;
    for (size_t i = 0; i < COUNT_OF(finders) && !found && program_side(function) == SIDE_HOST; i++)
        found = finders[i](m, function);
    return found;
}

routine *routine_of(machine *m, LLVMValueRef function)
{
    routine *r = intmap_get(&m->routines, (uintptr_t)function);
    if (r)
        return r;
    r = ARENA_NEW(m->mem, routine);
    r->ir = function;
    r->layout = LLVMGetModuleDataLayout(LLVMGetGlobalParent(function));
    r->is_user_code = !LLVMIsDeclaration(function) && program_is_user_code(m->program, function);
    const model *known = model_for(ir_name(function));
    if (!known && !r->is_user_code)
        known = model_in_library(m, function);
    bool is_helper = known && known->name[0] == '_';
    r->model = r->is_user_code && !is_helper ? NULL : known;
    intmap_put(&m->routines, (uintptr_t)function, r);
    return r;
}

static term *call_observed(const call *c, size_t index, bool is_signed)
{
    unsigned bits = type_bits(LLVMTypeOf(LLVMGetOperand(c->instruction, (unsigned)index)));
    return term_wrap(c->arg[index], bits ? bits : 64, is_signed);
}

term *call_unsigned(const call *c, size_t index)
{
    return call_observed(c, index, false);
}

term *call_signed(const call *c, size_t index)
{
    return call_observed(c, index, true);
}

term *call_role(const call *c, char role)
{
    const char *at = c->roles ? strchr(c->roles, role) : NULL;
    return at ? call_unsigned(c, (size_t)(at - c->roles)) : NULL;
}

const char *call_result_name(machine *m, const call *c)
{
    return arena_printf(m->mem, "the result of %s", demangle_qualified(m->mem, c->name));
}

static term *unknown_result(machine *m, const call *c)
{
    term from = {.flags = m->launch ? HAS_FREE | HAS_THREAD : 0};
    for (size_t i = 0; i < c->count; i++)
        if (!(c->arg[i]->flags & HAS_POINTER))
            from.flags |= c->arg[i]->flags;
    LLVMTypeRef type = LLVMTypeOf(c->instruction);
    if (LLVMGetTypeKind(type) == LLVMVoidTypeKind)
        return term_const(0);
    const char *why = type_is_float(type) ? "floating-point arithmetic" : call_result_name(m, c);
    return unknown_value(m, type, why, &from);
}

term *call_ignore(machine *m, const call *c)
{
    (void)m, (void)c;
    return NULL;
}

term *call_succeed(machine *m, const call *c)
{
    (void)m, (void)c;
    return term_const(0);
}

term *call_yield_variant(machine *m, const call *c)
{
    (void)m;
    return term_const(c->variant);
}

term *call_pass_first(machine *m, const call *c)
{
    (void)m;
    return c->arg[0];
}

term *reference_bytes(LLVMValueRef call_instruction, unsigned index)
{
    static const char name[] = "dereferenceable";
    unsigned kind = LLVMGetEnumAttributeKindForName(name, sizeof name - 1);
    LLVMAttributeRef attribute = LLVMGetCallSiteEnumAttribute(call_instruction, index + 1, kind);
    return attribute ? term_const(LLVMGetEnumAttributeValue(attribute)) : NULL;
}

term *call_written_bytes(machine *m, const call *c, size_t index)
{
    term *referenced = reference_bytes(c->instruction, (unsigned)index);
    if (referenced)
        return referenced;
    LLVMValueRef gep = LLVMIsAGetElementPtrInst(LLVMGetOperand(c->instruction, (unsigned)index));
    if (!gep || !ir_field_name(m->mem, gep))
        return NULL;
    unsigned field = (unsigned)LLVMConstIntGetZExtValue(LLVMGetOperand(gep, 2));
    return term_const(
        type_bytes(m, LLVMStructGetTypeAtIndex(LLVMGetGEPSourceElementType(gep), field)));
}

void call_write_through(machine *m, const call *c, size_t index)
{
    term *pointer = c->arg[index];
    if (!(pointer->flags & HAS_POINTER) ||
        (pointer->op == T_ADDRESS && pointer->object->is_constant))
        return;
    const char *why =
        arena_printf(m->mem, "memory that %s writes", demangle_qualified(m->mem, c->name));
    memory_fill(m, pointer, call_written_bytes(m, c, index), content_opaque(why));
}

term *call_unknown(machine *m, const call *c)
{
    for (size_t i = 0; i < c->count; i++)
        call_write_through(m, c, i);
    return NULL;
}

static bool model_fits(const model *known, const call *c)
{
    return known && c->count >= known->arguments &&
           (!known->roles || c->count >= strlen(known->roles));
}

static term *call_function(machine *m, LLVMValueRef function, call *c)
{
    routine *r = routine_of(m, function);
    c->name = ir_name(function);
    if (model_fits(r->model, c)) {
        c->variant = r->model->variant;
        c->roles = r->model->roles;
        return r->model->run(m, c);
    }
    if (LLVMIsDeclaration(function))
        return call_without_body(m, c);
    if (m->time - m->run_started > INSTRUCTIONS_MAX ||
        term_next_id() - m->run_first_id > TERMS_MAX ||
        m->next_dynamic_id > OBJECT_ID_LIMIT - OBJECTS_SPARE) {
        give_up(m, "a call beyond the limit on the size of the analysis");
        return NULL;
    }
    term *result = run_function(m, r, c->arg, c->count);
    if (result)
        return result;
    return call_abandoned(m, c, function,
                          r->graph->is_irreducible ? "a jump into a loop" : "recursion");
}

/* An opaque index into a virtual table names all its entries, each of which may do the same again.
 */
static bool is_lost_in_library(const machine *m, const term *pointer, targets all)
{
    return all.count > 3 && pointer->flags & HAS_OPAQUE && !m->frame->routine->is_user_code;
}

/* Runs each function that the pointer may hold, and merges the outcomes. */
static term *call_through_pointer(machine *m, term *pointer, call *c)
{
    targets all = pointer_targets(pointer, m->now.path);
    if (is_lost_in_library(m, pointer, all)) {
        all.count = 1;
        all.at[0] = (target){.offset = pointer, .guard = term_bool(true)};
    }
    state before = m->now;
    edges outcomes = {0};
    VEC_EACH (t, all) {
        m->now = (state){path_extend(before.path, t->guard, false), before.memory};
        m->alive = true;
        c->name = "a call through a pointer";
        term *result = t->object && t->object->function ? call_function(m, t->object->function, c)
                                                        : call_unknown_pointer(m, c);
        edge outcome = {NULL, m->now, ARENA_NEW(m->mem, term *)};
        outcome.values[0] = result ? result : unknown_result(m, c);
        if (m->alive)
            VEC_PUSH(NULL, outcomes, outcome);
    }
    VEC_FREE(all);
    m->alive = outcomes.count > 0;
    if (!m->alive)
        return term_const(0);
    edge merged = edges_merge(m, outcomes, 1);
    m->now = merged.state;
    return merged.values[0];
}

void call_back(machine *m, term *function, term **arguments, size_t count)
{
    call_through_pointer(m, function, &(call){m->instruction, NULL, arguments, count});
}

term *run_call(machine *m, LLVMValueRef instruction)
{
    call c = {instruction, "inline assembly", .count = LLVMGetNumArgOperands(instruction)};
    c.arg = heap_alloc((c.count + 1) * sizeof *c.arg);
    for (unsigned i = 0; i < c.count; i++)
        c.arg[i] = value_of(m, LLVMGetOperand(instruction, i));
    LLVMValueRef callee = LLVMGetCalledValue(instruction);
    term *result;
    if (LLVMIsAInlineAsm(callee))
        result = run_assembly(m, &c);
    else if (LLVMIsAFunction(callee))
        result = call_function(m, global_object(m, callee)->function, &c);
    else
        result = call_through_pointer(m, value_of(m, callee), &c);
    if (!result)
        result = unknown_result(m, &c);
    free((void *)c.arg);
    return result;
}
