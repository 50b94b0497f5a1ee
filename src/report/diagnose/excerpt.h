/* The lines of a source file around the one that a frame names. */
#ifndef WARPSAN_REPORT_DIAGNOSE_EXCERPT_H
#define WARPSAN_REPORT_DIAGNOSE_EXCERPT_H

#include "base/vec.h"
#include "channel/finding.h"

typedef struct {
    uint32_t first_line;
    VEC(const char *) lines; /* not escaped; long ones are cut */
} excerpt;

/* With up to `margin` lines on each side. Empty if the file or the line is not there. */
excerpt excerpt_read(arena *mem, const frame *f, unsigned margin);

#endif
