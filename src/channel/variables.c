/* Joins the run's value of an environment variable with the program's. */
#include "channel/variables.h"

#include <string.h>

static size_t name_bytes(run_variable v)
{
    return strcspn(v.entry, "=") + 1;
}

bool variable_is_named_in(run_variable v, const char *entry)
{
    return strncmp(entry, v.entry, name_bytes(v)) == 0;
}

static const char *value_in(run_variable v, const char *entry)
{
    return entry ? entry + name_bytes(v) : "";
}

/* The dynamic linker also takes spaces between the items of LD_PRELOAD. */
static bool is_boundary(char c)
{
    return !c || c == ':' || c == ' ';
}

bool variable_is_kept(run_variable v, const char *theirs)
{
    const char *ours = value_in(v, v.entry), *list = value_in(v, theirs);
    if (v.placement == PLACED_ALONE)
        return *list;
    const char *at = strstr(list, ours);
    if (!at || !is_boundary(at[strlen(ours)]))
        return false;
    return at == list || (v.placement == PLACED_LAST && is_boundary(at[-1]));
}

size_t variable_joined_bytes(run_variable v, const char *theirs)
{
    return strlen(v.entry) + strlen(":") + strlen(value_in(v, theirs)) + 1;
}

char *variable_join(run_variable v, const char *theirs, char *out)
{
    bool has_theirs = *value_in(v, theirs) && v.placement != PLACED_ALONE;
    bool is_last = has_theirs && v.placement == PLACED_LAST;
    char *end = stpcpy(out, is_last ? theirs : v.entry);
    if (has_theirs)
        stpcpy(stpcpy(end, ":"), value_in(v, is_last ? v.entry : theirs));
    return out;
}
