/* What the driver takes for mapped memory, but the program got as a plain buffer. */
#ifndef WARPSAN_RUNTIME_HIDDEN_MAPPINGS_H
#define WARPSAN_RUNTIME_HIDDEN_MAPPINGS_H

#include <stdbool.h>
#include <stdint.h>

/* It needs no lock. */
bool is_mapped_by_us(uint64_t address);

#endif
