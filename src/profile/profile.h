/* A workload's profile: gathered from the run folder, and written as text, JSON or HTML. */
#ifndef WARPSAN_PROFILE_PROFILE_H
#define WARPSAN_PROFILE_PROFILE_H

#include "base/str.h"
#include "profile/trace.h"
#include "profile/workload.h"

typedef struct {
    /* The caller's. */
    const char *program; /* without its arguments, which may hold secrets */
    bool is_on_cpu, is_traced;
    uint64_t start_ns;
    uint64_t lost_records;

    double seconds;
    workload levels[LEVEL_COUNT];
    kernel_traces kernels;
    trace_counts total;
} profile;

void profile_gather(arena *mem, const char *folder, profile *p);

void profile_write_text(const profile *p, strbuf *out);
void profile_write_json(const profile *p, strbuf *out);
void profile_write_html(const profile *p, strbuf *out);

#endif
