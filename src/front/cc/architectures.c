/* Pairs each virtual architecture with the real ones that it is assembled for. */
#include "front/cc/architectures.h"

#include "base/str.h"

/* The names in a text such as "[sm_80,compute_90a]" that directly follow `prefix`. */
static words names_in(arena *mem, const char *text, const char *prefix)
{
    words names = {0};
    for (const char *at = text; (at = strpbrk(at, "0123456789"));) {
        size_t length = strspn(at, "0123456789af");
        if ((size_t)(at - text) >= strlen(prefix) && text_starts_with(at - strlen(prefix), prefix))
            VEC_PUSH(mem, names, arena_strndup(mem, at, length));
        at += length;
    }
    return names;
}

static bool has_word(words all, const char *word)
{
    VEC_EACH (each, all)
        if (text_is(*each, word))
            return true;
    return false;
}

static void add(arena *mem, architectures *all, const char *name, words machines)
{
    size_t at = 0;
    while (at < all->count && !text_is(all->at[at].name, name))
        at++;
    if (at == all->count)
        VEC_PUSH(mem, *all, (architecture){.name = name});
    VEC_EACH (machine, machines)
        if (!has_word(all->at[at].machines, *machine))
            VEC_PUSH(mem, all->at[at].machines, *machine);
}

static void add_gencode(arena *mem, architectures *all, const char *target)
{
    const char *arch = strstr(target, "arch=");
    words names = names_in(mem, arch ? arch : "", "");
    if (names.count)
        add(mem, all, names.at[0], names_in(mem, target, "sm_"));
}

static unsigned long number_of(const architecture *a)
{
    return strtoul(a->name, NULL, 10);
}

static int compare(const void *left, const void *right)
{
    const architecture *a = left, *b = right;
    if (number_of(a) != number_of(b))
        return number_of(a) < number_of(b) ? -1 : 1;
    return strcmp(a->name, b->name);
}

architectures architectures_of(arena *mem, words targets, const char *native)
{
    architectures all = {0};
    const char *arch = ""; /* the last -arch counts */
    words codes = {0};
    VEC_EACH (target, targets) {
        if (text_starts_with(*target, "-gencode="))
            add_gencode(mem, &all, *target);
        else if (text_starts_with(*target, "-code="))
            words_append(mem, &codes, names_in(mem, *target, "sm_"));
        else
            arch = strstr(*target, "native") ? native : *target;
    }
    if (!*arch && !all.count)
        arch = "75";
    words names = names_in(mem, arch, "");
    VEC_EACH (name, names) {
        bool is_real = !codes.count && !strstr(arch, "compute_");
        add(mem, &all, *name, is_real ? (words){name, 1} : codes);
    }
    if (all.count)
        qsort(all.at, all.count, sizeof *all.at, compare);
    return all;
}

const char *architectures_list(arena *mem, architectures all)
{
    const char *list = "";
    for (size_t i = 0; i < all.count; i++)
        if (!i || number_of(&all.at[i]) != number_of(&all.at[i - 1]))
            list = arena_printf(mem, "%s%s%lu", list, i ? "," : "", 10 * number_of(&all.at[i]));
    return list;
}
