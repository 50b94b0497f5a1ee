/* The words that the driver puts before a kernel's arguments. */
#ifndef WARPSAN_SASS_BANK_LAYOUT_H
#define WARPSAN_SASS_BANK_LAYOUT_H

#include <stdint.h>

/* Where the driver puts what in bank 0. 0 stands for something that is not there. */
typedef struct {
    uint32_t shared_window, local_window, argument_window, bank_window; /* generic addresses */
    uint32_t constants; /* the generic address of the __constant__ variables */
    uint32_t block_size, grid_size, stack_top, dynamic_shared_bytes, environment;
    uint32_t reserved_shared[2]; /* %reserved_smem_offset_0 and _1; or 0 */
} bank_layout;

const bank_layout *bank_layout_of(unsigned sm); /* or NULL */

#endif
