/* The device memory that each scheme adds to a program's. */
#ifndef WARPSAN_SCHEME_FOOTPRINT_H
#define WARPSAN_SCHEME_FOOTPRINT_H

#include "scheme/options.h"

/* Padding, red zones, shadow and records for one live buffer, beyond its size at cudaMalloc's
 * alignment. A red zone counts once, as between equal neighbours. Rounding to pages is left out. */
uint64_t scheme_added_bytes(const scheme_config *config, uint64_t size_bytes);

#endif
