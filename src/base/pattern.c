/* Keeps from regcomp what would exhaust it. It copies whatever is repeated, recurses on groups, and
 * takes exponential time for back-references and for runs of anchors or of repetitions. */
#include "base/pattern.h"

#include "base/memory.h"
#include "base/str.h"

#include <stdlib.h>

/* See docs/limits.md. The cost is the length with every repetition written out. */
enum { COST_LIMIT = 1 << 14, DEPTH_LIMIT = 32, ANCHOR_COST = 64, CHOICE_COST = 16 };

typedef struct {
    size_t cost;
    bool may_be_empty;
} part;

typedef struct {
    const char *at;
    const char *problem;
} scanner;

static part scan_choices(scanner *s, unsigned depth);

/* In a set, the first character stands for itself, and "[:alpha:]" ends nothing. */
static void skip_set(scanner *s)
{
    s->at += *s->at == '^';
    s->at += *s->at == ']';
    while (*s->at && *s->at != ']') {
        bool is_class = s->at[0] == '[' && s->at[1] && strchr(":.=", s->at[1]);
        const char *end = is_class ? strstr(s->at + 2, (char[]){s->at[1], ']', 0}) : NULL;
        s->at = end ? end + 2 : s->at + 1;
    }
    s->at += *s->at == ']';
}

static part scan_atom(scanner *s, unsigned depth)
{
    char c = *s->at++, escaped = c == '\\' && *s->at ? *s->at++ : '\0';
    if (escaped >= '1' && escaped <= '9')
        s->problem = "it has a back-reference";
    if (c == '^' || c == '$' || (escaped && strchr("bB<>`'", escaped)))
        return (part){escaped ? COST_LIMIT / 5 : ANCHOR_COST, true};
    if (c == '[')
        skip_set(s);
    if (c != '(')
        return (part){1};
    part group = scan_choices(s, depth + 1);
    s->at += *s->at == ')';
    return group;
}

/* repetition = "*" | "+" | "?" | "{" [ least ] [ "," [ most ] ] "}" */
static part scan_repetition(scanner *s, part repeated)
{
    char c = *s->at++, *end;
    size_t least = c == '+', most = least + 1;
    if (c == '{') {
        least = strtoul(s->at, &end, 10);
        most = *end == ',' ? strtoul(end + 1, &end, 10) : least;
        s->at = end + (*end == '}');
    }
    if (repeated.may_be_empty && c != '?')
        s->problem = "it repeats what may be empty";
    size_t copies = MIN(MAX(MAX(least, most), 1), COST_LIMIT);
    size_t choices = 1 + copies - MIN(least, copies);
    return (part){repeated.cost * copies + CHOICE_COST * choices, repeated.may_be_empty || !least};
}

static part scan_sequence(scanner *s, unsigned depth)
{
    part all = {1, true};
    while (!s->problem && *s->at && *s->at != '|' && (*s->at != ')' || !depth)) {
        part next = scan_atom(s, depth);
        while (*s->at && strchr("*+?{", *s->at) && next.cost <= COST_LIMIT)
            next = scan_repetition(s, next);
        all = (part){all.cost + next.cost, all.may_be_empty && next.may_be_empty};
    }
    return all;
}

static part scan_choices(scanner *s, unsigned depth)
{
    if (depth > DEPTH_LIMIT)
        s->problem = "its groups are nested too deeply";
    part all = scan_sequence(s, depth);
    while (!s->problem && *s->at == '|') {
        s->at++;
        part next = scan_sequence(s, depth);
        all = (part){all.cost + next.cost + CHOICE_COST, all.may_be_empty || next.may_be_empty};
    }
    if (all.cost > COST_LIMIT && !s->problem)
        s->problem = "it is too long, or repeats too much";
    return all;
}

status pattern_compile(const char *pattern, regex_t *out, diag *d)
{
    scanner s = {pattern};
    scan_choices(&s, 0);
    if (s.problem)
        return DIAG(d, ST_UNSUPPORTED, "cannot take the regular expression '%.200s': %s", pattern,
                    s.problem);
    int error = regcomp(out, pattern, REG_EXTENDED | REG_NOSUB);
    if (!error)
        return ST_OK;
    char why[128];
    regerror(error, out, why, sizeof why);
    return DIAG(d, ST_BAD_INPUT, "'%.200s' is no regular expression: %s", pattern, why);
}
