/* A process's place in a parallel job, as its launcher's variables give it. */
#ifndef WARPSAN_CHANNEL_RANK_H
#define WARPSAN_CHANNEL_RANK_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    bool is_known;
    uint32_t rank;
    uint32_t rank_count; /* 0 if unknown */
} job_place;

job_place job_place_from_environment(void);

#endif
