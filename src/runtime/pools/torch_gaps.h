/* The gaps that we add to PyTorch's tensors, and their share of its statistics. All of it needs the
 * lock. */
#ifndef WARPSAN_RUNTIME_TORCH_GAPS_H
#define WARPSAN_RUNTIME_TORCH_GAPS_H

#include <stddef.h>
#include <stdint.h>

/* How much more to ask the allocator for. */
size_t torch_gap_for(size_t size_bytes);
/* The allocator has answered that with a block of this size. */
void torch_gap_review(size_t asked_bytes, size_t block_bytes);

/* Counts a block that is handed out, or with negative numbers taken back. Returns the bytes in all
 * of the device's gaps. */
int64_t torch_gaps_count(int device, int64_t block_bytes, int64_t gap_bytes);

#endif
