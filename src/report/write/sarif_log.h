/* The grammar of a SARIF 2.1.0 log: messages, locations, rules and what surrounds the results. */
#ifndef WARPSAN_REPORT_WRITE_SARIF_LOG_H
#define WARPSAN_REPORT_WRITE_SARIF_LOG_H

#include "channel/finding.h"

#include <jansson.h>
#include <stdio.h>

json_t *sarif_message(const char *text);

/* `role`, such as "allocated here", may be NULL. */
json_t *sarif_location(const frame *f, const char *role);

/* The innermost frame of each stack that has one. */
json_t *sarif_related_locations(frames allocated, frames freed, frames launched);

/* Takes the run, which has its "results", and adds the tool and its rules. */
void sarif_write_log(FILE *out, const char *tool, json_t *run);

#endif
