/* Tells a checked process where its findings might be suppressed, before there are any. */
#ifndef WARPSAN_REPORT_SUPPRESS_FORESIGHT_H
#define WARPSAN_REPORT_SUPPRESS_FORESIGHT_H

#include "channel/event.h"
#include "report/suppress/suppressions.h"

void foresight_answer(const suppressions *rules, const char *folder, const candidate_list *asked);

#endif
