/* Makes inputs of an entry function's parameters. Their C++ types come from its symbol. */
#include "check/run/models/tensors.h"
#include "check/terms/float_order.h"
#include "report/diagnose/demangle.h"

enum { TENSOR_BYTES = 8 };

/* The types between the last parentheses of "ns::f(at::Tensor const&, std::map<int, int>) const".
 */
static words parameter_types(arena *mem, const char *signature)
{
    words reversed = {0}, types = {0};
    const char *end = strrchr(signature, ')');
    int depth = 0;
    for (const char *at = end; at && at-- > signature && depth >= 0;) {
        depth += (*at == ')' || *at == '>') - (*at == '(' || *at == '<');
        if ((*at != ',' || depth) && depth >= 0)
            continue;
        const char *start = at + 1 + (*at == ',');
        if (start < end)
            VEC_PUSH(mem, reversed, arena_strndup(mem, start, (size_t)(end - start)));
        end = at;
    }
    while (reversed.count)
        VEC_PUSH(mem, types, VEC_POP(reversed));
    return types;
}

static bool is_type(const char *type, const char *name)
{
    return text_starts_with(type, name) && strchr(" &>,", type[strlen(name)]) && !strchr(type, '*');
}

/* What follows "std::optional<", or NULL. */
static const char *inside(const char *type, const char *container)
{
    size_t length = strlen(container);
    return text_starts_with(type, container) && type[length] == '<' ? type + length + 1 : NULL;
}

static term *new_variable(machine *m, const content *initial)
{
    return object_create(m, OBJECT_HEAP, NULL, initial)->address;
}

static term *new_zeros(machine *m)
{
    return new_variable(m, content_filled(term_const(0)));
}

static term *integer_input(const char *name, unsigned bits)
{
    term *input = term_var(SYM_INPUT, range_of_type(bits, bits > 1), "parameter");
    input->name = name;
    return input;
}

static term *plain_argument(machine *m, LLVMTypeRef type, const char *name)
{
    if (LLVMGetTypeKind(type) == LLVMPointerTypeKind) {
        object *o = object_create(m, OBJECT_DEVICE, NULL, content_opaque("memory of the caller's"));
        o->name = name;
        return o->address;
    }
    if (float_bits(type))
        return float_convert(float_input(float_input_rank(name)), 64, float_bits(type));
    if (!type_bits(type))
        return unknown_value(m, type, "a parameter of an unusual type", NULL);
    return integer_input(name, type_bits(type));
}

static term *optional_tensor(machine *m, const char *name)
{
    term *holder = new_zeros(m);
    tensor *t = tensor_pass(m, holder, name);
    t->is_given = term_var(SYM_INPUT, (range){0, 1}, name);
    t->is_given->symbol->tensor = t;
    memory_store(m, term_plus(holder, TENSOR_BYTES), 1, t->is_given);
    return holder;
}

/* Its letters are free, but are no input that a witness shows. */
static term *string_argument(machine *m)
{
    term *string = new_zeros(m);
    memory_store(m, string, sizeof(char *), new_variable(m, content_chosen()));
    return string;
}

/* The address of a new object of one of the classes that operators take; or NULL. */
static term *object_argument(machine *m, const char *type, const char *name)
{
    const char *optional = inside(type, "std::optional");
    if (optional && is_type(optional, "at::Tensor"))
        return optional_tensor(m, name);
    if (inside(type, "std::__cxx11::basic_string") && !strchr(type, '*'))
        return string_argument(m);
    if (is_type(type, "at::Tensor")) {
        term *holder = new_zeros(m);
        tensor_pass(m, holder, name);
        return holder;
    }
    /* A list of tensors, or a view of something. */
    if (text_starts_with(type, "std::") || text_starts_with(type, "c10::"))
        return new_variable(m, content_opaque(arena_printf(m->mem, "the parameter '%s'", name)));
    return NULL;
}

/* clang passes a small struct `x` as `x.coerce0` and `x.coerce1`. */
static bool continues_previous(const char *name)
{
    return strstr(name, ".coerce") && !strstr(name, ".coerce0") && name[strlen(name) - 1] != 'e';
}

static bool is_hidden(const char *name)
{
    return text_is(name, "this") || text_is(name, "agg.result");
}

static term *argument_for(machine *m, LLVMValueRef parameter, const char *type)
{
    const char *own = ir_name(parameter), *name = arena_strndup(m->mem, own, strcspn(own, "."));
    LLVMTypeRef passed_as = LLVMTypeOf(parameter);
    bool is_pointer = LLVMGetTypeKind(passed_as) == LLVMPointerTypeKind;
    if (text_is(own, "agg.result"))
        return new_variable(m, content_uninitialised());
    if (inside(type, "std::optional") && continues_previous(own))
        return integer_input(arena_printf(m->mem, "%s.has_value()", name), 1);
    if (inside(type, "c10::ArrayRef") && !is_pointer)
        return unknown_value(m, passed_as, arena_printf(m->mem, "the parameter '%s'", name), NULL);
    term *made = is_pointer ? object_argument(m, type, name) : NULL;
    return made ? made : plain_argument(m, passed_as, name);
}

bool takes_tensors(arena *mem, LLVMValueRef function)
{
    words types = parameter_types(mem, demangle(mem, ir_name(function)));
    VEC_EACH (type, types)
        if (strstr(*type, "::Tensor"))
            return true;
    return false;
}

term **parameters_pass(machine *m, LLVMValueRef function)
{
    unsigned count = LLVMCountParams(function), declared = 0;
    words types = parameter_types(m->mem, demangle(m->mem, ir_name(function)));
    for (unsigned i = 0; i < count; i++) {
        const char *name = ir_name(LLVMGetParam(function, i));
        declared += !is_hidden(name) && !continues_previous(name);
    }
    term **arguments = ARENA_ARRAY(m->mem, term *, count + 2);
    for (unsigned i = 0, next = 0; i < count; i++) {
        LLVMValueRef parameter = LLVMGetParam(function, i);
        const char *name = ir_name(parameter);
        next += !is_hidden(name) && !continues_previous(name);
        bool is_typed = declared == types.count && types.at && next && !is_hidden(name);
        arguments[i] = argument_for(m, parameter, is_typed ? types.at[next - 1] : "");
    }
    return arguments;
}
