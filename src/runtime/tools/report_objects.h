/* What any tool's report says of memory. All of it needs the lock. */
#ifndef WARPSAN_RUNTIME_REPORT_OBJECTS_H
#define WARPSAN_RUNTIME_REPORT_OBJECTS_H

#include "runtime/code/tool.h"

/* From the report's `object`, and for a heap block its `allocated` and `freed`. */
finding_object report_object(arena *mem, const device_report *r);

/* As a finding has it. */
const char *report_space(const place_record *place, object_kind kind);

#endif
