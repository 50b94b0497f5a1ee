/* Every call of an operator passes through at::_ops::NAME::call or ::redispatch, and every built-in
 * step of a backward pass through torch::autograd::generated::NAME::apply. */
#include "report/diagnose/torch_operator.h"

#include "base/str.h"

#include <ctype.h>
#include <stdlib.h>

/* The name that follows a mangled scope; or an empty string. */
static str name_in_scope(const char *symbol, const char *scope)
{
    if (!symbol || !text_starts_with(symbol, scope))
        return (str){"", 0};
    char *name;
    size_t length = strtoul(symbol + strlen(scope), &name, 10);
    return (str){name, length <= strlen(name) ? length : 0};
}

static str without_suffix(str name, const char *suffix)
{
    size_t length = strlen(suffix);
    if (name.length > length && str_is((str){name.at + name.length - length, length}, suffix))
        name.length -= length;
    return name;
}

/* NAME joins the operator and its overload with an underscore. Operators are in lower case, and
 * overloads start with a capital or are one of a few words: mul_Tensor is mul, add__Scalar is add_,
 * and sum_dim_IntList is sum. */
static str without_overload(str name)
{
    static const char *const words[] = {"_out", "_grad_input", "_dim", "_self", "_stable"};
    for (size_t i = 1; i + 1 < name.length; i++)
        if (name.at[i] == '_' && isupper((unsigned char)name.at[i + 1]))
            name.length = i;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        name = without_suffix(name, words[i]);
    return name;
}

torch_operator torch_operator_of(arena *mem, frames stack)
{
    torch_operator found = {0};
    for (size_t i = 0; i < stack.count && !found.backward_node; i++) {
        str name = name_in_scope(stack.at[i].function, "_ZN2at4_ops");
        if (name.length && !found.name) {
            name = without_overload(name);
            found.name = arena_printf(mem, "aten::%.*s", STR_ARG(name));
        }
        str node = name_in_scope(stack.at[i].function, "_ZN5torch8autograd9generated");
        if (node.length && text_starts_with(node.at + node.length, "5applyE"))
            found.backward_node = arena_strndup(mem, node.at, node.length);
    }
    return found;
}
