/* Rules that say which findings not to report. docs/suppressions.md describes both formats. */
#ifndef WARPSAN_REPORT_SUPPRESS_SUPPRESSIONS_H
#define WARPSAN_REPORT_SUPPRESS_SUPPRESSIONS_H

#include "base/diag.h"
#include "base/map.h"
#include "report/diagnose/diagnosis.h"

enum { SUPPRESSIONS_LIMIT_BYTES = 16 << 20 };

typedef VEC(struct rule *) rule_list;

/* Zeroed is empty. */
typedef struct {
    rule_list rules;
    strmap by_line, by_kernel; /* lists of those that name one line, or else one kernel */
    rule_list broad;           /* the rest */
    VEC(struct xml_rule *) xml_rules;
    bool has_xml;
    VEC(const char *) notes; /* on rules that may hide more than was meant */
} suppressions;

/* Adds the rules of a file in either format. */
status suppressions_read(arena *mem, const char *path, suppressions *set, diag *d);

/* The same for text without a byte-order mark. Messages call it `name`. */
status suppressions_parse(arena *mem, const char *name, str text, suppressions *set, diag *d);

bool suppressions_match(const suppressions *set, const diagnosis *d);

/* A line of our format that matches the finding. */
const char *suppression_for(arena *mem, const diagnosis *d);

#endif
