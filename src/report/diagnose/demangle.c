/* C++ names as their author wrote them. */
#include "report/diagnose/demangle.h"

#include "base/str.h"

#include <ctype.h>
#include <stdlib.h>

/* Itanium C++ ABI, section 3.4. */
char *__cxa_demangle(const char *symbol, char *buffer, size_t *length, int *error);

/* With -rdc, nvcc names a static symbol __nv_static_<n>_<a module name of n characters>_<name>. */
static const char *without_module_prefix(const char *symbol)
{
    if (!text_starts_with(symbol, "__nv_static_"))
        return symbol;
    char *module;
    size_t length = strtoul(symbol + strlen("__nv_static_"), &module, 10);
    return length < strlen(module) && length + 2 < strlen(module) ? module + length + 2 : symbol;
}

/* numba's fill lines, and none tells the reader anything. */
static void remove_abi_tags(char *name)
{
    for (char *tag = name, *end; (tag = strstr(tag, "[abi:")) && (end = strchr(tag, ']'));)
        memmove(tag, end + 1, strlen(end + 1) + 1);
}

/* The demangler refuses symbols of over 1,024 characters, as CUTLASS's are. Their scopes and name
 * come first: "_Z" ["N"] ["L"] {length name}. The result is the caller's to free, or NULL. */
static char *leading_name(const char *symbol)
{
    const char *at = symbol + strlen("_Z");
    bool is_nested = *at == 'N';
    at += strspn(at, "NL");
    strbuf name = {0};
    while (isdigit((unsigned char)*at) && (is_nested || !name.length)) {
        char *part;
        size_t length = strtoul(at, &part, 10);
        if (!length || length > strlen(part))
            break;
        strbuf_printf(&name, "%s%.*s", name.length ? "::" : "", (int)length, part);
        at = part + length;
    }
    if (name.length)
        strbuf_puts(&name, *at == 'I' ? "<...>" : "(...)");
    return name.at;
}

const char *demangle(arena *mem, const char *symbol)
{
    symbol = without_module_prefix(symbol);
    /* Without the test, a variable called "i" would come back as "int". */
    char *plain = text_starts_with(symbol, "_Z") ? __cxa_demangle(symbol, NULL, NULL, NULL) : NULL;
    if (!plain && text_starts_with(symbol, "_Z"))
        plain = leading_name(symbol);
    if (plain)
        remove_abi_tags(plain);
    const char *name = arena_printf(mem, "%s", plain ? plain : symbol);
    free(plain);
    return name;
}

static bool is_qualifier(const char *text)
{
    return text_starts_with(text, "const") || *text == '[' || *text == '&';
}

const char *demangle_with_gaps(arena *mem, const char *symbol)
{
    const char *full = demangle(mem, symbol);
    char *name = arena_alloc(mem, strlen(full) + 1);
    size_t length = 0, depth = 0;
    for (const char *c = full; *c; c++) {
        if (strchr("<([{", *c)) {
            depth++;
        } else if (depth) {
            depth -= strchr(">)]}", *c) != NULL;
        } else if (*c == ' ' && c != full && c[-1] == ')' && is_qualifier(c + 1)) {
            c += strcspn(c, ":") - 1; /* a qualifier, or a clone's suffix */
        } else if (*c == ' ') {
            length = 0; /* that was the result */
        } else if (*c != ':' || length) {
            name[length++] = *c;
        }
    }
    name[length] = '\0';
    return length && !strstr(full, "operator") ? name : full;
}

const char *demangle_qualified(arena *mem, const char *symbol)
{
    char *name = arena_printf(mem, "%s", demangle_with_gaps(mem, symbol));
    for (char *gap = name; (gap = strstr(gap, "::::"));)
        memmove(gap, gap + strlen("::"), strlen(gap + strlen("::")) + 1);
    return name;
}

const char *demangle_bare(arena *mem, const char *symbol)
{
    const char *name = demangle_qualified(mem, symbol), *scope_end = strrchr(name, ':');
    return scope_end ? scope_end + 1 : name;
}

static bool is_template(const char *full)
{
    const char *bracket = strpbrk(full, "<(");
    while (bracket && text_starts_with(bracket, "(anonymous namespace)"))
        bracket = strpbrk(bracket + 1, "<(");
    return bracket && *bracket == '<';
}

const char *demangle_briefly(arena *mem, const char *symbol)
{
    enum { LONGEST = 200 };
    const char *full = demangle(mem, symbol), *name = demangle_qualified(mem, symbol);
    if (strlen(full) <= LONGEST || text_is(name, full))
        return full;
    return arena_printf(mem, "%s%s", name, is_template(full) ? "<...>" : "(...)");
}
