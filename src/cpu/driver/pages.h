/* The host memory that stands for device memory.
 *
 * As on a GPU, kernels see whole granules, so a small overrun lands in a neighbour or in slack. */
#ifndef WARPSAN_CPU_DRIVER_PAGES_H
#define WARPSAN_CPU_DRIVER_PAGES_H

#include "cpu/driver/driver.h"
#include "cpu/exec/exec.h"

enum { GRANULE_BYTES = 2 << 20 };

/* What kernels may touch. All contexts share it. */
exec_memory *pages_visible(void);

typedef enum { FOR_DEVICE, FOR_HOST_TOO, PAGE_AUDIENCES } page_audience;

/* Visible to kernels, aligned to at least 512 bytes, and not cleared. NULL if there is no room. */
void *pages_alloc(size_t size_bytes, page_audience audience);
void pages_free(void *block, size_t size_bytes, page_audience audience);

/* Inaccessible addresses, at `wanted` if that is not 0 and is free. NULL if there is no room. */
void *pages_reserve(size_t size_bytes, size_t align_bytes, CUdeviceptr wanted);

/* Returns addresses to the system, once no work that might still touch them is running. */
void pages_retire(void *base, size_t size_bytes);

/* Counts memory against the device's capacity; false if it does not fit. */
bool pages_charge(size_t size_bytes);
void pages_refund(size_t size_bytes);
size_t pages_free_bytes(void);

/* Bracket work that touches device memory. The driver's lock is not held in between. */
unsigned pages_begin_use(void);
void pages_end_use(unsigned lock_depth);
bool pages_in_use(void);

#endif
