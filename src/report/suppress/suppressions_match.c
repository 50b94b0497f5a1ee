/* Decides whether a finding is suppressed. */
#include "report/diagnose/demangle.h"
#include "report/suppress/suppression_rule.h"

#include <limits.h>

/* Only "*" and "?" are special, since C++ names are full of brackets. */
static bool glob_matches(const char *pattern, const char *text)
{
    const char *after_star = NULL, *retry = NULL;
    while (text && *text) {
        if (*pattern == '*') {
            after_star = ++pattern;
            retry = text;
        } else if (*pattern == '?' || *pattern == *text) {
            pattern++;
            text++;
        } else if (after_star) {
            pattern = after_star;
            text = ++retry;
        } else {
            return false;
        }
    }
    return text && !pattern[strspn(pattern, "*")];
}

static const char *as_it_is(arena *mem, const char *symbol)
{
    (void)mem;
    return symbol;
}

typedef const char *spelling(arena *mem, const char *symbol);
static spelling *const spellings[] = {as_it_is,           demangle,           demangle_briefly,
                                      demangle_qualified, demangle_with_gaps, demangle_bare};

static bool name_matches(arena *mem, const char *pattern, const char *symbol)
{
    for (size_t i = 0; symbol && i < COUNT_OF(spellings); i++)
        if (glob_matches(pattern, spellings[i](mem, symbol)))
            return true;
    return false;
}

static bool path_end_matches(const char *pattern, const char *path)
{
    for (const char *tail = path; tail; tail = (tail = strchr(tail, '/')) ? tail + 1 : NULL)
        if (glob_matches(pattern, tail))
            return true;
    return false;
}

static bool path_matches(const char *pattern, const char *path)
{
    char real[PATH_MAX];
    return path &&
           (path_end_matches(pattern, path) || path_end_matches(pattern, realpath(path, real)));
}

static bool place_matches(const char *pattern, line_range lines, const frame *f)
{
    return f && (!lines.first || (f->line >= lines.first && f->line <= lines.last)) &&
           (!pattern || path_matches(pattern, f->file));
}

static bool stack_matches(arena *mem, const rule *r, key k, frames stack)
{
    for (size_t i = 0; i < stack.count; i++) {
        const frame *f = &stack.at[i];
        if ((k == KEY_FROM && place_matches(r->patterns[k], r->from_lines, f)) ||
            (k == KEY_FUNCTION && name_matches(mem, r->patterns[k], f->function)) ||
            (k == KEY_MODULE && path_matches(r->patterns[k], f->module)))
            return true;
    }
    return false;
}

static bool condition_holds(arena *mem, const rule *r, key k, const diagnosis *d)
{
    const char *pattern = r->patterns[k];
    const finding *f = &d->finding;
    switch (k) {
    case KEY_KERNEL:
        return name_matches(mem, pattern, d->symbol);
    case KEY_FILE:
    case KEY_LINE:
        return place_matches(r->patterns[KEY_FILE], r->lines, d->user_frame) ||
               place_matches(r->patterns[KEY_FILE], r->lines, d->library_frame);
    case KEY_CALL:
        return glob_matches(pattern, d->call) || glob_matches(pattern, f->api);
    case KEY_ERROR:
        return f->error.code && (glob_matches(pattern, f->error.name) ||
                                 text_is(pattern, arena_printf(mem, "%u", f->error.code)));
    default:
        return stack_matches(mem, r, k, d->whole_site) ||
               (k == KEY_FUNCTION && name_matches(mem, pattern, d->function_symbol));
    }
}

bool rule_matches(arena *scratch, const rule *r, const diagnosis *d)
{
    bool matches = !r->has_kind || r->kind == d->finding.kind;
    for (key k = 0; matches && k < KEY_COUNT; k++)
        matches = !r->patterns[k] || condition_holds(scratch, r, k, d);
    return matches;
}

static str key_of_line(const uint32_t *line)
{
    return (str){(const char *)line, sizeof *line};
}

static rule_list *list_under(arena *mem, strmap *index, str name)
{
    rule_list *list = strmap_get(index, name);
    if (!list)
        strmap_put(mem, index, name, list = ARENA_NEW(mem, rule_list));
    return list;
}

void rule_add(arena *mem, suppressions *set, rule *r)
{
    const char *kernel = r->patterns[KEY_KERNEL];
    rule_list *list = &set->broad;
    if (r->lines.first && r->lines.first == r->lines.last)
        list = list_under(mem, &set->by_line, key_of_line(&r->lines.first));
    else if (kernel && !strpbrk(kernel, "*?"))
        list = list_under(mem, &set->by_kernel, str_of(kernel));
    VEC_PUSH(mem, *list, r);
    VEC_PUSH(mem, set->rules, r);
}

static void add_rules(arena *mem, const rule_list *more, rule_list *all)
{
    for (size_t i = 0; more && i < more->count; i++)
        VEC_PUSH(mem, *all, more->at[i]);
}

rule_list rules_near(arena *scratch, const suppressions *set, const diagnosis *d)
{
    rule_list near = {0};
    if (d->user_frame)
        add_rules(scratch, strmap_get(&set->by_line, key_of_line(&d->user_frame->line)), &near);
    if (d->library_frame)
        add_rules(scratch, strmap_get(&set->by_line, key_of_line(&d->library_frame->line)), &near);
    for (size_t i = 0; d->symbol && set->by_kernel.count && i < COUNT_OF(spellings); i++)
        add_rules(scratch, strmap_get(&set->by_kernel, str_of(spellings[i](scratch, d->symbol))),
                  &near);
    add_rules(scratch, &set->broad, &near);
    return near;
}

static bool any_rule_matches(arena *mem, const suppressions *set, const diagnosis *d)
{
    bool matches = false;
    rule_list near = rules_near(mem, set, d);
    VEC_EACH (r, near)
        matches = matches || rule_matches(mem, *r, d);
    VEC_EACH (r, set->xml_rules)
        matches = matches || xml_rule_matches(mem, *r, d);
    return matches;
}

/* Either of two places will do: which access of a race comes second is chance. */
bool suppressions_match(const suppressions *set, const diagnosis *d)
{
    arena *mem = arena_create();
    bool matches = any_rule_matches(mem, set, d);
    if (!matches && d->finding.other.is_known) {
        diagnosis mirrored = diagnosis_mirrored(d);
        matches = any_rule_matches(mem, set, &mirrored);
    }
    arena_destroy(mem);
    return matches;
}
