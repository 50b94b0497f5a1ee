/* Terms as text, for tests and for WARPSAN_CHECK_TRACE. */
#include "check/terms/term.h"

enum { LENGTH_MAX = 1500 };

static void print_sum(strbuf *out, const term *t)
{
    for (size_t i = 0; i < t->count; i++) {
        strbuf_puts(out, t->coef[i] < 0 ? (i ? " - " : "-") : (i ? " + " : ""));
        if (wide_abs(t->coef[i]) != 1)
            strbuf_printf(out, "%s*", wide_format(wide_abs(t->coef[i])).text);
        term_print(out, t->arg[i]);
    }
    if (t->value)
        strbuf_printf(out, " %c %s", t->value < 0 ? '-' : '+',
                      wide_format(wide_abs(t->value)).text);
}

static void print_head(strbuf *out, const term *t)
{
    static const char *const kinds[] = {"input", "choice", "thread", "block", "k", "opaque"};
    static const char *const operations[] = {
        [T_ADDRESS] = "address", [T_TAG] = "tag",        [T_ITE] = "ite",
        [T_DIV] = "div",         [T_REM] = "rem",        [T_FLOOR_DIV] = "fdiv",
        [T_FLOOR_MOD] = "fmod",  [T_BIT_AND] = "bitand", [T_CONCAT] = "concat",
        [T_RATIO] = "ratio",     [T_GE] = "ge0",         [T_EQ] = "eq0",
        [T_NOT] = "not",         [T_AND] = "and",
    };
    if (t->op == T_VAR && t->name)
        strbuf_puts(out, t->name);
    else if (t->op == T_VAR || t->op == T_READ)
        strbuf_printf(out, "%s%u", kinds[t->symbol->kind], t->symbol->var->id);
    else if (t->op == T_WRAP)
        strbuf_printf(out, "%c%d", t->value < 0 ? 's' : 'u', (int)wide_abs(t->value));
    else
        strbuf_puts(out, operations[t->op]);
}

void term_print(strbuf *out, const term *t)
{
    if (out->length > LENGTH_MAX)
        return;
    if (t->op == T_CONST) {
        strbuf_puts(out, wide_format(t->value).text);
    } else if (t->op == T_SUM) {
        print_sum(out, t);
    } else {
        bool is_product = t->op == T_PRODUCT;
        if (!is_product)
            print_head(out, t);
        for (size_t i = 0; i < t->count; i++) {
            strbuf_puts(out, is_product ? (i ? "*" : "") : (i ? ", " : "("));
            term_print(out, t->arg[i]);
        }
        strbuf_puts(out, t->count && !is_product ? ")" : "");
    }
}
