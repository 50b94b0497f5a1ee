/* filter: term {"," term}, of which any may match
 * term:   key "=" pattern */
#include "channel/kernel_filter.h"

#include "base/memory.h"
#include "base/pattern.h"
#include "base/str.h"

#include <stdlib.h>

typedef enum { MATCH_WHOLE, MATCH_PART, MATCH_REGEX } match_rule;

typedef struct {
    const char *prefix;
    match_rule rule;
} filter_key;

static const filter_key *key_at(const char *text)
{
    static const filter_key keys[] = {
        {"kne=", MATCH_WHOLE},   {"kernel_name=", MATCH_WHOLE},
        {"kns=", MATCH_PART},    {"kernel_substring=", MATCH_PART},
        {"regex=", MATCH_REGEX},
    };
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (text_starts_with(text, keys[i].prefix))
            return &keys[i];
    return NULL;
}

/* A regular expression may hold commas of its own, as in "a{1,2}". */
static char *cut_term(char *term, match_rule rule)
{
    for (char *comma = term; (comma = strchr(comma, ',')); comma++) {
        if (rule != MATCH_REGEX || key_at(comma + 1)) {
            *comma = '\0';
            return comma + 1;
        }
    }
    return NULL;
}

static status match_term(char **rest, const char *symbol, bool *matches, diag *d)
{
    const filter_key *key = key_at(*rest);
    if (!key)
        return DIAG(d, ST_BAD_INPUT, "'%s' must start with kne=, kns= or regex=", *rest);
    char *pattern = *rest + strlen(key->prefix);
    *rest = cut_term(pattern, key->rule);
    if (!*pattern)
        return DIAG(d, ST_BAD_INPUT, "%s needs a name", key->prefix);
    if (key->rule == MATCH_REGEX) {
        bool is_found = false;
        status st = pattern_match(pattern, symbol, &is_found, d);
        *matches |= is_found;
        return st;
    }
    *matches |= key->rule == MATCH_WHOLE ? text_is(symbol, pattern) : !!strstr(symbol, pattern);
    return ST_OK;
}

static status match_filter(const char *filter, const char *symbol, bool *matches, diag *d)
{
    char *terms = heap_strdup(filter);
    status st = ST_OK;
    *matches = false;
    for (char *rest = terms; rest && st == ST_OK;)
        st = match_term(&rest, symbol, matches, d);
    free(terms);
    return st;
}

status kernel_filter_check(const char *filter, diag *d)
{
    bool matches;
    return match_filter(filter, "", &matches, d);
}

bool kernel_filter_matches(const char *filter, const char *name)
{
    bool matches;
    diag unused;
    return match_filter(filter, name, &matches, &unused) == ST_OK && matches;
}

bool kernel_filter_passes(const run_settings *settings, const char *symbol)
{
    return (!*settings->kernel_names || kernel_filter_matches(settings->kernel_names, symbol)) &&
           !kernel_filter_matches(settings->excluded_kernel_names, symbol);
}
