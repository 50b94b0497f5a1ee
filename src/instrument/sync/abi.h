/* What synccheck's device code shares with its pass and with the host. Compiled as C and as CUDA.
 */
#ifndef WARPSAN_INSTRUMENT_SYNC_ABI_H
#define WARPSAN_INSTRUMENT_SYNC_ABI_H

#include "instrument/device/abi.h"

/* What a block keeps in shared memory. At this size, what follows it stays as aligned as it was. */
enum { SYNC_STATE_BYTES = 1024 };

/* Added to the place of a barrier that threads may reach through different instructions. */
enum { PLACE_IS_UNALIGNED = 1 << 21, SYNC_PLACE_BITS = 22 };

typedef enum {
    MISUSE_PLACES,      /* threads are at different barriers */
    MISUSE_BYPASS,      /* another thread has gone round this barrier */
    MISUSE_HANG,        /* all threads wait, and no barrier can open */
    MISUSE_OWN_LANE,    /* the mask leaves out the caller */
    MISUSE_LANES_WAIT,  /* it names lanes that are at a barrier of the block */
    MISUSE_LANES_PASS,  /* or that have gone round it */
    MISUSE_ABSENT_READ, /* a value from an absent lane is stored */
} sync_misuse;

/* The `details` of a report. */
typedef struct {
    uint32_t misuse;
    uint32_t other_place; /* or 0 */
    uint32_t other_thread[3];
    uint32_t mask, lanes;
} sync_details;

/* What a register that came from an absent lane carries: the shuffle's place, and that lane. */
enum { POISON_LANE_BITS = 5 };

#endif
