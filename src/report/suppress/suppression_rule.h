/* A suppression, as it is read from either format. */
#ifndef WARPSAN_REPORT_SUPPRESS_SUPPRESSION_RULE_H
#define WARPSAN_REPORT_SUPPRESS_SUPPRESSION_RULE_H

#include "report/suppress/suppressions.h"

/* clang-format off */
/* id, spelling */
#define KEYS(X)             \
    X(KERNEL, "kernel")     \
    X(FILE, "file")         \
    X(LINE, "line")         \
    X(FROM, "from")         \
    X(FUNCTION, "function") \
    X(MODULE, "module")     \
    X(CALL, "call")         \
    X(ERROR, "error")
/* clang-format on */

typedef enum {
#define X(id, name) KEY_##id,
    KEYS(X)
#undef X
        KEY_COUNT
} key;

typedef struct {
    uint32_t first, last; /* both 0 for any line */
} line_range;

typedef struct rule {
    bool has_kind;
    finding_kind kind;
    const char *patterns[KEY_COUNT]; /* NULL where there is no condition */
    line_range lines, from_lines;
} rule;

/* Of a place in device code, before there is a finding. */
typedef struct {
    bool kernel, line;
} known_parts;

/* suppressions_match.c */
void rule_add(arena *mem, suppressions *set, rule *r);
/* Among them are all that match, if the finding's line and kernel are known. */
rule_list rules_near(arena *scratch, const suppressions *set, const diagnosis *d);
bool rule_matches(arena *scratch, const rule *r, const diagnosis *d);

/* suppressions_xml.c */
status xml_rules_parse(arena *mem, const char *name, str text, suppressions *set, diag *d);
bool xml_rule_matches(arena *scratch, const struct xml_rule *record, const diagnosis *d);
bool xml_rule_may_match(arena *scratch, const struct xml_rule *record, const diagnosis *d,
                        known_parts known);

#endif
