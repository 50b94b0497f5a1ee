/* A scheme's name and options, as values. */
#ifndef WARPSAN_SCHEME_OPTIONS_H
#define WARPSAN_SCHEME_OPTIONS_H

#include "base/diag.h"

#include <stdbool.h>
#include <stdint.h>

typedef enum { PAPER_CUSAFE, PAPER_LMI, PAPER_GPUARMOR, PAPER_GASAN, PAPER_COUNT } scheme_paper;

/* CUSAFE's optimisations. */
enum { THIN_RECURRING = 1, THIN_NEIGHBOURING = 2, THIN_LOOPS = 4, THIN_ALL = 7 };

typedef struct {
    const char *name;
    scheme_paper paper;
    unsigned variant; /* a constant in the device code; see the paper's header */
    unsigned thinning;
    bool is_hardware_only; /* no compiler tells it of roots or variables */
    unsigned red_zone_percent, least_red_zone_bytes;
} scheme_config;

/* `options` is KEY[=VALUE] with commas between, or empty. ST_NOT_FOUND if no paper has the name. */
status scheme_configure(const char *name, const char *options, scheme_config *out, diag *d);

#endif
