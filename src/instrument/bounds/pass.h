/* Our own checks: each access is held to the bounds of the object that its pointer came from. */
#ifndef WARPSAN_INSTRUMENT_BOUNDS_PASS_H
#define WARPSAN_INSTRUMENT_BOUNDS_PASS_H

#include "instrument/instrument.h"

typedef struct {
    const site_needs *needs; /* by site; NULL to check them all */
    bool no_loop_checks, no_block_checks, no_merged_checks, no_table_checks, no_speculation;

    /* Whether, in every launch of the twin, the argument at an offset is the base of a buffer of at
     * most MAX_PLAIN_BYTES, and of no other but as `below_bytes` says. May be NULL. It is given the
     * context of the instrument_options. */
    bool (*is_plain)(uint32_t offset_bytes, void *context);
} bounds_config;

/* It lives in the arena of the program's module. */
twin_pass *bounds_pass(const bounds_config *config, program *p);

/* As instrument(), with only these checks. */
status bounds_instrument(const bounds_config *config, program *p, instrument_options options,
                         twin_layout *layout, strbuf *text, diag *d);

#endif
