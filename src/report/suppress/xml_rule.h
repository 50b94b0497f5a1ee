/* A record of compute-sanitizer's XML, as a tree of elements. */
#ifndef WARPSAN_REPORT_SUPPRESS_XML_RULE_H
#define WARPSAN_REPORT_SUPPRESS_XML_RULE_H

#include "report/suppress/suppression_rule.h"

typedef struct xml_rule xml_element;

/* A rule is its <record>. */
struct xml_rule {
    const char *name, *text;
    unsigned long line;
    xml_element *parent;
    VEC(xml_element *) children;
};

/* NULL if there is none, or if `e` is NULL. */
const xml_element *xml_child(const xml_element *e, const char *name);

/* Whether the element is a <frame> that a finding's stack is held against. */
bool xml_frame_is_compared(const xml_element *frame_element);

/* xml_rule_check.c: refuses a record that would hide more than it seems to, or adds a note on it.
 */
status xml_rule_check(arena *mem, const char *file, const xml_element *record, suppressions *set,
                      diag *d);

/* What compute-sanitizer's XML calls a finding of this sort. */
const char *xml_record_kind(const finding *f);
const char *xml_race_direction(access_kind access);

#endif
