/* Rules that say which findings not to report. docs/suppressions.md describes both formats. */
#ifndef WARPSAN_REPORT_SUPPRESS_SUPPRESSIONS_H
#define WARPSAN_REPORT_SUPPRESS_SUPPRESSIONS_H

#include "base/diag.h"
#include "report/diagnose/diagnosis.h"

enum { SUPPRESSIONS_LIMIT_BYTES = 16 << 20 };

/* Zeroed is empty. */
typedef struct {
    VEC(struct rule *) rules;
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
