/* synccheck's checks: a test at each barrier, and at each instruction that names lanes. */
#ifndef WARPSAN_INSTRUMENT_SYNC_PASS_H
#define WARPSAN_INSTRUMENT_SYNC_PASS_H

#include "analysis/meetings.h"
#include "instrument/instrument.h"
#include "instrument/sync/abi.h"

/* A twin that watches anything watches the block's barriers too. */
enum { WATCHES_BARRIERS = 1, WATCHES_LANES = 2, WATCHES_HANGS = 4 };
typedef uint8_t sync_watches;

/* What no proof covers, in a launch whose blocks are so wide. */
enum { SYNC_WITHOUT_PROOF = 0 };
sync_watches sync_watches_needed(const program *p, uint32_t block_width);

/* The pass lives in the module's arena. */
twin_pass *sync_pass_create(const program *p, sync_watches watches);

#endif
