/* Tells the tensors of a witness: "x of shape (3, 17)". */
#include "check/verdict/verdict.h"

typedef struct {
    solver *s;
    terms symbols; /* that the solution gives values to */
} solution;

static bool is_among(terms all, const term *t)
{
    VEC_EACH (each, all)
        if (*each == t)
            return true;
    return false;
}

/* An input that does not matter is 1. */
static wide value_in(solution in, term *input)
{
    return is_among(in.symbols, input) ? solver_value(in.s, input) : 1;
}

static void tell_tuple(solution in, term *const *inputs, wide count, strbuf *out)
{
    strbuf_puts(out, "(");
    for (wide i = 0; i < count; i++)
        strbuf_printf(out, "%s%s", i ? ", " : "", wide_format(value_in(in, inputs[i])).text);
    strbuf_puts(out, count == 1 ? ",)" : ")");
}

static const char *type_name(arena *mem, wide type)
{
    static const char *const names[] = {"uint8",           "int8",
                                        "int16",           "int32",
                                        "int64",           "float16",
                                        "float32",         "float64",
                                        "complex32",       "complex64",
                                        "complex128",      "bool",
                                        [15] = "bfloat16", [23] = "float8_e5m2",
                                        "float8_e4m3fn"};
    bool is_named = type < (wide)COUNT_OF(names) && names[type];
    return is_named ? names[type] : arena_printf(mem, "ScalarType(%d)", (int)type);
}

static const char *tensor_text(arena *mem, solution in, const tensor *t, bool tells_type)
{
    if (t->is_given && !value_in(in, t->is_given))
        return arena_printf(mem, "%s = None", t->name);
    strbuf text = {0};
    strbuf_printf(&text, "%s of shape ", t->name);
    tell_tuple(in, t->sizes, t->rank->value, &text);
    if (!value_in(in, t->is_contiguous)) {
        strbuf_puts(&text, " and strides ");
        tell_tuple(in, t->strides, t->rank->value, &text);
    }
    if (tells_type && is_among(in.symbols, t->element_type))
        strbuf_printf(&text, " (%s)", type_name(mem, value_in(in, t->element_type)));
    const char *kept = arena_strndup(mem, text.at, text.length);
    strbuf_free(&text);
    return kept;
}

void shapes_describe(arena *mem, const trace *t, solver *s, terms symbols, terms decisive, fault *f)
{
    const object *accessed = f->access->target.object;
    VEC_EACH (each, t->tensors) {
        bool is_accessed = accessed && accessed->tensor == *each, matters = is_accessed;
        VEC_EACH (input, decisive)
            matters |= (*input)->symbol->tensor == *each;
        if (matters)
            VEC_PUSH(mem, f->texts, tensor_text(mem, (solution){s, symbols}, *each, is_accessed));
    }
}
