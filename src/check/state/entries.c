/* Finds entry points: by name, or by how test frameworks and PyTorch's bindings spell theirs. */
#include "check/state/entries.h"

#include "front/ir.h"
#include "report/diagnose/demangle.h"

#include <fnmatch.h>

typedef struct {
    const program *p;
    entry_points found;
    intmap seen;
} search;

static bool first_visit(search *s, LLVMValueRef value)
{
    bool is_new = !intmap_get(&s->seen, (uintptr_t)value);
    intmap_put(&s->seen, (uintptr_t)value, value);
    return is_new;
}

static void add(search *s, LLVMValueRef function)
{
    if (first_visit(s, function))
        VEC_PUSH(s->p->mem, s->found, function);
}

static bool is_users_definition(const program *p, LLVMValueRef function)
{
    return !LLVMIsDeclaration(function) && program_is_user_code(p, function);
}

static bool matches(const char *pattern, const char *name)
{
    return fnmatch(pattern, name, 0) == 0;
}

/* GoogleTest's "Suite.Name" is Suite_Name_Test::TestBody. */
static bool is_named_by(const program *p, LLVMValueRef function, const char *pattern)
{
    const char *symbol = ir_name(function), *qualified = demangle_qualified(p->mem, symbol);
    if (matches(pattern, qualified) || matches(pattern, demangle_bare(p->mem, symbol)))
        return true;
    const char *dot = strchr(pattern, '.');
    const char *body =
        dot ? arena_printf(p->mem, "%.*s_%s_Test::TestBody", (int)(dot - pattern), pattern, dot + 1)
            : NULL;
    return body &&
           (matches(body, qualified) || matches(arena_printf(p->mem, "*::%s", body), qualified));
}

/* Lambdas and the compiler's own functions are nobody's entry points. */
static bool can_match_wildcard(const program *p, LLVMValueRef function)
{
    const char *symbol = ir_name(function);
    return !text_starts_with(symbol, "_ZZ") && !text_starts_with(symbol, "__") &&
           !text_starts_with(symbol, "_GLOBAL_") && program_resolve(p, function) == function;
}

static bool is_chosen(const program *p, LLVMValueRef function, const char *pattern)
{
    if (!LLVMIsDeclaration(function) && text_is(ir_name(function), pattern))
        return true;
    return !text_is(pattern, "main") && is_users_definition(p, function) &&
           (!strpbrk(pattern, "*?[") || can_match_wildcard(p, function)) &&
           is_named_by(p, function, pattern);
}

static entry_points all_named(const program *p, const char *pattern)
{
    entry_points all = {0};
    VEC_EACH (module, p->modules[SIDE_HOST])
        IR_EACH_FUNCTION (function, *module)
            if (is_chosen(p, function, pattern) &&
                (LLVMGetLinkage(function) == LLVMExternalLinkage ||
                 program_resolve(p, function) == function))
                VEC_PUSH(p->mem, all, function);
    return all;
}

static status add_named(search *s, const char *pattern, diag *d)
{
    const program *p = s->p;
    entry_points all = all_named(p, pattern);
    if (!all.count && text_is(pattern, "main"))
        return DIAG(d, ST_NOT_FOUND,
                    "these files define no main, test or registered operator; for a library, give "
                    "--entry FUNCTION");
    if (!all.count)
        return DIAG(d, ST_NOT_FOUND, "these files define no host function '%s'", pattern);
    VEC_EACH (function, all) {
        LLVMValueRef linked = program_resolve(p, *function);
        if (linked != *function)
            return DIAG(d, ST_BAD_INPUT,
                        "'%s' is defined in both %s and %s; name the files of one program",
                        demangle_qualified(p->mem, ir_name(linked)),
                        ir_place_of(p->mem, linked).file, ir_place_of(p->mem, *function).file);
        add(s, *function);
    }
    return ST_OK;
}

static bool is_any_of(const char *name, const char *const *patterns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (matches(patterns[i], name))
            return true;
    return false;
}

static bool is_test(const char *name)
{
    static const char *const patterns[] = {
        "*::TestBody",
        "*C_A_T_C_H_*T_E_S_T_*[0-9]",
        "*C_A_T_C_H_*T_E_S_T_*[0-9]::test",
        "*CATCH2_INTERNAL_TE*[0-9]",
        "*CATCH2_INTERNAL_TE*[0-9]::test",
    };
    return is_any_of(name, patterns, COUNT_OF(patterns));
}

static bool is_registration(const char *name)
{
    static const char *const patterns[] = {"*TORCH_LIBRARY*_init_*", "pybind11_init_*"};
    return is_any_of(name, patterns, COUNT_OF(patterns));
}

static void walk_code(search *s, LLVMValueRef function);

/* What a registration calls is more of it. A function of the user's whose address it takes, or that
 * the bindings' templates call, is an operator. */
static void walk_reference(search *s, LLVMValueRef value, bool is_called_by_user)
{
    value = LLVMIsAGlobalValue(value) ? program_resolve(s->p, value) : value;
    bool is_operator =
        LLVMIsAFunction(value) && is_users_definition(s->p, value) && !is_called_by_user;
    if (is_operator && program_reaches(s->p, value, "cu"))
        add(s, value);
    if (is_operator || !LLVMIsAConstant(value) || !first_visit(s, value))
        return;
    if (LLVMIsAFunction(value))
        walk_code(s, value);
    else /* a variable's operand is its initialiser */
        for (int i = 0; i < LLVMGetNumOperands(value); i++)
            walk_reference(s, LLVMGetOperand(value, (unsigned)i), false);
}

static void walk_code(search *s, LLVMValueRef function)
{
    bool is_users = is_users_definition(s->p, function);
    IR_EACH_BLOCK (b, function) {
        IR_EACH_INSTRUCTION (instruction, b) {
            LLVMValueRef callee = ir_is_call(instruction) ? LLVMGetCalledValue(instruction) : NULL;
            for (int i = 0; i < LLVMGetNumOperands(instruction); i++) {
                LLVMValueRef operand = LLVMGetOperand(instruction, (unsigned)i);
                if (LLVMIsAConstant(operand))
                    walk_reference(s, operand, is_users && operand == callee);
            }
        }
    }
}

static void add_tests_and_operators(search *s, LLVMModuleRef module)
{
    const program *p = s->p;
    IR_EACH_FUNCTION (function, module) {
        if (!is_users_definition(p, function) || !can_match_wildcard(p, function))
            continue;
        const char *name = demangle_qualified(p->mem, ir_name(function));
        if (is_test(name))
            add(s, function);
        else if (is_registration(name))
            walk_code(s, function);
    }
}

status entries_find(const program *p, words patterns, entry_points *out, diag *d)
{
    search s = {p};
    status st = ST_OK;
    for (size_t i = 0; i < patterns.count && st == ST_OK; i++)
        st = add_named(&s, patterns.at[i], d);
    if (!patterns.count) {
        VEC_EACH (module, p->modules[SIDE_HOST])
            add_tests_and_operators(&s, *module);
        /* Beside a suite, a database often lists several programs. */
        entry_points mains = all_named(p, "main");
        if (!s.found.count || (mains.count == 1 && is_users_definition(p, mains.at[0])))
            st = add_named(&s, "main", d);
    }
    intmap_free(&s.seen);
    *out = s.found;
    return st;
}
